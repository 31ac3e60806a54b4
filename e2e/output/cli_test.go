package output

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const makeTree = `head -c 40M /dev/zero >big; mkdir -p bin empty; echo 'echo hi' >bin/run; chmod +x bin/run; touch -d @1000000000 bin/run
ln -s bin/run inside; ln -s ../.. bin/outside`

func assertTree(t *testing.T, dir, stderr string) {
	t.Helper()
	assert.EqualValues(t, 40<<20, stat(t, dir+"/big").Size())
	assert.Zero(t, stat(t, dir+"/big").Mode()&0o111)
	assert.NotZero(t, stat(t, dir+"/bin/run").Mode()&0o100)
	assert.DirExists(t, dir+"/empty")
	assert.Equal(t, "echo hi\n", read(t, dir+"/inside"))
	assert.NoFileExists(t, dir+"/bin/outside")
	assert.Regexp(t, `"bin/outside".*out of the folder`, stderr)
}

func TestOutTakesAWholeTree(t *testing.T) {
	a := newAccount(t)
	a.Write(t, a.Work+"/out/big", "old")
	assertTree(t, a.Work+"/out", succeeds(t, a, "run", "--out", "out", "-l", "bash", "-c", makeTree).Stderr)
}

func TestOutNamesAFileThatCannotBeSaved(t *testing.T) {
	a := newAccount(t)
	a.Write(t, a.Work+"/out/b/mine", "mine")
	out := a.CLI(t, "run", "--out", "out", "-l", "bash", "-c", "echo 1 | tee a b >c")
	assert.Equal(t, 125, out.ExitCode)
	assert.Regexp(t, `1 of 3 files could not be saved .*"b"`, out.Stderr)
	assert.Equal(t, "1\n", read(t, a.Work+"/out/c"))
	entries, err := os.ReadDir(a.Work + "/out")
	require.NoError(t, err)
	assert.Len(t, entries, 3, "a temporary file was left")
}

func TestANotebooksFilesAreStreamed(t *testing.T) {
	a := newAccount(t)
	cell := func(source string) string {
		return `{"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": null, "source": "` + source + `"}`
	}
	a.Write(t, a.Work+"/n.ipynb", `{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [`+
		cell("open('a', 'w').write('first')")+","+cell("open('big', 'wb').write(bytes(40 << 20)); open('a', 'w').write('second')")+"]}")
	succeeds(t, a, "run", "-l", "python", "--out", "out", "n.ipynb")
	assert.EqualValues(t, 40<<20, stat(t, a.Work+"/out/big").Size())
	assert.Equal(t, "second", read(t, a.Work+"/out/a"))
	assert.FileExists(t, a.Work+"/out/n.ipynb")
}

func TestExport(t *testing.T) {
	a := newAccount(t)
	request := bash(makeTree + "; chmod 500 empty; chmod 700 bin; touch -d @1100000000 bin empty")
	request["session"] = "s"
	run(t, a.MCP(t), request)

	out := a.CLI(t, "sessions", "export", "s", "copy")
	assert.Equal(t, 125, out.ExitCode)
	assert.Contains(t, out.Stderr, "--owner")
	assert.NoDirExists(t, a.Work+"/copy")

	out = succeeds(t, a, "sessions", "export", "--owner", "mcp:e2e", "s", "copy")
	assertTree(t, a.Work+"/copy", out.Stderr)
	assert.EqualValues(t, 1_000_000_000, stat(t, a.Work+"/copy/bin/run").ModTime().Unix())
	for name, mode := range map[string]os.FileMode{"bin": 0o700, "empty": 0o500} {
		assert.Equal(t, mode, stat(t, a.Work+"/copy/"+name).Mode().Perm(), name)
		assert.EqualValues(t, 1_100_000_000, stat(t, a.Work+"/copy/"+name).ModTime().Unix(), name)
	}
	assert.Contains(t, out.Stdout, "/copy: 2 (")
}

func TestTheGuide(t *testing.T) {
	a := newAccount(t)
	a.NeedPython(t, "pandas")
	a.Setenv("PATH", a.Bin+":/usr/bin:/bin")
	require.NoError(t, os.CopyFS(a.Work+"/docs/examples", os.DirFS(rig.Checkout("docs", "examples"))))
	a.Write(t, a.Home+"/Documents/data/sales.csv", read(t, a.Work+"/docs/examples/sales.csv"))

	var printed strings.Builder
	for _, block := range regexp.MustCompile("(?s)```(sh|json)\n(.*?)```").FindAllStringSubmatch(read(t, rig.Checkout("docs", "files.md")), -1) {
		if block[1] == "json" {
			run(t, desktop(t, a), rig.Decode[object](t, block[2]))
			continue
		}
		out := a.Exec(t, "", "bash", "-ec", block[2])
		require.Zero(t, out.ExitCode, "%s\n%s", block[2], out.Stderr)
		printed.WriteString(out.Stdout)
	}
	for _, want := range []string{`"North": "8349.30"`, "2026-01,North,120,19.9\n", "count.txt\nsales.csv\n"} {
		assert.Contains(t, printed.String(), want)
	}
	assert.Equal(t, read(t, a.Work+"/results/north.csv"), read(t, a.Home+"/Documents/results/north.csv"))
}
