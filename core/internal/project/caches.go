package project

import (
	"cmp"
	_ "embed"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

//go:embed go_seed.sh
var goSeedScript []byte

// mayBuildGo spares a command such as git status the wait for Go's seed. A command that it misses is only slower.
var mayBuildGo = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(go|gotestsum|golangci-lint|goreleaser|staticcheck|ginkgo|g?make|just|task|mage|(ba|z)?sh)\b|\./`)
})

// folder is the value of a variable, or else a folder in the user's home.
func (s *toolSet) folder(variable, inHome string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(s.home, inHome))
}

// addFolder gives the box those parts of a folder that are folders themselves, and reports whether there were any.
func (s *toolSet) addFolder(dir string, parts []string, variables map[string]string) bool {
	folder := core.ToolFolder{Dir: dir, Variables: variables}
	for _, part := range parts {
		if name := filepath.Join(dir, part); s.mayShow(name) {
			folder.Paths = append(folder.Paths, name)
		}
	}
	if len(folder.Paths) > 0 {
		s.Folders = append(s.Folders, folder)
	}
	return len(folder.Paths) > 0
}

// goSetting reads what `go env` would print, without running it.
func goSetting(name string) string {
	configDir, _ := os.UserConfigDir() // without one there is no file
	return cmp.Or(os.Getenv(name), setting(readSmall(resolved(cmp.Or(os.Getenv("GOENV"), filepath.Join(configDir, "go", "env")))), name))
}

func (s *toolSet) addGo() {
	goPath := append(filepath.SplitList(goSetting("GOPATH")), filepath.Join(s.home, "go"))[0]
	if cache := cmp.Or(goSetting("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")); isDir(cache, "cache", "download") && s.mayShow(cache) {
		// The rest of cache has clones, whose settings can hold a password.
		parts := []string{filepath.Join("cache", "download")}
		for _, site := range glob(cache, "*") {
			if name := filepath.Base(site); name != "cache" && isDir(site) {
				parts = append(parts, name)
			}
		}
		s.addFolder(cache, parts, map[string]string{"GOMODCACHE": cache, "GOPROXY": "off", "GOSUMDB": "off"})
	}
	if !slices.ContainsFunc(s.levels, func(level string) bool { return isFile(s.root, level, "go.mod") || isFile(s.root, level, "go.work") }) {
		return
	}
	if s.query.Code != "" && !mayBuildGo().MatchString(s.query.Code) {
		return
	}
	const script = wire.SupportDir + "/go_seed.sh"
	s.SeedLanguage, s.Seed = "go", &core.Seed{
		Files: []core.Blob{{Path: script, Data: goSeedScript}},
		Step:  core.Step{Command: []string{"sh", "${BOX}/" + script, "${TOOLCHAIN}", "${BOX}/" + wire.SeedDir}},
	}
	if s.query.StateDir != "" {
		s.Variables["GOCACHE"] = path.Join(s.query.StateDir, "go-build")
	}
}

// addCargo leaves out Cargo's credentials and its settings, which can hold tokens too.
func (s *toolSet) addCargo() {
	home := s.folder("CARGO_HOME", ".cargo")
	variables := map[string]string{"CARGO_HOME": home, "CARGO_NET_OFFLINE": "true"}
	s.addFolder(filepath.Join(home, "registry"), []string{"index", "cache", "src"}, variables)
	s.addFolder(filepath.Join(home, "git"), []string{"db", "checkouts"}, variables)
}
