package compiled

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func onHost() []rig.Target {
	return append(rig.NativeTargets(), rig.Target{Backend: "landlock", User: rig.Ordinary(), Frontend: rig.CLI})
}

// ends checks the exit code and stderr, and that building left no file for the caller.
func ends(exitCode int, stderr string) func(*testing.T, rig.Result) {
	return func(t *testing.T, r rig.Result) {
		assert.Equal(t, exitCode, r.ExitCode)
		assert.Regexp(t, stderr, r.Stderr)
		assert.Empty(t, r.Files)
	}
}

func called(alias string, request rig.Request) rig.Request {
	request.Language = alias
	return request
}

const oneCPU = "[limits]\ncpus = 1"

// goCases hold under [oneCPU].
var goCases = []rig.Case{
	{Name: "hello", Request: called("golang", goHello), Stdout: "hello\n", Check: ends(0, "^$")},
	{Name: "exit code", Request: goMain(`"os"`, "os.Exit(7)"), Status: "error", Check: ends(7, "^$")},
	{Name: "panic", Request: goMain("", `panic("x")`), Status: "error", Check: ends(2, `^panic: x\n\n.*\nmain.main\(\)\n\tmain.go:2 \S+\n$`)},
	{Name: "compile error", Request: goMain("", "absent()"), Status: "compile_error", Check: ends(1, `^(\./)?main.go:2:1: undefined: absent\n$`)},
	{Name: "threads fit the CPU limit", Request: goMain(`"fmt"; "runtime"`, "fmt.Print(runtime.GOMAXPROCS(0))"), Stdout: "1"},
	{
		Name: "a module", Request: goMain(`"example.com/absent"`, ""), Status: "compile_error", NativeOnly: true,
		Message: `"example.com/absent" is not installed: use the standard library`,
	},
	{
		Name: "a missing file", Request: goMain(`"os"`, `_, err := os.Open("a.csv"); panic(err)`), Status: "error", NativeOnly: true,
		Message: `code 2. "a.csv" is not in the box`,
	},
	{
		Name: "a missing program", Request: goMain(`"os/exec"`, `panic(exec.Command("absent").Run())`), Status: "error", NativeOnly: true,
		Message: `code 2. The box has no program "absent"`,
	},
	{
		Name: "the library's internals", Request: goMain(`_ "internal/abi"`, ""), Status: "compile_error", NativeOnly: true,
		Check: ends(1, "could not import internal/abi"),
	},
	{
		Name: "siblings, packages and embedded files", Stdout: "1 text [data/a b.txt]\n", NativeOnly: true,
		Request: goMain(`"fmt"; "io/fs"; "example.com/m/words"`, `names, _ := fs.Glob(data, "*/*"); fmt.Println(one, words.Text, names)`).With(
			rig.File{Path: "-more.go", Content: "\uFEFFpackage main\r\nimport \"embed\"\r\nconst one = 1\r\n//go:embed data\r\nvar data embed.FS"},
			rig.File{Path: "words/words.go", Content: "package words\nimport _ \"embed\"\n//go:embed *.txt\nvar Text string"},
			rig.File{Path: "words/t.txt", Content: "text"}, rig.File{Path: "data/a b.txt"}, rig.File{Path: "data/.hidden"},
		),
	},
}

func TestGo(t *testing.T) {
	rig.Each(t, onHost(), func(t *testing.T, s *rig.Sandbox) {
		useGo(t, s)
		s.Configure(t, oneCPU)
		s.RunCases(t, goCases)
	})
}

func TestRust(t *testing.T) {
	rig.Each(t, onHost(), func(t *testing.T, s *rig.Sandbox) {
		useRust(t, s)
		s.RunCases(t, []rig.Case{
			{
				Name: "async fn, a sibling module and the exit code", Status: "error", Stdout: "7\n", Check: ends(7, "^$"),
				Request: rig.Request{Language: "rs", Code: `mod util; async fn f() {} fn main() { drop(f()); println!("{}", util::N); std::process::exit(util::N) }`}.
					With(rig.File{Path: "util.rs", Content: "pub const N: i32 = 7;"}),
			},
			{
				Name: "overflow panics", Request: rustMain(`print!("{}", std::env::args().count() - 2);`), Status: "error",
				Check: ends(101, `main.rs:2:14`),
			},
			{Name: "compile error", Request: rustMain("absent();"), Status: "compile_error", Check: ends(1, `(?s)^error\[E0425\].* --> main.rs:2:1`)},
			{
				Name: "a crate", Request: rustMain("use rand::Rng;"), Status: "compile_error", NativeOnly: true,
				Message: `"rand" is not installed: use the standard library`,
			},
			{Name: "a crate without use", Request: rustMain("rand::random::<u8>();"), Status: "compile_error", NativeOnly: true, Message: `"rand" is not installed`},
			{
				Name: "a missing use, and a hint's words in the source", Status: "compile_error", NativeOnly: true,
				Request: rustMain(`io::stdin().read("failed to spawn thread");`), Message: `stderr has the errors\.$`,
			},
			{
				Name: "a missing file", Request: rustMain(`std::fs::read("a.csv").unwrap();`), Status: "error", NativeOnly: true,
				Message: `code 101. A file or folder that it needs is not in the box`,
			},
		})
	})
}

func TestRestrictiveMode(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.NativeTargets()[1])
	useGo(t, s)
	s.Configure(t, "mode = 'restrictive'")
	s.RunCases(t, []rig.Case{
		{Name: "os", Request: goMain(`"os"`, "_ = os.Args"), Status: "denied", Message: `Line 1: "os"`},
		{Name: "input without os", Request: goMain(`"fmt"`, "var s string; fmt.Scan(&s); fmt.Print(s)").Reading("in"), Stdout: "in"},
		{
			Name: "a sibling's process", Status: "denied", Message: `Line 1 of "util.rs": "std::process::Command"`,
			Request: rustMain("").With(rig.File{Path: "util.rs", Content: "use std::process::Command;"}),
		},
	})
}
