package install

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sandbox/core/docker"
)

const desktopFile = "claude_desktop_config.json"

// ClaudeDesktop has no hooks.
func ClaudeDesktop() (Client, error) {
	dir, err := os.UserConfigDir()
	var packages string
	if runtime.GOOS == "windows" {
		packages = filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages")
	}
	return desktopIn(dir, packages), err
}

// desktopIn also covers the MSIX build for Windows, which has a private copy of the folder. Windows shows that build the
// usual file only while it has none of its own, so to create one there would hide the user's other servers.
func desktopIn(configDir, packages string) Client {
	usual := filepath.Join(configDir, "Claude", desktopFile)
	var names, files []string
	if filepath.IsAbs(packages) {
		names, _ = fs.Glob(os.DirFS(packages), "Claude_*") // The pattern is valid.
	}
	for _, name := range names {
		if private := filepath.Join(packages, name, "LocalCache", "Roaming", "Claude", desktopFile); exists(private) || !exists(usual) {
			files = append(files, private)
		}
	}
	if len(files) == 0 || exists(usual) {
		files = append(files, usual)
	}
	return Client{Name: "claude-desktop", Servers: files[0], MoreServers: files[1:]}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// DesktopVariables returns the variables of this shell that the server needs and Desktop does not pass on, as
// [Setup.Variables], and a sentence for each that can't be recorded.
func DesktopVariables() (variables map[string]string, notes []string) {
	variables = map[string]string{}
	maps.Copy(variables, docker.Variables())
	for _, name := range []string{
		"SANDBOX_BACKEND", "PYTHONUSERBASE", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
	} {
		switch value := os.Getenv(name); {
		case strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@"):
			notes = append(notes, fmt.Sprintf("%s has a password, so it is not copied: to install packages, set proxy in pip.conf and .npmrc.", name))
		case value != "":
			variables[name] = value
		}
	}
	return variables, notes
}

// desktopEnvironment is what Desktop gives a server: its entry's variables, and the few that the MCP SDK passes on.
func desktopEnvironment(own map[string]string) (environment []string) {
	passed := strings.Fields("HOME LOGNAME SHELL TERM USER")
	if runtime.GOOS == "windows" {
		passed = strings.Fields("APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE")
	} else {
		environment = []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin"}
	}
	for _, name := range passed {
		if value, set := os.LookupEnv(name); set {
			environment = append(environment, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		environment = append(environment, name+"="+own[name])
	}
	return environment
}
