package compat

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbox/core"
)

// A survey starts boxes, so it is too costly for every request. One that lacks the language in question ages faster.
const (
	surveyLife       = time.Minute
	failedSurveyLife = time.Second
)

// Language is an installed language.
type Language struct {
	Name    string
	Aliases []string
	// Version has three numbers, which are zero where the toolchain did not give them.
	Version string
	// Problem says why it can't run now, if it can't.
	Problem string
}

// Catalog knows the server's languages. The zero value is ready, and safe for concurrent use.
type Catalog struct {
	mu        sync.Mutex
	languages []Language
	surveyed  time.Time
}

// Usable lists the languages that can run.
func (c *Catalog) Usable(r *Request) ([]Language, error) {
	all, err := c.list(r, failedSurveyLife)
	return slices.DeleteFunc(slices.Clone(all), func(l Language) bool { return l.Problem != "" }), err
}

// Find gives the language of that name or alias. It gives [core.ErrNotFound], or [core.ErrUnavailable] if it can't run.
func (c *Catalog) Find(r *Request, name string) (Language, error) {
	language, err := c.find(r, name, surveyLife)
	if err != nil {
		return c.find(r, name, failedSurveyLife)
	}
	return language, nil
}

func (c *Catalog) find(r *Request, name string, maxAge time.Duration) (Language, error) {
	all, err := c.list(r, maxAge)
	i := slices.IndexFunc(all, func(l Language) bool { return l.Name == name || slices.Contains(l.Aliases, name) })
	switch {
	case err != nil:
		return Language{}, err
	case i < 0:
		return Language{}, core.Errorf(core.ErrNotFound, "this server has no plugin for %.40q: use another language, or have its operator install one", name)
	case all[i].Problem != "":
		return Language{}, core.Errorf(core.ErrUnavailable, "%s can't run on this server: %s", all[i].Name, all[i].Problem)
	}
	return all[i], nil
}

func (c *Catalog) list(r *Request, maxAge time.Duration) ([]Language, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.surveyed) < maxAge {
		return c.languages, nil
	}
	overview, err := r.Client.Overview(r.Context())
	// A survey that was cut short finds problems that are not there.
	if err = cmp.Or(err, r.Context().Err()); err != nil {
		return nil, err
	}
	c.languages, c.surveyed = nil, time.Now()
	for _, l := range overview.Languages {
		c.languages = append(c.languages, Language{Name: l.Name, Aliases: l.Aliases, Version: versionIn(l.Version), Problem: l.Problem})
	}
	return c.languages, nil
}

var versionPattern = regexp.MustCompile(`(?:^|[\s"(v]|go)(\d+(?:\.\d+){0,2})`)

// versionIn finds the version in a line such as "go version go1.26 linux/amd64".
func versionIn(line string) string {
	numbers := []string{"0", "0", "0"}
	if match := versionPattern.FindStringSubmatch(line); match != nil {
		copy(numbers, strings.Split(match[1], "."))
	}
	return strings.Join(numbers, ".")
}

// Compiled reports whether the other services have a compile stage for a language. Elsewhere a syntax error is, for
// them, a run that failed.
func Compiled(language string) bool {
	return slices.Contains([]string{"c", "cpp", "go", "java", "rust"}, language)
}
