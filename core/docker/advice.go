package docker

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const desktopDownload = "https://www.docker.com/products/docker-desktop/"

// machine is what decides how its user gets a daemon running. On macOS and Windows that user may never have heard of one.
type machine struct {
	system                  string
	hasDesktop, hasOrbStack bool
}

func thisMachine() machine {
	m := machine{system: runtime.GOOS}
	switch m.system {
	case "darwin":
		m.hasDesktop, m.hasOrbStack = existing("/Applications/Docker.app") != "", existing("/Applications/OrbStack.app") != ""
	case "windows":
		m.hasDesktop = existing(filepath.Join(os.Getenv("ProgramFiles"), "Docker", "Docker")) != "" ||
			existing(filepath.Join(os.Getenv("LOCALAPPDATA"), "Programs", "DockerDesktop")) != ""
	}
	return m
}

// howToStart gives the cause and the fix for a daemon that is missing or does not answer at an address, which may be
// empty. It gives "" where there is no telling which program should be there.
func (m machine) howToStart(address string) string {
	const needs, then = "sandbox runs code with ", ", wait until it has started, and try again"
	place := map[string]string{"darwin": "the Applications folder", "windows": "the Start menu"}[m.system]
	switch {
	case place == "" || strings.HasPrefix(address, "tcp:"):
		return ""
	case strings.Contains(address, "colima"):
		return needs + "Colima, which is not running: type `colima start` in Terminal" + then
	case strings.Contains(address, "podman"):
		return needs + "Podman, which is not running: open Podman Desktop or type `podman machine start` in a terminal" + then
	case strings.Contains(address, "orbstack") || (m.hasOrbStack && !m.hasDesktop):
		return needs + "OrbStack, which is not running: open OrbStack from " + place + then
	case m.hasDesktop:
		return needs + "Docker Desktop, which is not running: open Docker Desktop from " + place + then
	case address != "":
		return ""
	}
	return needs + "Docker Desktop, which is not installed: get it from " + desktopDownload + ", open it" + then
}

func (m machine) howToGetAccess() string {
	if m.system == "windows" {
		return "ask an administrator to add your account to the group docker-users, then sign out of Windows and in again"
	}
	return "join the group that owns its socket, usually docker, and log in again, or use a rootless daemon"
}
