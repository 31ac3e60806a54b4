package core

// Bounds on a request's compiler options.
const (
	maxCompilerOptions = 64
	maxCompilerOption  = 100
)

// CompilerOptions says which options a language lets a request pass to its compiler.
type CompilerOptions struct {
	// Pattern is an RE2 expression that all of each option must match.
	Pattern string
	Example string
}

// CheckCompilerOptions refuses options that are not on the language's safe list.
func (d *Description) CheckCompilerOptions(options []string) error {
	switch {
	case len(options) == 0:
		return nil
	case d.CompilerOptions == nil:
		return Errorf(ErrBadRequest, "%s takes no compiler options: leave them out", d.Name)
	case len(options) > maxCompilerOptions:
		return Errorf(ErrBadRequest, "there are more than %d compiler options: give fewer", maxCompilerOptions)
	}
	pattern, err := compiled(`^(?:` + d.CompilerOptions.Pattern + `)$`)
	if err != nil {
		return Errorf(ErrUnavailable, "the plugin %s has a broken pattern for compiler options (%w): tell its author", d.Plugin, err)
	}
	for _, option := range options {
		if len(option) > maxCompilerOption || !pattern.MatchString(option) {
			return Errorf(ErrBadRequest, "the compiler option %.100q is not allowed for %s: give each option separately, and use only those such as %s",
				option, d.Name, d.CompilerOptions.Example)
		}
	}
	return nil
}
