package core

import (
	"fmt"
	"strings"
)

// Mode says how strict admission is.
type Mode string

// The modes. What each one admits is up to the [Policy].
const (
	Permissive  Mode = "permissive"
	Restrictive Mode = "restrictive"
	CodeOnly    Mode = "code_only"
)

// ParseMode reads a mode as people type it: in any letter case, with a hyphen or an underscore.
func ParseMode(text string) (Mode, error) {
	mode := Mode(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_"))
	switch mode {
	case Permissive, Restrictive, CodeOnly:
		return mode, nil
	}
	return "", fmt.Errorf("unknown mode %q: use permissive, restrictive or code_only", text)
}
