package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/joho/godotenv"

	"sandbox/core"
)

const stackMemoryVariable = "STACKMEMORY_TOOL_MODE"

// modeChoice is a mode as it was typed, and where.
type modeChoice struct{ text, source string }

func modeOverride(flag string) modeChoice {
	for _, choice := range []modeChoice{
		{flag, "--mode"},
		{os.Getenv("SANDBOX_MODE"), "SANDBOX_MODE"},
		{os.Getenv(stackMemoryVariable), stackMemoryVariable},
	} {
		if strings.TrimSpace(choice.text) != "" {
			return choice
		}
	}
	return modeChoice{}
}

// strictestMode gives the current mode and names its source. A file that may be half saved can't lower it.
func (s *Source) strictestMode(now, before *document) (core.Mode, string, error) {
	mode, source, err := s.mode(now)
	if err != nil || now == before {
		return mode, source, err
	}
	if earlier, earlierSource, err := s.mode(before); err != nil || isStricter(earlier, mode) {
		return earlier, earlierSource, err
	}
	return mode, source, nil
}

// isStricter keeps the earlier of the two strict modes, since each denies something that the other allows.
func isStricter(earlier, later core.Mode) bool {
	return earlier != later && earlier != "" && earlier != core.Permissive
}

func (s *Source) mode(doc *document) (core.Mode, string, error) {
	switch {
	case doc.lockMode:
		return doc.Settings.Mode, s.file.path + " (locked)", nil
	case s.modeOverride.text != "":
		mode, err := core.ParseMode(s.modeOverride.text)
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", s.modeOverride.source, err)
		}
		return mode, s.modeOverride.source, nil
	case doc.Settings.Mode != "":
		return doc.Settings.Mode, s.file.path, nil
	case s.stackMemory.path != "":
		mode, earlier, err := s.stackMemory.load()
		if err != nil {
			return "", "", err
		}
		if isStricter(*earlier, *mode) {
			mode = earlier
		}
		if *mode != "" {
			return *mode, s.stackMemory.path, nil
		}
	}
	return core.Permissive, "default", nil
}

// stackMemoryPath is empty for an account without a home folder of its own: a service, or a user under sudo whose
// HOME still names a folder that is closed to them.
func stackMemoryPath() string {
	folder, err := expandTilde("~/.stackmemory")
	if err != nil {
		return ""
	}
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return ""
	}
	return filepath.Join(folder, "tool-mode.conf")
}

// parseStackMemory gives no mode when the file sets none.
func parseStackMemory(path string, text []byte) (core.Mode, error) {
	// No value that we read has a CR in it, and one at the end of a comment would hide the next line.
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	variables, err := godotenv.UnmarshalBytes(text)
	// The parser stores a word without "=" on the last line under the empty name.
	if _, bareWord := variables[""]; err != nil || bareWord {
		return "", fmt.Errorf("%s is not a list of NAME=value lines: write it as %s=restrictive", path, stackMemoryVariable)
	}
	if variables[stackMemoryVariable] == "" {
		return "", nil
	}
	mode, err := core.ParseMode(variables[stackMemoryVariable])
	if err != nil {
		return "", errorAt(path, lastAssignment(string(text), stackMemoryVariable), err)
	}
	return mode, nil
}

// lastAssignment gives the number of the line that decides a variable's value.
func lastAssignment(text, name string) int {
	last := 1
	for i, line := range strings.Split(text, "\n") {
		if beforeComment, _, _ := strings.Cut(line, "#"); strings.Contains(beforeComment, name) {
			last = i + 1
		}
	}
	return last
}
