package plugins_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// languageNames are what plugins claim. Only whole names count in identifiers, where node, sh, go and c are ordinary words.
type languageNames struct{ whole, all []string }

var (
	// token matches, in Go and JavaScript, a comment, a string or an identifier.
	token = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`" + `|\w+`)
	word  = regexp.MustCompile(`(?:Java|Type)Script|[A-Z]?[a-z]+|[A-Z]+`)
)

// in finds identifiers that have a language's name in them, and strings that are nothing but a name. Prose passes.
func (n languageNames) in(source string) (found []string) {
	for _, text := range token.FindAllString(source, -1) {
		switch text[0] {
		case '/':
		case '"', '\'', '`':
			if slices.Contains(n.all, strings.ToLower(text[1:len(text)-1])) {
				found = append(found, text)
			}
		default:
			if slices.ContainsFunc(word.FindAllString(text, -1), func(w string) bool { return slices.Contains(n.whole, strings.ToLower(w)) }) {
				found = append(found, text)
			}
		}
	}
	return found
}

func TestNoLanguageIsNamedInTheCoreOrTheAdapters(t *testing.T) {
	t.Parallel()
	var names languageNames
	type language struct {
		Name                string
		Aliases, Extensions []string
	}
	for _, l := range rig.Decode[[]language](t, succeed(t, rig.NewAccount(t, rig.Ordinary()), "languages", "--json")) {
		names.all = slices.Concat(names.all, []string{l.Name}, l.Aliases, l.Extensions)
		if l.Name != "go" && l.Name != "c" {
			names.whole = append(names.whole, l.Name)
		}
	}
	require.Equal(t, []string{"isTypeScript", `"py"`, "`.sh`"}, names.in("if isTypeScript || l == \"py\" || e == `.sh` { say(\"try python\") } // bash"))

	excepted := map[string][]string{
		"core/contract_language.go": {`"bash"`},   // ShellLanguage
		"core/contract_awake.go":    {`"python"`}, // the default for cells
		// The plugin protocol has no way yet to ask for a cell to be dedented, or for start-up files to be skipped.
		"core/awake_cells.go":                             {`"python"`},
		"core/runner/awake_interpreter.go":                {`"python"`},
		"adapters/http/console/static/assets/terminal.js": {`"C"`},  // an escape sequence
		"adapters/cli/call.go":                            {`"c"`},  // the short form of --code
		"core/internal/forkcheck/forkcheck_linux.go":      {`"sh"`}, // the kernel's flag for a shared mapping
		"core/tool_hint.go":                               {`"Bash"`},
		"core/tool_subject.go":                            {`"Bash"`}, // a tool of Claude Code's
		"adapters/http/console/console.go":                {`".js"`},  // the media type of its own files
	}
	for _, top := range []string{"core", "adapters"} {
		require.NoError(t, fs.WalkDir(os.DirFS(rig.Checkout()), top, func(path string, _ fs.DirEntry, err error) error {
			if path == "core/internal/project" {
				return fs.SkipDir // it knows where a project's tools keep their files, whichever plugins are installed
			}
			if slices.Contains([]string{"bundle", "static/built"}, strings.TrimPrefix(path, "adapters/http/console/")) {
				return fs.SkipDir // the editor's grammars
			}
			if path == "adapters/http/console/static/assets/traceback.js" {
				return err // it finds the failing line in each toolchain's messages
			}
			if judge, ok := strings.CutPrefix(path, "adapters/http/internal/"); ok && slices.Contains([]string{"compat", "judge0", "piston", "sandboxfusion"}, judge) {
				return fs.SkipDir // these protocols fix their own lists of languages
			}
			if err != nil || !slices.Contains([]string{".go", ".js"}, filepath.Ext(path)) || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(rig.Checkout(path))
			assert.Equal(t, excepted[path], names.in(string(source)), path)
			return err
		}))
	}
}
