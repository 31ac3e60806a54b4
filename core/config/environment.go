package config

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sandbox/core"
)

//go:embed builtin.toml
var builtinEnvironments []byte

// environment is an [environments.NAME] section.
type environment struct {
	core.Environment
	services map[string]core.HostService
}

func (d *document) environmentKeys(e *environment) keys {
	return keys{
		"description": text(&e.Description, parseText),
		"image":       text(&e.Image, parseText),
		"modules":     list(&e.Modules, d.parseModule),
		"preload":     list(&e.Preload, parsePreload),
		"hosts":       list(&e.Grants.Hosts, core.ParseHostRule),
		"services":    namedTables(&e.services, serviceKeys),
		"packages": eachKey(func(language string, value any) error {
			var packages []string
			err := list(&packages, parseText)(value)
			if e.Packages == nil {
				e.Packages = map[string][]string{}
			}
			e.Packages[normalName(language)] = append(e.Packages[normalName(language)], packages...)
			return err
		}),
	}
}

func serviceKeys(s *core.HostService) keys {
	return keys{
		"url":      text(&s.URL, parseServiceURL),
		"variable": text(&s.Variable, parseVariable),
		"allow":    list(&s.Allow, parseRoute),
		"headers":  headers(&s.Headers),
	}
}

// headers never quotes a value in an error, because it may be a secret.
func headers(target *map[string]string) reader {
	return func(value any) error {
		entries, valid := value.(map[string]any)
		*target = map[string]string{}
		for name, entry := range entries {
			written, isText := entry.(string)
			valid = valid && isText && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(written)
			(*target)[name] = written
		}
		if !valid {
			return errors.New(`not a header: write them as { Authorization = "Bearer ${TOKEN}" }`)
		}
		return nil
	}
}

// resolveEnvironments adds the built-in environments, and checks what no single key can.
func (d *document) resolveEnvironments() error {
	var all map[string]environment
	if err := readTOML("builtin.toml", builtinEnvironments, namedTables(&all, d.environmentKeys)); err != nil {
		return err
	}
	maps.Copy(all, d.environments)
	d.Settings.Environments = map[string]core.Environment{}
	for name, e := range all {
		e.Name = name
		if err := e.checkModules(); err != nil {
			return wrapKey("environments", wrapKey(name, wrapKey("modules", err)))
		}
		if err := e.resolveServices(); err != nil {
			return wrapKey("environments", wrapKey(name, wrapKey("services", err)))
		}
		d.Settings.Environments[name] = e.Environment
	}
	if name := d.Settings.DefaultEnvironment; name != "" {
		if _, err := d.Settings.Environment(name); err != nil {
			return wrapKey("default_environment", errors.New(err.Error()))
		}
	}
	return nil
}

func (e *environment) checkModules() error {
	seen := map[string]bool{}
	for _, module := range e.Modules {
		name := filepath.Base(module)
		if seen[name] {
			return fmt.Errorf("two are named %q, and all go into one folder: rename one", name)
		}
		seen[name] = true
	}
	return nil
}

func (e *environment) resolveServices() error {
	for _, name := range slices.Sorted(maps.Keys(e.services)) {
		service := e.services[name]
		service.Name = name
		if service.URL == nil || service.Variable == "" || len(service.Allow) == 0 {
			return wrapKey(name, errors.New(`a service needs url, variable and allow: add them, such as allow = ["GET /"]`))
		}
		if slices.ContainsFunc(e.Grants.Services, func(other core.HostService) bool { return other.Variable == service.Variable }) {
			return wrapKey(name, wrapKey("variable", errors.New("another service has this variable: give each its own")))
		}
		e.Grants.Services = append(e.Grants.Services, service)
	}
	return nil
}

func (d *document) parseModule(text string) (string, error) {
	file, err := expandTilde(text)
	if err != nil || core.CheckPath(filepath.Base(file)) != nil {
		return "", fmt.Errorf("%q does not name a file: write its path", text)
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(d.dir, file)
	}
	return file, nil
}

func parsePreload(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, ", \x00") {
		return "", fmt.Errorf(`%q is not a module's name: write one for each entry, such as "pandas"`, text)
	}
	return text, nil
}

func parseHTTPURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New(`not a web address: write one such as "http://127.0.0.1:8000"`)
	}
	return u, nil
}

// registries also takes one address without a list. Its errors quote nothing, as an address may hold a password.
func registries(target *[]string) reader {
	return func(value any) error {
		if one, ok := value.(string); ok {
			value = []any{one}
		}
		return list(target, parseRegistry)(value)
	}
}

func parseRegistry(text string) (string, error) {
	_, err := parseHTTPURL(text)
	return strings.TrimSpace(text), err
}

func parseServiceURL(text string) (*url.URL, error) {
	u, err := parseHTTPURL(text)
	if err == nil && (u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		return nil, errors.New("a service's address has no password, query or fragment: put secrets in headers")
	}
	return u, err
}

func parseVariable(text string) (string, error) {
	if !core.IsVariableName(text) {
		return "", fmt.Errorf(`%q is not a variable's name: write one such as "API_URL"`, text)
	}
	if slices.Contains([]string{"HOME", "PATH", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}, strings.ToUpper(text)) {
		return "", fmt.Errorf(`the box needs %s for itself: write a name such as "API_URL"`, text)
	}
	return text, nil
}

func parseRoute(text string) (core.Route, error) {
	method, prefix, _ := strings.Cut(strings.TrimSpace(text), " ")
	route := core.Route{Method: strings.ToUpper(method), Prefix: strings.TrimSpace(prefix)}
	methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	plain := path.IsAbs(route.Prefix) && path.Clean(route.Prefix+"x") == route.Prefix+"x" && !strings.ContainsAny(route.Prefix, "*?#% ")
	if !slices.Contains(methods, route.Method) || !plain {
		return route, fmt.Errorf(`%q is not a method and the start of a path: write one such as "GET /nodes/", without wildcards`, text)
	}
	return route, nil
}
