package core

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxPackages bounds the list in one request.
const maxPackages = 50

// Environment is what a box has beyond its toolchain. The zero value has nothing.
type Environment struct {
	Name        string
	Description string
	// Image replaces the language's default image on the docker backend.
	Image string
	// Packages are keyed by a language's name or alias, and serve every language of that one's plugin.
	Packages map[string][]string
	// Modules are files on the host that are copied into the working folder.
	Modules []string
	// Preload are modules that a worker imports before the code arrives.
	Preload []string
	Grants  Grants
}

// Grants are all that a box may reach. The box itself has no network: the host makes each connection for it.
type Grants struct {
	// Hosts are reached through a proxy.
	Hosts    []string
	Services []HostService
}

// HostService is an HTTP service that the box finds on its own loopback.
type HostService struct {
	Name string
	URL  *url.URL
	// Variable names the variable that holds the service's address in the box.
	Variable string
	Allow    []Route
	// Headers are added outside the box. A value's ${NAME} is a variable of the host's, read when it is needed.
	Headers map[string]string
}

// Route allows a method on the paths that start with a prefix.
type Route struct{ Method, Prefix string }

// Any reports whether anything is granted.
func (g Grants) Any() bool { return len(g.Hosts)+len(g.Services) > 0 }

// Mutating reports whether code could change things outside the box. Nothing sees into a connection to a host.
func (g Grants) Mutating() bool {
	return len(g.Hosts) > 0 || slices.ContainsFunc(g.Services, func(s HostService) bool {
		return slices.ContainsFunc(s.Allow, func(r Route) bool { return !slices.Contains([]string{"GET", "HEAD"}, r.Method) })
	})
}

// EnvironmentStatus is what callers are told of an environment: nothing of where its services are, or of their secrets.
type EnvironmentStatus struct {
	Name        string              `json:"name"`
	Description string              `json:"description,omitempty"`
	Default     bool                `json:"default,omitempty"`
	Packages    map[string][]string `json:"packages,omitempty"`
	Modules     []string            `json:"modules,omitempty"`
	// Reaches has a phrase for each host and service.
	Reaches []string `json:"reaches,omitempty"`
}

// Reaches describes the grants.
func (g Grants) Reaches() []string {
	reaches := slices.Clone(g.Hosts)
	for _, service := range g.Services {
		var routes []string
		for _, route := range service.Allow {
			routes = append(routes, route.Method+" "+route.Prefix)
		}
		reaches = append(reaches, "the service at $"+service.Variable+" ("+strings.Join(routes, ", ")+")")
	}
	return reaches
}

// EnvironmentStatuses lists the environments in order of name.
func (s Settings) EnvironmentStatuses() []EnvironmentStatus {
	statuses := []EnvironmentStatus{}
	for _, name := range slices.Sorted(maps.Keys(s.Environments)) {
		e := s.Environments[name]
		status := EnvironmentStatus{Name: name, Description: e.Description, Default: name == s.DefaultEnvironment, Packages: e.Packages, Reaches: e.Grants.Reaches()}
		for _, module := range e.Modules {
			status.Modules = append(status.Modules, filepath.Base(module))
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// Environment finds an environment by name. An empty name is the default one, which may be the zero value.
func (s Settings) Environment(name string) (Environment, error) {
	if name = strings.ToLower(strings.TrimSpace(name)); name == "" {
		return s.Environments[s.DefaultEnvironment], nil
	}
	environment, ok := s.Environments[name]
	if !ok {
		return Environment{}, Errorf(ErrBadRequest, "unknown environment %.40q: name one of %s, or leave it out",
			name, strings.Join(slices.Sorted(maps.Keys(s.Environments)), ", "))
	}
	return environment, nil
}

// furnish resolves a task's environment into its modules and packages.
func (e *Engine) furnish(ctx context.Context, t *task) (err error) {
	if t.environment, err = t.settings.Environment(t.Environment); err != nil {
		return err
	}
	for _, path := range t.environment.Modules {
		data, err := os.ReadFile(path)
		if err != nil {
			return Errorf(ErrUnavailable, "a module of the environment %s can't be read (%w): correct its modules in config.toml", t.environment.Name, err)
		}
		t.modules = append(t.modules, Blob{Path: filepath.Base(path), Data: data})
	}
	if len(t.Packages) > maxPackages {
		return Errorf(ErrBadRequest, "%d packages are more than the limit of %d: name fewer, or put them in an environment", len(t.Packages), maxPackages)
	}
	language := t.language.Describe()
	t.packages = slices.Concat(t.packages, t.Packages)
	for name, packages := range t.environment.Packages {
		other, err := e.Languages.Lookup(ctx, name)
		if errors.Is(err, ErrBadRequest) {
			return Errorf(ErrUnavailable, "the environment %s has packages for an %w", t.environment.Name, err)
		}
		if err == nil && other.Describe().Plugin == language.Plugin {
			t.packages = append(t.packages, packages...)
		}
	}
	slices.Sort(t.packages)
	t.packages = slices.Compact(t.packages)
	return checkPackages(t.packages, language)
}

// checkPackages lets through names from the registry alone: no URL, path or option can reach the installer.
func checkPackages(packages []string, language *Description) error {
	if len(packages) == 0 {
		return nil
	}
	if language.Installer == nil {
		return Errorf(ErrBadRequest, "%s has no packages to install: leave them out", language.Name)
	}
	pattern, err := compiled(`^(?:` + language.Installer.Pattern + `)$`)
	if err != nil {
		return Errorf(ErrUnavailable, "the plugin %s has a broken pattern for packages (%w): tell its author", language.Plugin, err)
	}
	for _, name := range packages {
		if len(name) > 200 || strings.HasPrefix(name, "-") || !pattern.MatchString(name) {
			return Errorf(ErrBadRequest, "%.80q is not a package's name in the %s registry: write one such as %s, not a URL, a path or an option",
				name, language.Name, language.Installer.Example)
		}
	}
	return nil
}

// Installer is how a language installs packages. The plugin protocol documents each field.
type Installer struct {
	Pattern      string
	Example      string
	Files        []Blob
	Step         Step
	Folder       string
	RegistryArgs []string
	DefaultURLs  []string
}
