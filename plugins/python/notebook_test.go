package main

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

func TestFindingsInNotebookSyntax(t *testing.T) {
	for code, want := range map[string]string{
		"%matplotlib inline\n%load_ext autoreload\n%autoreload 2\n%config A.b = {'c': 1}\n%pwd\nlen?": "",
		"if 1:\n    !ls \\\n  -l\n    eval(x)":                                                        "2:5 process !ls; 4:5 eval eval",
		"a, b = !ls\n%ls\n!!id":                                                                       "1:8 process !ls; 2:1 process !ls; 3:1 process !id",
		"!echo {eval(x):>3} $exec '$compile' {{eval}}":                                                "1:1 process !echo; 1:8 eval eval; 1:21 eval exec",
		"%time eval(x)  # )\n%time y = exec(\n x)\ncompile":                                           "1:7 eval eval; 2:11 eval exec; 4:1 eval compile",
		"%timeit -n 1 -r1 for a in eval(x): exec(a)":                                                  "1:27 eval eval; 1:36 eval exec",
		"import subprocess as s\n%timeit r = s.run([])":                                               "2:13 process subprocess.run",
		"%%timeit -n1 a = eval(x)\nexec(a)":                                                           "1:18 eval eval; 2:1 eval exec",
		"%%capture c\n%%time\nif a:\n\teval(x)\nexec(x)":                                              "4:2 eval eval; 5:1 eval exec",
		"%%bash\neval(x)":                              "1:1 process %%bash",
		"%%writefile /etc/a\neval(x)":                  "1:1 filesystem /etc/a",
		"%cd {eval(x)}\n%cd /etc\n%env A=1\n%run a.py": "1:6 eval eval; 2:1 filesystem /etc; 3:1 os %env; 4:1 script ./a.py",
		"%run -i 'b/a.py' {eval}\n%run a.txt\n%run -m a.py\n%run {a}.py\n%run ~/a.py": "1:1 script ./b/a.py; 1:19 eval eval; 2:1 eval %run; 3:1 eval %run; 4:1 eval %run; 5:1 eval %run",
		"%pip install a && ls":                            "1:1 process !pip",
		"%time 1\n__magic__.shell('ls')\nimport _sandbox": "2:1 eval __magic__.shell; 3:8 eval _sandbox",
	} {
		facts := sdktest.Inspect(t, plugin{}, "python", code)
		assert.Equal(t, want, sdktest.Summary(facts), code)
		assert.ElementsMatch(t, sdktest.FindingsByLine(facts), sdktest.FindingsByLine(inspectWithToolchain(t, code)), code)
	}
}

func TestInstallsAreRequestsForPackages(t *testing.T) {
	for code, want := range map[string]string{
		"%pip install b a":  "a b",
		"pip install -qU a": "a",
		"!pip3 -q install --upgrade pip a>=2 'b[c]<3' # d":              "a>=2 b[c]<3",
		"!{sys.executable} -m pip install a \\\n  b > /dev/null 2>&1":   "a b",
		"!python -m pip install a 2>&1 | tail -n 1 && uv pip install b": "a b",
		"try: import a\nexcept ImportError:\n    %pip install a":        "a",
		"%conda install -y -c conda-forge a=1.2":                        "a==1.2.*",
		"%%capture\n! pip install a --progress-bar off":                 "a",
	} {
		facts := sdktest.Inspect(t, plugin{}, "python", code)
		assert.Equal(t, want, strings.Join(facts.GetPackages(), " "), code)
		assert.Empty(t, sdktest.Summary(facts), code)
	}
	for code, want := range map[string]string{
		"%%bash\ncd a; pip install b\ncat <<E\npip install c\nE": "b",
		"!pip install a | sh": "a",
		"!echo pip install a": "",
	} {
		facts := sdktest.Inspect(t, plugin{}, "python", code)
		assert.Equal(t, want, strings.Join(facts.GetPackages(), " "), code)
		assert.Contains(t, sdktest.Summary(facts), " process ", code)
	}
}

