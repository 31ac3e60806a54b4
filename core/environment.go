package core

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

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
	// Preload are modules that the interpreter imports before the code arrives.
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
