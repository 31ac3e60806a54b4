package core

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// ParseHostRule checks an entry of [Grants.Hosts] and gives it in lower case. A rule is a name, "*." and a domain, or an
// IP address, each with an optional port.
func ParseHostRule(text string) (string, error) {
	rule := strings.ToLower(strings.TrimSpace(text))
	host, port, err := net.SplitHostPort(rule)
	if err != nil {
		host, port = rule, "443"
	}
	number, portErr := strconv.ParseUint(port, 10, 16)
	_, addressErr := netip.ParseAddr(host)
	name := strings.TrimPrefix(host, "*.")
	isName := !strings.Contains("."+strings.TrimSuffix(name, ".")+".", "..") && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
	if portErr != nil || number == 0 || (addressErr != nil && !isName) {
		return "", fmt.Errorf(`%q is not a host: write one such as "api.example.com", "*.example.com" or "10.0.0.5:8080", without http:// or a path`, text)
	}
	return rule, nil
}
