package notebook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

const (
	timed    = `CPU times: user .*\nWall time: .*s\n`
	repeated = `.*s ± .*s per loop \(mean ± std. dev. of `
)

var script = rig.File{Path: "script.py", Content: "import sys\nmade = __name__, sys.argv[1:]"}

func TestNotebookSyntaxRuns(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for code, stdout := range map[string]string{
				"%matplotlib inline\n%config InlineBackend.figure_format = 'retina'\n%load_ext autoreload\nprint(1)": `1\n`,
				"\uFEFF!echo a \\\r\n  b\r\nprint(7 \\\r\n%len('ab'))\r\n":                                           `a b\n1\n`,

				"%%time\nx = 2\nprint(x)":                                            `2\n` + timed,
				"%time x = 3\ny = %time x + 1\nprint(y)":                             timed + timed + `4\n`,
				"n = []\n%timeit -n 2 -r 3 n.append(1)\nprint(len(n))":               repeated + `3 runs, 2 loops each\)\n6\n`,
				"%%timeit -n1 -r2 word = 'a'\nif word:\n\tprint(word)":               `a\na\n` + repeated + `2 runs, 1 loop each\)\n`,
				"%timeit -r1 -n2 for i in 'ab': print(end=i)":                        `abab` + repeated + `1 run, 2 loops each\)\n`,
				"def slow(): pass\n%prun slow()":                                     `(?s).*function calls.*\(slow\).*`,
				"%%capture c\nprint('''a\n b''')\n!echo c":                           ``,
				"print(1)\n!echo 2; false\nprint(_exit_code)":                        `1\n2\n1\n`,
				"for n in 1, 2:\n    !echo {n * 2} $n '$n' | awk '{print $1 $2 $3}'": `21\$n\n42\$n\n`,
				"names = !ls *.py\nprint('script.py' in names)":                      `True\n`,
				"%env A=b\n!echo $A\n!python -c 'print(1)'":                          `env: A=b\nb\n1\n`,
				"%%bash\nfor i in {1..2}; do\n  echo \"$i\\\\\"\ndone":               `1\\\n2\\\n`,
				"%%writefile a/b.txt\n!not run":                                      `Writing a/b.txt\n`,
				"!mkdir -p d\n%cd d\n!pwd\n%cd -q ..":                                `/sandbox/work/d\n/sandbox/work/d\n`,
				"%run script.py a 'b c'\nprint(made)":                                `\('__main__', \['a', 'b c'\]\)\n`,
				"def f(a):\n    'Adds.'\nf?":                                         `Signature: f\(a\)\n(?s).*Adds.\n`,
			} {
				assert.Regexp(t, "^(?:"+stdout+")$", s.ok(t, session, rig.Python(code).With(script)).Stdout, code)
			}
			assert.Equal(t, "42", s.ok(t, session, rig.Python("%%time\nx = 6\nx * 7  # the answer")).value())
			assert.Equal(t, "<b>a</b>", s.ok(t, session, rig.Python("%%html\n<b>a</b>")).form("text/html").Data)
		})
	})
}

func TestWhatAMagicDoesLastsInASession(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		for _, code := range []string{
			"%mkdir d\n%cd d\n%env A=b\n%autoreload 2", "%%capture c\nprint('''a\n b''')\n!echo c",
			"%%writefile m.py\ndef f(): return 1", "from m import f", "%%writefile m.py\ndef f(): return 22",
		} {
			s.ok(t, "s", rig.Python(code))
		}
		r := s.ok(t, "s", rig.Python("import os\nos.getcwd(), os.environ['A'], c.stdout, f()"))
		assert.Equal(t, `('/sandbox/work/d', 'b', 'a\n b\nc\n', 22)`, r.value())
	})
}

func TestAFailedCellLeavesNoProfilerOn(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		assert.Contains(t, s.try(t, "s", rig.Python("%%prun\n1 / 0")).Stderr, "ZeroDivisionError")
		assert.Regexp(t, `^None\n(?s).*function calls`, s.ok(t, "s", rig.Python("import sys\nprint(sys.getprofile())\n%prun 1")).Stdout)
	})
}

