package sessions

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// notebookOf has a Markdown cell, then code cells with stale outputs, whose sources are strings and lists in turn.
func notebookOf(language string, sources ...string) string {
	cells := []string{`{"cell_type": "markdown", "id": "title", "metadata": {}, "source": "# <Übersicht>"}`}
	for i, source := range sources {
		text, _ := json.Marshal([]any{source, strings.SplitAfter(source, "\n")}[i%2])
		cells = append(cells, fmt.Sprintf(`{"cell_type": "code", "id": "c%d", "metadata": {"tags": ["kept"]}, "execution_count": 99, "source": %s,
			"outputs": [{"output_type": "stream", "name": "stdout", "text": "stale"}]}`, i, text))
	}
	return fmt.Sprintf(`{"nbformat": 4, "nbformat_minor": 5, "cells": [%s],
		"metadata": {"mine": 12345678901234567890, "kernelspec": {"name": "k", "display_name": "K", "language": %q}}}`, strings.Join(cells, ",\n"), language)
}

const summarise = `import nbformat, sys, warnings
warnings.simplefilter("error")
notebook = nbformat.read(sys.argv[1], nbformat.NO_CONVERT)
nbformat.validate(notebook)
assert notebook.metadata.mine == 12345678901234567890 and notebook.cells[0].source == "# <\u00dcbersicht>"
for cell in notebook.cells[1:]:
    assert cell.metadata.tags == ["kept"]
    words = [cell.execution_count]
    for o in cell.outputs:
        if o.output_type == "stream": words += [o.name, o.text.strip()]
        elif o.output_type == "error": words += ["error", o.ename]
        elif o.output_type == "execute_result": words += ["result", o.execution_count, o.data["text/plain"]]
        else: words += ["display", *o.data]
    print(*words)`

// cellsOf has Jupyter's own library validate a notebook, and gives a line for each code cell.
func cellsOf(t *testing.T, a *rig.Account, path string) []string {
	t.Helper()
	a.NeedPython(t, "nbformat")
	out := a.Exec(t, "", "python3", "-c", summarise, path)
	require.Zero(t, out.ExitCode, out.Stderr)
	return strings.Split(strings.TrimSpace(out.Stdout), "\n")
}

func assertNoSessions(t *testing.T, a *rig.Account) {
	t.Helper()
	assert.Equal(t, "[]\n", a.CLI(t, "sessions", "--json").Stdout)
}

func TestANotebookGetsItsOutputs(t *testing.T) {
	a := account(t)
	a.NeedPython(t, "matplotlib")
	clean := notebookOf("python",
		"%matplotlib inline\nimport sys\nx = int(open('in').read())\nprint('out'); print('err', file=sys.stderr)", "", "x * 2",
		plot+"plt.show()", "with open('in', 'w') as f: f.write('''\n%time\n!ls''')", "print(open('in').read().split())")
	a.Write(t, a.Work+"/Report.IPYNB", "\uFEFF"+strings.ReplaceAll(clean, "\n", "\r\n"))
	a.Write(t, a.Work+"/in", "21")

	assert.Equal(t, rig.Output{Stdout: "out\n42\n['%time', '!ls']\n", Stderr: "err\n"}, a.CLI(t, "run", "--file", "in", "--out", "out", "Report.IPYNB"))
	assert.Equal(t, []string{"1 stdout out stderr err", "None", "2 result 2 42", "3 display image/png", "4", "5 stdout ['%time', '!ls']"},
		cellsOf(t, a, "out/Report.IPYNB"))
	assert.FileExists(t, a.Work+"/out/in")
	assert.Len(t, a.Audit(t), 2*5, "a decision and an outcome for each cell")
	assertNoSessions(t, a)
}

