package output

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestPandasCleansALargeFileOverMCP(t *testing.T) {
	targets := []rig.Target{
		{Backend: "native", User: rig.Root, Frontend: rig.OverMCP},
		{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP},
		{Backend: "docker", User: rig.Ordinary(), Frontend: rig.OverMCP},
	}
	const header = "id,keep,note\n"
	kept, dropped := "1,yes,"+strings.Repeat("k", 993)+"\n", "2,no,"+strings.Repeat("d", 994)+"\n"
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) {
		if s.Target.Backend == "native" {
			s.NeedPython(t, "pandas")
		}
		data, results := s.Home+"/data", s.Home+"/results"
		s.Write(t, data+"/big.csv", header+strings.Repeat(strings.Repeat(kept, 7)+dropped, 5000))
		succeeds(t, s.Account, "install", "claude-desktop", "--share", data, "--output-folder", results)

		r := run(t, desktop(t, s.Account), object{
			"language": "python", "mounts": []object{{"from": data}}, "timeout": 300,
			"code": fmt.Sprintf("import pandas as pd\nrows = pd.read_csv(%q)\nrows[rows.keep == 'yes'].to_csv('clean.csv', index=False)", data+"/big.csv"),
		})
		want := header + strings.Repeat(kept, 35_000)
		require.Greater(t, len(want), 32<<20)
		assert.Equal(t, s.Target.Backend, r.Backend)
		require.Equal(t, []savedFile{{Path: "clean.csv", SavedAt: results + "/clean.csv", Bytes: int64(len(want))}}, r.Files, r.Message)
		assert.Zero(t, strings.Compare(want, read(t, results+"/clean.csv")), "the saved file differs")
	})
}

func TestTheOutputFolderNeverOverwrites(t *testing.T) {
	a := newAccount(t)
	results := a.Home + "/results"
	a.Write(t, results+"/a.txt", "mine")
	a.Configure(t, `output_folder = "~/results"`)
	client := a.MCP(t)
	for i, session := range []string{"", "s"} {
		request := bash(fmt.Sprintf("echo %d >a.txt; chmod +x a.txt; ln -s %s out; mkfifo pipe", i, a.Home))
		request["session"] = session
		r := run(t, client, request)
		savedAt := fmt.Sprintf("%s/a (%d).txt", results, i+1)
		assert.Equal(t, []savedFile{{Path: "a.txt", Content: fmt.Sprintln(i), SavedAt: savedAt, Bytes: 2}}, r.Files)
		assert.Equal(t, fmt.Sprintln(i), read(t, savedAt))
		assert.Zero(t, stat(t, savedAt).Mode()&0o111)
		assert.Regexp(t, `"out".*out of the folder`, r.Message)
		assert.Contains(t, r.Message, `"pipe"`)
	}
	assert.Equal(t, "mine", read(t, results+"/a.txt"))
	entries, err := os.ReadDir(results)
	require.NoError(t, err)
	assert.Len(t, entries, 3)
	assert.NoDirExists(t, a.State+"/files")

	r := run(t, client, bash("mkdir many; for i in $(seq 1500); do echo $i >many/$i; done"))
	assert.Contains(t, r.Message, "They are saved on the user's machine, in "+results)
	entries, err = os.ReadDir(results + "/many")
	require.NoError(t, err)
	assert.Len(t, entries, 1500)
}

func TestFiguresGoToTheOutputFolder(t *testing.T) {
	a := newAccount(t)
	a.NeedPython(t, "matplotlib")
	a.Write(t, a.Home+"/results/figure-1.png", "mine")
	a.Configure(t, `output_folder = "~/results"`)
	var r struct{ Outputs []savedFile }
	require.NoError(t, a.MCP(t).Call(t.Context(), "run_code", rig.Python("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()").Within(300), &r))
	require.Equal(t, []savedFile{{SavedAt: a.Home + "/results/figure-1 (1).png"}}, r.Outputs)
	assert.True(t, strings.HasPrefix(read(t, r.Outputs[0].SavedAt), "\x89PNG"))
}

func TestALargeFileSaysHowToSetAnOutputFolder(t *testing.T) {
	a := newAccount(t)
	client := a.MCP(t)
	for _, session := range []string{"", "s"} {
		request := bash("head -c 33M /dev/zero >big; echo a >small")
		request["session"] = session
		r := run(t, client, request)
		assert.Regexp(t, `(?s)"big".*--output-folder`, r.Message)
		require.Len(t, r.Files, 1)
		assert.Equal(t, "a\n", read(t, r.Files[0].SavedAt))
	}
	assert.Empty(t, run(t, client, bash("echo a >small")).Message)
	assert.NotContains(t, run(t, client, bash("mkfifo pipe")).Message, "--output-folder")

	// The running server follows the setting.
	a.Configure(t, `output_folder = "~/results"`)
	run(t, client, bash("head -c 33M /dev/zero >big"))
	assert.EqualValues(t, 33<<20, stat(t, a.Home+"/results/big").Size())
}

func TestUnsafeOutputFoldersAreRefused(t *testing.T) {
	a := newAccount(t)
	a.Configure(t, "# mine\n")
	require.NoError(t, os.Symlink(a.State, a.Work+"/link"))
	unsafe := []string{a.Home, a.Dir, a.State, a.State + "/policies", a.Work + "/link/plugins", a.Write(t, a.Work+"/file", "")}
	for _, folder := range append(unsafe, "") {
		out := a.CLI(t, "install", "claude-desktop", "--output-folder", folder)
		assert.Equal(t, 125, out.ExitCode, folder)
		assert.Contains(t, out.Stderr, "as the output folder", folder)
	}
	assert.Equal(t, "# mine\n", read(t, a.State+"/config.toml"))
	for _, folder := range []string{"first", "second"} {
		succeeds(t, a, "install", "claude-desktop", "--output-folder", folder)
	}
	assert.Equal(t, fmt.Sprintf("output_folder = %q\n# mine\n", a.Work+"/second"), read(t, a.State+"/config.toml"))

	client := a.MCP(t)
	for _, folder := range unsafe {
		a.Configure(t, fmt.Sprintf("output_folder = %q", folder))
		_, err := client.Run(t.Context(), rig.Bash("echo a >a"))
		assert.ErrorContains(t, err, "set output_folder", folder)
	}
}

func TestFilesOfARunThatWasCutShortComeWithAWarning(t *testing.T) {
	a := newAccount(t)
	a.Configure(t, `output_folder = "~/results"`)
	client := a.MCP(t)
	for ending, warned := range map[string]bool{"head -c 9M /dev/zero >>clean.csv": true, "kill -9 $$": true, "sleep 600": true, "true": false} {
		request := rig.Bash("echo half >clean.csv; " + ending)
		if request.Disk = "8MiB"; ending == "sleep 600" {
			request.Timeout = 2
		}
		var r result
		require.NoError(t, client.Call(t.Context(), "run_code", request, &r))
		require.Len(t, r.Files, 1, ending)
		assert.Equal(t, warned, strings.Contains(r.Message, "may be incomplete"), "%s: %s", ending, r.Message)
	}
}
