package compiled

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// cMain has its statements on line 2.
func cMain(header, body string, options ...string) rig.Request {
	return rig.Request{Language: "c", Code: "#include <" + header + ">\nint main(void) { " + body + " }\n", CompilerOptions: options}
}

func cppMain(header, body string, options ...string) rig.Request {
	return called("cpp", cMain(header, body, options...))
}

// everyBackend has each backend and each kind of user once.
func everyBackend() []rig.Target {
	return append(onHost(), rig.Target{Backend: "docker", User: rig.Ordinary(), Frontend: rig.CLI})
}

func TestCAndCPP(t *testing.T) {
	rig.Each(t, everyBackend(), func(t *testing.T, s *rig.Sandbox) {
		s.NeedPrograms(t, "gcc", "g++")
		s.RunCases(t, []rig.Case{
			{
				Name: "the maths library, siblings and the exit code", Status: "error", Stdout: "3 7\n", Check: ends(7, "^$"),
				Request: rig.Request{Language: "c", Stdin: "27", Code: `#include <math.h>
					#include <stdio.h>
					#include "lib/n.h"
					int main(void) { double x; if (scanf("%lf", &x) == 1) printf("%g %d\n", cbrt(x), n()); return n(); }`}.
					With(rig.File{Path: "lib/n.h", Content: "\uFEFFint n(void);\r\n"}, rig.File{Path: "lib/n.c", Content: "int n(void) { return 7; }"}),
			},
			{Name: "C++", Request: called("c++", cppMain("iostream", "std::cout << __cplusplus;")), Stdout: "202002", Check: ends(0, "^$")},
			{Name: "compile error", Request: cMain("stdio.h", "int a = ;"), Status: "compile_error", Check: ends(1, `main.c:2:\d+: error: expected`), NativeOnly: true},
			{Name: "a crash", Request: cMain("stdlib.h", "*(volatile int *)8 = 1;"), Status: "error", Message: "SIGSEGV|[Ss]egmentation", NativeOnly: true},
		})
	})
}

func TestCompilerOptions(t *testing.T) {
	rig.Each(t, rig.NativeTargets()[:1], func(t *testing.T, s *rig.Sandbox) {
		s.NeedPrograms(t, "gcc")
		// The same source must not get the binary that other options made.
		const body = `printf("%d %ld", N, __STDC_VERSION__);`
		assert.Equal(t, "1 201710", s.Stdout(t, cMain("stdio.h", body, "-DN=1")))
		assert.Equal(t, "2 199901", s.Stdout(t, cMain("stdio.h", body, "-DN=2", "-std=c99", "-lm")))
		for language, want := range map[string]string{"c": `"-DN=system" is not allowed for c`, "bash": "bash takes no compiler options"} {
			out := s.CLI(t, "run", "-l", language, "--compiler-option", "-DN=system", "-c", "a")
			assert.NotZero(t, out.ExitCode)
			assert.Contains(t, out.Stderr, want)
		}
	})
}

const contestCPP = `#include <bits/stdc++.h>
using namespace std;
#define int long long
#define rep(i, n) for (int i = 0, i##_end = (n); i < i##_end; i++)
signed main() {
  int n; cin >> n;
  vector<int> a(n);
  rep(i, n) cin >> a[i];
  ranges::sort(a);
  cout << a.back() << '\n';
}`

func TestAContestProgramRunsInRestrictiveModeWithAPrecompiledHeader(t *testing.T) {
	rig.Each(t, rig.NativeTargets()[1:2], func(t *testing.T, s *rig.Sandbox) {
		s.NeedPrograms(t, "g++")
		s.Configure(t, "mode = 'restrictive'")
		s.RunCases(t, []rig.Case{
			{Name: "contest", Request: rig.Request{Language: "cpp", Code: contestCPP, Stdin: "3 1 9 4"}, Stdout: "9\n"},
			{Name: "pasting", Request: rig.Request{Language: "cpp", Code: "#define S sys##tem\nint main() { S(0); }"}, Status: "denied", Message: `Line 1: "##"`},
			{
				Name: "a header's process", Status: "denied", Message: `Line 1 of "a.h": "popen"`,
				Request: cppMain("cstdio", "").With(rig.File{Path: "a.h", Content: "#define RUN popen"}),
			},
		})
		headers, err := filepath.Glob(s.State + layersDir + "/*/bits/stdc++.h.gch")
		require.NoError(t, err)
		assert.Len(t, headers, 1)
		// With this warning, gcc says when it finds the precompiled header and can't use it.
		assert.Empty(t, s.Run(t, cppMain("bits/stdc++.h", "", "-Winvalid-pch")).Stderr)
		unoptimized := s.Run(t, cppMain("bits/stdc++.h", "", "-Winvalid-pch", "-O0"))
		rig.RequireStatus(t, "ok", unoptimized)
		assert.Contains(t, unoptimized.Stderr, "stdc++.h.gch: not used")
	})
}

func TestCompiledLanguagesShareASession(t *testing.T) {
	rig.Each(t, rig.NativeTargets()[:1], func(t *testing.T, s *rig.Sandbox) {
		useJava(t, s)
		s.NeedPrograms(t, "gcc", "g++")
		run := func(request rig.Request) string {
			out := s.CLI(t, "run", "--session", "s", "-l", request.Language, "-c", request.Code)
			require.Zero(t, out.ExitCode, out.Stderr)
			return out.Stdout
		}
		run(cMain("stdio.h", `fputs("c ", fopen("log", "w"));`))
		stamped := cppMain("cstdio", `fputs("cpp ", fopen("log", "a")); puts(__TIME__);`)
		compiledAt := run(stamped)
		run(javaMain(`try (var log = new java.io.FileWriter("log", true)) { log.write("java "); }`))
		assert.Equal(t, compiledAt, run(stamped), "the build is cached")
		assert.Equal(t, "c cpp java cpp ", run(rig.Bash(`cat log; echo 'class A {}' >/tmp/A.java; javac /tmp/A.java`)))
	})
}