func TestMagicsRunOnEveryTarget(t *testing.T) {
	const pool = `!echo once
import multiprocessing
def double(n): return 2 * n
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(double, [1, 2]))`
	rig.RunCases(t, "", []rig.Case{
		{Name: "escape", Request: rig.Python("n = 2\n!echo {n * 3}"), Stdout: "6\n"},
		{Name: "pool", Request: rig.Python(pool), Stdout: "once\n[2, 4]\n", Except: rig.TemporaryFolders},
	})
}

func TestErrorsAmongMagicsKeepTheirLines(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for code, stderr := range map[string]string{
				"%%time\n!true \\\n a\n%matplotlib inline\n1 / 0": `line 5\b(?s).*ZeroDivisionError`,
				"%%capture\n\n%timeit 1 / 0":                      `line 3\b(?s).*ZeroDivisionError`,
				"!true\n\nx = = 1":                                `line 3\b(?s).*SyntaxError`,
				"%%bash\n\nmistyped":                              `line 3: mistyped: command not found`,
			} {
				r := s.try(t, session, rig.Python(code))
				assert.Equal(t, "error", r.Status, code)
				assert.Regexp(t, stderr, r.Stderr, code)
			}
			r := s.try(t, session, rig.Python("print('ran')\n%memit f()"))
			assert.Equal(t, "compile_error", r.Status)
			assert.Regexp(t, `2\b.*%memit is not one of the IPython magics`, r.Stderr)
			assert.Empty(t, r.Stdout)
		})
	})
}

func TestValidPythonIsNeverRewritten(t *testing.T) {
	const code = "a = '''\n!ls\n%pip install b\n'''\ntime = 4\nprint(7\n%time, 1\n!= 2, '__magic__' in dir(__builtins__))\n"
	eachBackend(t, func(t *testing.T, s server) {
		r := s.ok(t, "", rig.Python(code+"print(end=open(__file__).read())"))
		assert.Equal(t, "3 True False\n"+code+"print(end=open(__file__).read())", r.Stdout)
		assert.Equal(t, "3 True False\n\n!ls\n%pip install b\n", s.ok(t, "s", rig.Python(code+"print(end=a)")).Stdout)
	})
}

func TestPolicyDecidesOnNotebookSyntax(t *testing.T) {
	files := []rig.File{script, {Path: "script.txt", Content: "1"}}
	eachBackend(t, func(t *testing.T, s server) {
		for i, mode := range []string{"permissive", "restrictive", "code_only"} {
			s.Configure(t, "mode = '"+mode+"'\npolicy.deny_imports = ['pickle']")
			for _, test := range []struct{ code, verdicts, reason string }{
				{"%matplotlib inline\n%time x = 1\n%run script.py", "allow allow allow", ""},
				{"x = 1\n!ls", "allow deny deny", `Line 2: "!ls" starts another program`},
				{"%%bash\nls", "allow deny deny", `Line 1: "%%bash" starts another program`},
				{"import subprocess\n%timeit subprocess.run('ls')", "allow deny deny", `Line 2: "subprocess.run"`},
				{"%cd {eval('1')}", "allow deny deny", `Line 1: "eval"`},
				{"%run other.py", "allow deny deny", `"./other.py" runs a script that sandbox can't inspect`},
				{"%run script.txt", "allow deny deny", `"%run" runs a script that sandbox can't inspect`},
				{"%%time\n\nimport pickle", "deny deny deny", `Line 3: Importing "pickle"`},
				{"!pip install -q a", "allow ask deny", `Installing "a"`},
				{"%pip install a; ls", "allow deny deny", `starts another program`},
			} {
				request, want := rig.Python(test.code).With(files...), strings.Fields(test.verdicts)[i]
				var answer struct{ Verdict string }
				assert.NoError(t, s.Client().(rig.MCP).Call(t.Context(), "check_code", request, &answer))
				assert.Equal(t, want, answer.Verdict, "%s: %s", mode, test.code)
				for _, session := range []string{"", "s"} {
					if want == "deny" {
						r := s.try(t, session, request)
						assert.Equal(t, "denied", r.Status, "%s: %s", mode, test.code)
						assert.Contains(t, r.Message, test.reason, mode)
					}
				}
			}
		}
		r := s.try(t, "", rig.Python("%run script.py").With(rig.File{Path: "script.py", Content: "\neval('1')"}))
		assert.Contains(t, r.Message, `Line 2 of "script.py": "eval"`)
	})
}
