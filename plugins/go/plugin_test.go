package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

func TestMain(m *testing.M) {
	newPlugin() // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

// withMain has its imports on line 2 and its statements on line 4.
func withMain(imports, body string) string {
	return "package main\nimport (" + imports + ")\nfunc main() {\n" + body + "\n}\n"
}

func TestInspect(t *testing.T) {
	for code, want := range map[string]string{
		withMain(`"os"`, `_ = os.Args`):                                                                    "2:9 os os",
		withMain(`x "os/exec"`, `_ = "é"; x.Command("ls")`):                                                "4:10 process os/exec.Command",
		withMain(`. "os"`, `f := StartProcess; Open("/a")`):                                                "2:11 os os; 4:6 process os.StartProcess; 4:25 filesystem /a",
		withMain(`"syscall"`, `syscall.Exec(); syscall.Kill(1, syscall.SIGINT)`):                           "4:1 process syscall.Exec; 4:17 native syscall.Kill",
		withMain(`"C"; "unsafe"; "plugin"`, `var p unsafe.Pointer; plugin.Open("a")`):                      "2:9 native C; 4:7 native unsafe.Pointer; 4:23 native plugin.Open",
		withMain(`_ "unsafe"`, "") + "//go:linkname f runtime.f\nfunc f()":                                 "6:1 native go:linkname",
		withMain(`"net"; "net/http"`, `net.Dial("tcp", a); _ = &http.Client{}`):                            "4:1 network net.Dial; 4:26 network net/http.Client",
		withMain(`_ "embed"`, "") + "//go:embed a \"../b c\"\nvar s string":                                "6:14 filesystem ../b c",
		withMain(`u "io/ioutil"`, `r := u.ReadFile; r(d + "/a")`) + `const d = "/etc"`:                     "4:20 filesystem /etc/a",
		withMain(`f "path/filepath"; "fmt"`, `f.Glob(f.Join("..", x)); f.Walk(fmt.Sprintf("/var/%d", 1))`): "4:8 filesystem ../; 4:33 filesystem /var/",
		withMain(`"os/exec"`, "//line other.go:90\nexec.Command()"):                                        "5:1 process os/exec.Command",
		withMain(`"os/exec"`, "exec.Command()\nif {"):                                                      "5:4 syntax; 4:1 process os/exec.Command",
		"fmt.Println(1)": "1:1 syntax",
		"\xff":           "1:1 syntax",

		withMain(`"fmt"`, "fmt.Println(`import \"os\"`, \"/etc\", `\n//go:linkname a b`) // exec.Command()"): "",
		withMain(`"os/exec"`, `var e *exec.ExitError; exec := T{}; exec.Command()`):                          "",
		withMain(`"net"; "net/http"; "net/url"`, `net.ParseIP(a); url.Parse(a); _ = http.StatusOK`):          "",
		withMain(`"os/signal"; "syscall"; "unsafe"`, `signal.Ignore(syscall.SIGTERM); unsafe.Sizeof(a)`):     "",
		withMain(`"example.com/exec"; "io/ioutil"`, `exec.Command(); ioutil.ReadFile("/tmp/a")`):             "",
		withMain(`"io/ioutil"`, `ioutil.ReadFile(a)`) + "var a = b + b\nvar b = a + a":                       "",
	} {
		assert.Equal(t, want, sdktest.Summary(sdktest.Inspect(t, newPlugin(), "go", code)), "%.200s", code)
	}
}

func TestLargeSource(t *testing.T) {
	// A megabyte goes round the guard, whose time a busy machine would use up.
	for calls, p := range map[int]sdk.Plugin{5000: newPlugin(), 110_000: plugin{}} {
		code := withMain(`"net"`, strings.Repeat("f(a + b);", calls)+"\nnet.Dial()")
		assert.Equal(t, "5:1 network net.Dial", sdktest.Summary(sdktest.Inspect(t, p, "go", code)), calls)
	}
}

func TestDeepNestingIsASyntaxError(t *testing.T) {
	for _, opening := range []string{"(", "{", "func(){", "a+"} {
		code := withMain("", strings.Repeat(opening, 1<<20/len(opening)))
		assert.NotEmpty(t, sdktest.Inspect(t, newPlugin(), "go", code).GetSyntaxErrors(), opening)
	}
}

func TestImportsHaveTheirPathAndItsTop(t *testing.T) {
	facts := sdktest.Inspect(t, plugin{}, "go", withMain(`"net/http"; "example.com/a"`, ""))
	assert.Equal(t, []string{"example.com/a", "net", "net/http"}, facts.GetImports())
}

func plan(t *testing.T, code string, siblings ...string) *sdk.RunPlan {
	t.Helper()
	req := &sdk.PlanRequest{Language: "go", Source: &sdk.File{Path: "_call.go", Content: []byte(code)}}
	for i := 0; i < len(siblings); i += 2 {
		req.Siblings = append(req.Siblings, &sdk.File{Path: siblings[i], Content: []byte(siblings[i+1])})
	}
	planned, err := plugin{}.Plan(t.Context(), req)
	require.NoError(t, err)
	return planned
}

func TestPlanTakesTheFilesThatTheGoCommandWould(t *testing.T) {
	planned := plan(t, withMain(`"example.com/m/a"`, ""),
		"more.go", "package main", "more_test.go", "package main", "more_windows.go", "package main",
		"generate.go", "//go:build ignore\n\npackage main", "unused/u.go", "package unused",
		"a/a.go", "package a\nimport (\"m/a/b\"; _ \"embed\")\n//go:embed x *.txt\nvar s string", "a/b/b.go", "package b")
	var units []unit
	require.NoError(t, json.Unmarshal(planned.GetFiles()[1].GetContent(), &units))
	assert.Equal(t, []unit{
		{Path: "m/a/b", Dir: "a/b", Files: []string{"a/b/b.go"}},
		{Path: "example.com/m/a", Dir: "a", Files: []string{"a/a.go"}, Embeds: []string{"x", "*.txt"}},
		{Path: "main", Dir: ".", Files: []string{"_call.go", "more.go"}},
	}, units)
}

func TestPlanExplains(t *testing.T) {
	for code, want := range map[string]string{
		"package lib":                   ":1 only a main package",
		withMain(`"C"`, ""):             ":2 cgo is off",
		withMain(`"example.com/x"`, ""): `:2 could not import "example.com/x"`,
		withMain(`"example.com/a"`, ""): `a/a.go:1 importing "example.com/a" makes a cycle`,
	} {
		problems := plan(t, code, "a/a.go", `package a; import "example.com/a"`).GetErrors()
		require.Len(t, problems, 1, code)
		assert.Contains(t, fmt.Sprintf("%s:%d %s", problems[0].GetFile(), problems[0].GetLine(), problems[0].GetMessage()), want)
	}
}

func TestImportsOnlyChooseBetweenTwoSeeds(t *testing.T) {
	seed := func(imports string) []string { return plan(t, withMain(imports, "")).GetSeed().GetStep().GetCommand() }
	common, full := seed(""), seed(`"net/http"`)
	assert.NotContains(t, common, "std")
	assert.Contains(t, full, "std")
	assert.Equal(t, common, seed(`"fmt"; "-toolexec=x"; "mistyped"`))
	assert.Equal(t, full, seed(`"fmt"; "crypto/mistyped"`))
}

func TestTheListsMatchTheStandardLibrary(t *testing.T) {
	out, err := exec.Command("go", "list", "std").Output()
	require.NoError(t, err)
	library := strings.Fields(string(out))
	assert.Subset(t, library, strings.Fields(commonPackages))
	for _, path := range library {
		assert.Equal(t, !strings.HasPrefix(path, "internal/") && !strings.HasPrefix(path, "vendor/"), inLibrary(path), path)
	}
}
