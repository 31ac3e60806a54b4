package system

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/thlib/go-timezone-local/tzlocal"
)

// timeZone gives the boxes' TZ, or nothing for UTC. A zone goes by its name, because a box lacks the host's paths.
func (s *System) timeZone() string {
	if !s.options.HostTimeZone {
		return ""
	}
	zone, isSet := os.LookupEnv("TZ")
	if zone = strings.TrimPrefix(zone, ":"); !isSet || zone == "/etc/localtime" {
		zone, _ = tzlocal.LocalTZ() // a host that does not name its zone gets UTC
	}
	if _, name, found := strings.Cut(zone, "/zoneinfo/"); found && filepath.IsAbs(zone) {
		zone = name
	}
	if strings.TrimPrefix(zone, "Etc/") == "UTC" {
		return ""
	}
	return zone
}
