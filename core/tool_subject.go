package core

import (
	"encoding/json"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// subject is all that the audit log keeps of a call's input. Secrets can't be told by their looks, so it takes only
// parts that are known not to carry them, and only from tools whose fields are known.
func (c ToolCall) subject() string {
	switch c.Name {
	case "Bash", "PowerShell", "Monitor":
		return programName(c.field("command"))
	case "WebFetch":
		if address, err := url.Parse(c.field("url")); err == nil {
			return address.Hostname()
		}
	}
	return c.path()
}

// path is what a file tool works on. It does not look at the disk, so links are not followed.
func (c ToolCall) path() string {
	var name string
	switch c.Name {
	case "Read", "Write", "Edit", "MultiEdit", "Delete":
		name = c.field("file_path")
	case "NotebookEdit":
		name = c.field("notebook_path")
	case "LSP":
		name = c.field("filePath")
	case "Grep", "Glob", "LS":
		name = c.field("path")
	}
	switch {
	case name == "":
		return ""
	// The client takes "~" for the home folder, so it must not pass for a folder of the project.
	case filepath.IsAbs(name), strings.HasPrefix(name, "~"), strings.HasPrefix(name, "/"):
		return filepath.Clean(name)
	}
	return filepath.Join(c.Cwd, name)
}

// field is empty unless the input has a string under exactly that name.
func (c ToolCall) field(name string) string {
	var fields map[string]json.RawMessage
	var value string
	if json.Unmarshal(c.Input, &fields) != nil || json.Unmarshal(fields[name], &value) != nil {
		return ""
	}
	return value
}

// programName gives a command's first program, if that is a plain word after plain assignments. With any other syntax
// it is unclear where a value ends, so it gives nothing.
func programName(command string) string {
	const (
		assignment = `\w+=(?:[\w./:@%+,=-]|'[^']*'|"[^"\\$\x60]*")*[ \t]+`
		program    = `([\w./~+-]+)(?:[\s;|&<>]|$)`
	)
	match := regexp.MustCompile(`^\s*(?:` + assignment + `)*` + program).FindStringSubmatch(command)
	if match == nil {
		return ""
	}
	return path.Base(match[1])
}
