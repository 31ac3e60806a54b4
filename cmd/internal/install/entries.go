package install

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"sandbox/cmd/internal/jsonedit"
	"sandbox/core"
)

// Rule is the permission rule that lets Claude Code call run_code without asking.
const Rule = "mcp__sandbox__run_code"

// hookTimeout, in seconds, is longer than the hook waits for the audit log.
const hookTimeout = 10

// Setup is how the client is to start sandbox.
type Setup struct {
	// Program and Home are absolute.
	Program, Home string
	// Mode and Backend are fixed in the client's settings unless they are empty.
	Mode    core.Mode
	Backend string
	// Variables are for the server, such as each language's executable. An empty one is removed from an earlier entry.
	Variables    map[string]string
	AllowRunCode bool
	// SearchTools has Claude Code offer Grep and Glob in place of Bash.
	SearchTools bool
}

// Args is the command line of the hook or the server, which must agree on home and mode.
func (s *Setup) Args(command string) []string {
	args := []string{command, "--home", s.Home}
	if s.Mode != "" {
		args = append(args, "--mode", string(s.Mode))
	}
	if s.Backend != "" && command == "mcp" {
		args = append(args, "--backend", s.Backend)
	}
	return args
}

var (
	serverPath = jsonedit.Path{"mcpServers", "sandbox"}
	groupsPath = jsonedit.Path{"hooks", "PreToolUse"}
	allowPath  = jsonedit.Path{"permissions", "allow"}
	denyPath   = jsonedit.Path{"permissions", "deny"}
)

// entry is the part that a hook and a server have in common.
type entry struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// flag returns the value of one of the entry's flags.
func (e entry) flag(name string) string {
	if i := slices.Index(e.Args, name); i >= 0 && i+1 < len(e.Args) {
		return e.Args[i+1]
	}
	return ""
}

// ownEntry returns the entry at a path if it runs that command of sandbox, wherever sandbox was installed at the time.
func (s *settings) ownEntry(path jsonedit.Path, command string) (e entry, ok bool) {
	if !s.doc.Get(path, &e) {
		return e, false
	}
	if words, err := shellquote.Split(e.Command); err == nil && e.Args == nil && len(words) > 1 && needsQuoting(words[0]) {
		e = entry{Command: words[0], Args: words[1:]}
	}
	if len(e.Args) == 0 || e.Args[0] != command {
		return e, false
	}
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(e.Command)), ".exe")
	return e, name == "sandbox" || e.Command != "" && e.Command == s.receipt.Program
}

// hooks finds our hooks, last first, so that removing one moves none of those that follow in the list.
func (s *settings) hooks() (paths []jsonedit.Path) {
	for group := range s.doc.Len(groupsPath) {
		handlers := groupsPath.To(group, "hooks")
		for i := range s.doc.Len(handlers) {
			if _, ok := s.ownEntry(handlers.To(i), "hook"); ok {
				paths = append(paths, handlers.To(i))
			}
		}
	}
	slices.Reverse(paths)
	return paths
}

// fixedMode returns the mode that our entries in the file pass, if they use that home.
func (s *settings) fixedMode(home string) core.Mode {
	e, ok := s.ownEntry(serverPath, "mcp")
	if hooks := s.hooks(); len(hooks) > 0 {
		e, ok = s.ownEntry(hooks[0], "hook")
	}
	if !ok || e.flag("--home") != home {
		return ""
	}
	return core.Mode(e.flag("--mode"))
}

// addServer keeps what the user has added to an earlier entry, such as variables of their own.
func (s *settings) addServer(setup *Setup) error {
	if e, ok := s.ownEntry(serverPath, "mcp"); !ok && s.doc.Raw(serverPath) != nil {
		return fmt.Errorf("%s already has another MCP server named sandbox (%s): rename or remove it, and try again",
			s.file.Path, cmp.Or(e.Command, "it has no command"))
	}
	s.doc.Set(serverPath.To("command"), setup.Program)
	s.doc.Set(serverPath.To("args"), setup.Args("mcp"))
	if err := s.expect(serverPath.To("env"), '{'); err != nil {
		return err
	}
	for _, variable := range slices.Sorted(maps.Keys(setup.Variables)) {
		if value := setup.Variables[variable]; value != "" {
			s.doc.Set(serverPath.To("env", variable), value)
		} else {
			s.doc.Remove(serverPath.To("env", variable))
		}
	}
	return nil
}

func (s *settings) removeServer() {
	if _, ok := s.ownEntry(serverPath, "mcp"); ok {
		s.doc.Remove(serverPath)
		s.prune(serverPath[:1])
	}
}

// addHook leaves exactly one hook of ours, and that one sees every tool.
func (s *settings) addHook(setup *Setup) {
	hooks := s.hooks()
	var matcher string
	if len(hooks) != 1 || !s.doc.Get(hooks[0][:len(groupsPath)+1].To("matcher"), &matcher) || matcher != "*" {
		s.removeHooks()
		s.doc.Append(groupsPath, map[string]string{"matcher": "*"})
		handlers := groupsPath.To(s.doc.Len(groupsPath)-1, "hooks")
		s.doc.Append(handlers, map[string]string{"type": "command"})
		hooks = []jsonedit.Path{handlers.To(0)}
	}
	hook := hooks[0]
	if needsQuoting(setup.Program) {
		s.doc.Set(hook.To("command"), shellquote.Join(append([]string{setup.Program}, setup.Args("hook")...)...))
		s.doc.Remove(hook.To("args"))
	} else {
		s.doc.Set(hook.To("command"), setup.Program)
		s.doc.Set(hook.To("args"), setup.Args("hook"))
	}
	if s.doc.Raw(hook.To("timeout")) == nil {
		s.doc.Set(hook.To("timeout"), hookTimeout)
	}
	// Without this, a hook that is killed or missing lets the tool run.
	s.doc.Set(hook.To("onFailure"), "block")
}

// needsQuoting reports whether a hook must be written as a shell command. A client before [MinClaudeCode] gives any
// command to the shell, and runs the tool if the shell can't find the program. Windows has no one shell to quote for.
func needsQuoting(program string) bool {
	return runtime.GOOS != "windows" && filepath.IsAbs(program) && shellquote.Join(program) != program
}

func (s *settings) removeHooks() {
	for _, hook := range s.hooks() {
		s.doc.Remove(hook)
		if group := hook[:len(groupsPath)+1]; s.doc.Len(group.To("hooks")) == 0 {
			s.doc.Remove(group)
		}
	}
}

// rule returns the index of [Rule] among the allowed, or -1.
func (s *settings) rule() int { return s.index(allowPath, Rule) }

func (s *settings) index(list jsonedit.Path, rule string) int {
	var rules []any
	s.doc.Get(list, &rules)
	return slices.Index(rules, any(rule))
}

func (s *settings) addRule() {
	if s.rule() < 0 {
		s.doc.Append(allowPath, Rule)
		s.receipt.AddedRule = true
	}
}

func (s *settings) removeRule() {
	if i := s.rule(); i >= 0 && s.receipt.AddedRule {
		s.doc.Remove(allowPath.To(i))
		s.prune(allowPath)
	}
}
