package release

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(rig.Checkout("docs", "*.md"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, rig.Checkout("README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

// helps gives every command's --help, by its words.
func helps(t *testing.T, a *rig.Account, path ...string) map[string]string {
	out := a.CLI(t, append(path[:len(path):len(path)], "--help")...)
	help := out.Stdout + out.Stderr
	all := map[string]string{strings.Join(path, " "): help}
	_, commands, _ := strings.Cut(help, "COMMANDS:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for line := range strings.Lines(commands) {
		if name := strings.Fields(line)[0]; !strings.HasPrefix(name, "help") {
			for inner, text := range helps(t, a, append(path[:len(path):len(path)], name)...) {
				all[inner] = text
			}
		}
	}
	return all
}

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	commandLine = regexp.MustCompile(`(?m)^\s*sandbox ((?:'[^']*'|"[^"]*"|#.*|.)*)$`)
	quoted      = regexp.MustCompile(`'[^']*'|"[^"]*"|\s#.*`)
)

// checkWords fails a command line that names a command or a flag that does not exist.
func checkWords(t *testing.T, all map[string]string, line string) {
	words := strings.Fields(quoted.ReplaceAllString(line, ""))
	command := ""
	for _, word := range words {
		if longer := strings.TrimSpace(command + " " + word); all[longer] != "" {
			command = longer
		} else if strings.HasPrefix(word, "--") {
			flag, _, _ := strings.Cut(word, "=")
			assert.Regexp(t, `\s`+flag+`[\s,]`, all[command], "sandbox %s", line)
		}
	}
	assert.True(t, command != "" || strings.HasPrefix(line, "--"), "sandbox %s", line)
}

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	t.Parallel()
	all := helps(t, rig.NewAccount(t, rig.Ordinary()))
	require.Greater(t, len(all), 20)
	for command, help := range all {
		_, examples, found := strings.Cut(help, "Example")
		examples, _, _ = strings.Cut(examples, "\n\n")
		assert.True(t, found && strings.Contains(examples, "sandbox"), "sandbox %s --help has no example", command)
		for _, match := range commandLine.FindAllStringSubmatch(examples, -1) {
			checkWords(t, all, match[1])
		}
	}
}

// needsMore matches the manual's commands that need a server, a registry, an engine, a project, a file of the reader's or a value
// filled in. Their words are checked here, and the tests of their feature run them.
var needsMore = regexp.MustCompile(`^(exec|serve|worker|mcp|image|plugin (new|test))\b|--(nats|package|follow|environment|expect|cases)\b|\b(ID|HASH|NAME)\b|[<>]|` +
	`\b(rank\.py|\w+\.(ipynb|pl|go|rs))\b|-l (perl|go|rust)\b`)

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	a.Setenv("PATH", a.Bin+":/usr/bin:/bin")
	require.NoError(t, os.CopyFS(a.Work+"/docs", os.DirFS(rig.Checkout("docs"))))
	all, ran := helps(t, a), 0
	for path, text := range pages(t) {
		// Each page's reader starts afresh, after a first run.
		home := filepath.Join(a.Home, filepath.Base(path))
		a.Write(t, home+"/Documents/data/sales.csv", "")
		a.Write(t, home+"/code/shop/README.md", "")
		a.Setenv("HOME", home)
		require.Zero(t, a.CLI(t, "run", "-l", "bash", "-c", "true").ExitCode)
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			for _, match := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", ""), -1) {
				checkWords(t, all, match[1])
				if needsMore.MatchString(quoted.ReplaceAllString(match[1], "")) {
					continue
				}
				out := a.Exec(t, "", "bash", "-c", match[0])
				// Some examples show a denial.
				assert.Contains(t, []int{0, 126}, out.ExitCode, "%s: %s\n%s%s", filepath.Base(path), match[0], out.Stdout, out.Stderr)
				ran++
			}
		}
	}
	assert.Greater(t, ran, 10)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	anchor := strings.NewReplacer(" ", "-", "`", "", "'", "", ",", "", ".", "", ":", "")
	for path, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, "%s links to %s", path, link[0])
			if link[2] != "" {
				headings := regexp.MustCompile(`(?m)#-.*$`).FindAllString(anchor.Replace(strings.ToLower(texts[target])), -1)
				assert.Contains(t, headings, "#-"+link[2], "%s links to %s", path, link[0])
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	for typed, want := range map[string]string{
		"la": "languages", "run --ti": "--timeout", "run ": "", "install claude-": "claude-code claude-desktop", "run --mode co": "code_only",
	} {
		const press = `source <("$0" completion bash); read -ra COMP_WORDS <<<"sandbox $1."; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			COMP_WORDS[-1]=${COMP_WORDS[-1]%.}; _sandbox; echo "${COMPREPLY[*]}"`
		assert.Equal(t, rig.Output{Stdout: want + "\n"}, a.Exec(t, "", "bash", "-c", press, a.Bin+"/sandbox", typed), typed)
	}
	assert.Contains(t, a.CLI(t, "completion", "fish").Stdout, "complete -c sandbox")
}