func TestANotebookStopsAtTheFirstFailure(t *testing.T) {
	a := account(t)
	for _, test := range []struct {
		language, source, cell, said string
		exitCode                     int
	}{
		{"python", "print('so far'); 1 / 0", "2 stdout so far error ZeroDivisionError", "code cell 2 of 3", 1},
		{"python", "eval('1')", "2 error denied", "eval", 126},
		{"python", "x = 1\n!ls", "2 error denied", `Line 2: "!ls" starts another program`, 126},
		{"python", "!pip install x", "2 error denied", `Installing "x" is denied`, 126},
		{"typescript", "(null as any).x", "2 error TypeError", "code cell 2 of 3", 1},
	} {
		a.Write(t, a.Work+"/n.ipynb", notebookOf(test.language, "7", test.source, "8"))
		out := a.CLI(t, "run", "--mode", "code_only", "--out", "n.ipynb", "n.ipynb")
		assert.Equal(t, test.exitCode, out.ExitCode, out.Stderr)
		assert.Contains(t, out.Stderr, test.said)
		assert.Equal(t, []string{"1 result 1 7", test.cell, "None"}, cellsOf(t, a, "n.ipynb"))
	}
	assertNoSessions(t, a)
}

func TestANotebookKeepsANamedSession(t *testing.T) {
	a := account(t)
	a.Write(t, a.Work+"/n.ipynb", notebookOf("python", "echo hi >f"))
	assert.Equal(t, rig.Output{}, a.CLI(t, "run", "-l", "bash", "--session", "s", "n.ipynb"))
	assert.Equal(t, "hi\n", a.CLI(t, "run", "-l", "bash", "--session", "s", "-c", "cat f").Stdout)
}

func TestCtrlCSavesTheNotebookAndClosesItsSession(t *testing.T) {
	a, sleeper := account(t), rig.NewSleeper()
	a.Write(t, a.Work+"/n.ipynb", notebookOf("bash", "echo hi", string(sleeper), "echo never"))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	cmd := a.Command(ctx, "run", "--out", "done.ipynb", "n.ipynb")
	require.NoError(t, cmd.Start())
	sleeper.Await(t)
	interrupt()
	_ = cmd.Wait() // the exit code says more
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	assert.Equal(t, []string{"1 stdout hi", "2 error cancelled", "None"}, cellsOf(t, a, "done.ipynb"))
	assertNoSessions(t, a)
}

func TestABadNotebookIsRefused(t *testing.T) {
	a := account(t)
	for content, want := range map[string]string{
		"":                                  "is not valid JSON",
		"{\n\"cells\": [\n<<<<<<< HEAD":     "is not valid JSON (line 3",
		`{"nbformat": 3, "worksheets": []}`: "jupyter nbconvert",
		`[]`:                                "is not a notebook",
		`null`:                              "is not a notebook",
		`{"nbformat": 4, "cells": [1]}`:     "entry 1",
		`{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}`: "entry 1",
	} {
		a.Write(t, a.Work+"/n.ipynb", content)
		out := a.CLI(t, "run", "--out", "n.ipynb", "n.ipynb")
		assert.Equal(t, 125, out.ExitCode)
		assert.Contains(t, out.Stderr, want)
		after, err := os.ReadFile(a.Work + "/n.ipynb")
		require.NoError(t, err)
		assert.Equal(t, content, string(after))
	}
	assert.Contains(t, a.CLI(t, "run", "n.ipynb", "--out", "x").Stderr, "put flags before its name")
}

func TestCheckingANotebookNamesTheCell(t *testing.T) {
	a := account(t)
	a.Write(t, a.Work+"/n.ipynb", notebookOf("python", "%matplotlib inline", "x = 1\neval('x')", "print(x)"))
	assert.Zero(t, a.CLI(t, "check", "n.ipynb").ExitCode)
	out := a.CLI(t, "check", "--mode", "code_only", "n.ipynb")
	assert.Equal(t, 126, out.ExitCode)
	assert.Contains(t, out.Stdout, "finding: code cell 2, line 2, column 1: eval")
	assert.NoFileExists(t, a.State+"/audit.jsonl")
}
