package core

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxVariables bounds the variables of one request. Together they may be as large as its arguments.
const maxVariables = 200

// IsVariableName reports whether every shell can use the name for an environment variable.
func IsVariableName(name string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	return strings.IndexAny(name, letters) == 0 && strings.Trim(name, letters+"0123456789") == ""
}

// checkVariables never quotes a value, because it may be a secret.
func checkVariables(variables map[string]string, grants Grants) error {
	if len(variables) > maxVariables {
		return Errorf(ErrBadRequest, "%d variables are more than the limit of %d: send fewer, or send them as a file", len(variables), maxVariables)
	}
	var size Size
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		size += Size(len(name) + len(value) + 2)
		switch {
		case !IsVariableName(name) || len(name) > maxNameLength:
			name, _, _ = strings.Cut(name, "=")
			return Errorf(ErrBadRequest, "%.80q can't name a variable: use only letters, digits and underscores, and don't start with a digit", name)
		case strings.HasPrefix(name, "SANDBOX_") || grants.usesVariable(name):
			return Errorf(ErrBadRequest, "the box needs the variable %s for itself: use another name", name)
		case strings.Contains(value, "\x00") || !utf8.ValidString(value):
			return Errorf(ErrBadRequest, "the value of the variable %s is not text: send binary data as stdin or as a file", name)
		}
	}
	if size > MaxArgsSize {
		return Errorf(ErrBadRequest, "the variables are larger than the limit of %s: send the data as stdin or as a file", MaxArgsSize)
	}
	return nil
}

// usesVariable reports whether a box finds one of the grants through the variable.
func (g Grants) usesVariable(name string) bool {
	return g.Any() && slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}, strings.ToUpper(name)) ||
		slices.ContainsFunc(g.Services, func(service HostService) bool { return service.Variable == name })
}