func TestRefusedMagicsAreNamedAndNothingRuns(t *testing.T) {
	for line, named := range map[string]string{
		"%memit f()": "%memit", "%%sql\nselect '": "%%sql", "%load_ext rpy2": "rpy2", "if 1: pass\n  %%time": "%%time", "%time while 1: pass": "%time",
		"%pip install a -r r.txt": "-r", "!pip install a --index-url http://127.0.0.1/": "--index-url", "!pip install -ihttp://127.0.0.1/ a": "-ihttp",
		"!pip install -e .": "-e", "!pip install {name}": "{name}", "%conda install -c other a": "--channel=other",
		"!echo " + strings.Repeat("{a}", maxFields+1): "fields", strings.Repeat("%%time\n", maxCellMagics+1): "cell magics",
		strings.Repeat("!a\n", maxMagics+9): "shell escapes",
	} {
		code := "%pip install b\n" + line
		facts := sdktest.Inspect(t, plugin{}, "python", code)
		plan, err := plugin{}.Plan(t.Context(), &sdk.PlanRequest{Source: &sdk.File{Path: "main.py", Content: []byte(code)}})
		require.NoError(t, err)
		require.Len(t, plan.GetErrors(), 1, line)
		assert.Contains(t, plan.GetErrors()[0].GetMessage(), named)
		assert.Greater(t, plan.GetErrors()[0].GetLine(), uint32(1), line)
		assert.Empty(t, plan.GetFiles())
		assert.Equal(t, plan.GetErrors()[0].String(), facts.GetSyntaxErrors()[0].String())
		assert.Empty(t, facts.GetPackages(), line)
	}
}

func TestOnlyTheMainSourceIsTranslated(t *testing.T) {
	facts, err := plugin{}.Inspect(t.Context(), &sdk.InspectRequest{Source: &sdk.File{Content: []byte("%pip install a\n")}, Sibling: true})
	require.NoError(t, err)
	assert.NotEmpty(t, facts.GetSyntaxErrors())
	assert.Empty(t, facts.GetPackages())
	assert.NotEmpty(t, sdktest.Inspect(t, plugin{}, "python", "# coding: utf-7\n%time 1").GetUninspected())
}

func TestTheStandardLibraryIsNotRewritten(t *testing.T) {
	folder, err := exec.Command("python3", "-I", "-c", "import os; print(end=os.path.dirname(os.__file__))").Output()
	require.NoError(t, err)
	files := 0
	require.NoError(t, filepath.WalkDir(string(folder), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "-packages") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".py") {
			return err
		}
		source, err := os.ReadFile(path)
		files++
		assert.False(t, translate(source).changed(), path)
		return err
	}))
	assert.Greater(t, files, 300)
}

// Each piece is valid Python that looks like notebook syntax.
var lookalikes = []string{
	"a = (1\n%time)", "a = [b\n!= c]", "a = b \\\n%pwd", "a = b \\\n!= c", "'''\n!ls\n%%bash\n'''", "a = '\\\n!ls'", "# !ls '''", "a = 1  # why?", `f"{a=!r}"`,
	"a = \"\"\"\\\"\"\"\n%cd x\n\"\"\"", "a %= b", "a ==b %c", "r'\\''", "f'''{a\n%b}\n!ls {{'''", "{1: (2  # )\n%a)}", "pip = install", "'x = !ls'", "'a?'",
}

func TestOnlyMagicsAreRewrittenAndLinesKeepTheirNumbers(t *testing.T) {
	magics := []string{"!echo it's (", "a = !ls \\\n \"", "%time f(1,\n2) # '", "%timeit a = 1", "%cd {a}", "a.b??", "%pip install a \\\n b", "%%time", "%%capture", "%%timeit"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var valid, mixed string
		for range maxCellMagics {
			piece := lookalikes[random.IntN(len(lookalikes))] + "\n"
			valid, mixed = valid+piece, mixed+magics[random.IntN(len(magics))]+"\n"+piece
		}
		require.False(t, translate([]byte(valid)).changed(), valid)
		mixed += "eval"
		text, line := string(translate([]byte(mixed)).text), strings.Count(mixed, "\n")
		require.Contains(t, strings.Split(text, "\n")[line], "eval", text)
		facts := sdktest.Inspect(t, plugin{}, "python", mixed)
		require.Empty(t, facts.GetSyntaxErrors(), text)
		require.EqualValues(t, line+1, facts.GetFindings()[len(facts.GetFindings())-1].GetLine(), mixed)
	}
}

func FuzzTranslate(f *testing.F) {
	for _, seed := range append(lookalikes, "!a {b!r:c} $d {{e}} \\", "%time for a in b: c", "%%timeit -n1 a\nb", "%%time\na", "a = %pip install b>c", "?a", "%%capture a", "%%bash") {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		translated := translate(source)
		for offset := range len(translated.text) {
			if origin, copied := translated.origin(offset); copied {
				require.Equal(t, source[origin], translated.text[offset])
			}
		}
	})
}
