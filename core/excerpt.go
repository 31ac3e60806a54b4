package core

import (
	"fmt"
	"regexp"
	"strings"
)

// preamble matches the lines with which most programs start.
var preamble = regexp.MustCompile(`^(?:$|#!|#include|(?:import|from|package|use|using|set)\s)`)

// Excerpt returns a copy of the start of the first line that says something about a program.
func Excerpt(code string) string {
	chosen, _, _ := strings.Cut(strings.TrimSpace(code), "\n")
	for line := range strings.Lines(code) {
		if line = strings.TrimSpace(line); !preamble.MatchString(line) {
			chosen = line
			break
		}
	}
	return fmt.Sprintf("%.80s", chosen)
}
