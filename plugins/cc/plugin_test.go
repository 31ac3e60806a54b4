package main

import (
	"os"
	"regexp"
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

func findings(t *testing.T, language, code string) string {
	t.Helper()
	facts := sdktest.Inspect(t, newPlugin(), language, code)
	if facts.GetUninspected() != "" {
		return "uninspected"
	}
	assert.Empty(t, facts.GetSyntaxErrors())
	return strings.Join(sdktest.FindingsByLine(facts), "; ")
}

func TestFindings(t *testing.T) {
	for code, want := range map[string]string{
		"int main() {\nsystem(a); }":                                 "2 process system",
		"auto p = &std::system;":                                     "1 process system",
		"int f() { __builtin_execl(a); socket(1); syscall(2); }":     "1 process __builtin_execl; 1 network socket; 1 native syscall",
		"#include <unistd.h>\n#include <sys/./socket.h>":             "1 os unistd.h; 2 network sys/socket.h",
		"%:  include /**/ \"dlfcn.h\"\n#include <boost/asio/ip.hpp>": "1 native dlfcn.h; 2 network boost/asio/ip.hpp",
		"int f() asm(\"system\");\nvoid g() { __asm__(\"nop\"); }":   "1 native asm; 2 native __asm__",
		"static int f() __attribute__((weakref(\"a\")));":            "1 native weakref",
		"char a[] __attribute__((section(\".text\"))) = {1};":        "1 native section",
		"#pragma weak f = system\n_Pragma(\"weak g = popen\")":       "1 process system; 2 eval _Pragma",
		"int f() { return n-->system(a); }":                          "1 process system",

		`FILE *f = fopen("/etc" "/a", "r"); int g = rename(h(1, "/x"), "../b");`: "1 filesystem /etc/a; 1 filesystem ../b",
		"#define P \"\\x2fa\"\nstd::ifstream in(P);":                             "2 filesystem /a",
		"const char p[] = \"/a\";\nvoid f() { in.open(p); }":                     "2 filesystem /a",
		"#include \"/etc/a.h\"\n#embed \"../b\"":                                 "1 filesystem /etc/a.h; 2 filesystem ../b",
		"#include \"code.txt\"\n#include NAME":                                   "1 eval #include; 2 eval #include",
		"#include <x/../../../sandbox/work/a>":                                   "1 eval #include; 1 filesystem ../../sandbox/work/a",
	} {
		for _, language := range []string{c, cpp} {
			assert.Equal(t, want, findings(t, language, code), code)
		}
	}
}

func TestThePreprocessorHidesNothing(t *testing.T) {
	for code, want := range map[string]string{
		"#define RUN system":                                    "1 process system",
		"#if 0\n#else\nint a = fork();\n#endif":                 "3 process fork",
		"int a = sys\\\nte\\ \nm(b);":                           "1 process system",
		"int a = sys??/\ntem(b);":                               "1 process system",
		"// a\rint a = system(b);":                              "1 process system",
		"int a = \u00a0system(b);":                              "1 process system",
		"/* *\\\n/ int a = system(b); /* */":                    "2 process system",
		"#if 0\n' /*\n#endif\nint a = system(b); /* */":         "4 process system",
		"#if 0\na.\n#endif\nsystem(b);":                         "4 process system",
		"int a = 1'0 + system(b) + 1'0;":                        "1 process system",
		"#define I(a)\nI(1'0 /*') int a = system(b); // */":     "2 process system",
		"auto s = R\"(\")\"; int a = system(b); auto t = \"\";": "1 process system",
		"#define S sys ## tem":                                  "1 eval ##",
		"#define J(a, b) a %:%: b\nint a = J(sys, tem)(b);":     "1 eval ##",
		"#define M(a) a##m\n#define E(a) M(a##e)\nE(syst)(b);":  "1 eval ##",
		"#define M(a) x##a##tem\nM(y; sys)(b);":                 "1 eval ##",
		"#include \"more.h\"\n#define M(a) a##m":                "2 eval ##",
		"int a = __CONCAT(sys, tem)(b);":                        "1 eval __CONCAT",
		"#if 0\n#include </*>\n#endif":                          "uninspected",
		"auto s = \"a\"R\"(\";":                                 "uninspected",
	} {
		assert.Equal(t, want, findings(t, cpp, code), code)
	}
	// Strict C has no raw strings.
	const raw = "#define R\nchar *s = R\"(\"; int a = system(b); char *t = \")\";"
	assert.Equal(t, "2 process system", findings(t, c, raw))
	assert.Empty(t, findings(t, cpp, raw))
}

func TestOrdinaryCodeHasNoFindings(t *testing.T) {
	for _, code := range []string{
		`#include <bits/stdc++.h>
		#include <ext/pb_ds/assoc_container.hpp>
		#include <sys/resource.h>
		#pragma GCC optimize("O3")
		#ifdef LOCAL
		#include "algo/debug.h"
		#endif
		#define int long long
		#define rep(i, n) for (int i = 0, i##_end = (n); i < i##_end; i++)
		#define log(f, ...) fprintf(stderr, f, ##__VA_ARGS__)
		void connect(int a, int b); int link[9], clone, section(int);
		signed main() { rep(i, 1'000) cout << __gcd(i, 2) << __builtin_popcount(i); freopen("in.txt", "r", stdin); }`,
		"#define rep(i, n) for (int i = 0, _##i = (n), i##_ = 0; i < _##i; i++)\nint a, s, m;",
		"#define JOIN(a, b) a##b\nint JOIN(total, 1);",
		"// system(a)\n/* asm */ auto s = \"system(\\\"fork\"; auto r = R\"x(\nthe system )\" fork\n)x\";\n#error no system",
		"int f() { int system = 2, fork; fork = system; return fork; }",
		"#define int long long\nint socket[9];\nint f(int system) { for (auto &fork : a) g(fork); return socket[system]; }",
		"struct A { int f() { return system(); } int system(); int fork; };\nint A::system() { return a.fork + p->system(); }",
		"enum class Kind { system, user }; Kind k = Kind::system;",
	} {
		assert.Empty(t, findings(t, cpp, code), code)
	}
	assert.Empty(t, findings(t, c, "static int socket(int a) { return a; }\nint main() { return socket(0); }"))
}

func TestOnlyARealDeclarationHidesAName(t *testing.T) {
	for _, code := range []string{
		"void f() { int system = 0; }\nauto p = system;",
		"void f() { int system = 0;\nauto p = ::system; }",
		"void f() { int system = 0; {\nint system(const char *); } }",
		"struct A { int system(); void f() {\nint system(const char *); } };",
		"void system(int) {}\nint a = system(\"a\");",
		"F system;\nauto p = system;",
		"extern char system[];\nauto p = system;",
		"void f() { a * system(\"a\");\nauto p = system; }",
		"#define T\nvoid f() { T int system; auto p = system; }",
		"#define END }\nvoid f() { { int system = 0; END; auto p = system; } }",
		"#include \"a.h\"\nvoid f() { int system = 0; auto p = system; }",
		"struct S; namespace n { namespace S = std;\nauto p = S::system; }",
	} {
		assert.Contains(t, findings(t, cpp, code), "2 process system", code)
	}
	assert.Contains(t, findings(t, c, "#if 0\nint system(char *a) {}\n#endif\nint main() { system(a); }"), "4 process system")
}

func TestLargeOrBrokenSourceIsAFact(t *testing.T) {
	assert.Equal(t, "2 process popen", findings(t, cpp, "void f() {"+strings.Repeat("g(a::b);", 3000)+"\npopen(a); }"))
	assert.Equal(t, "1 eval ##", findings(t, cpp, "#define A(x) "+strings.Repeat("x##", 2000)+"x"))
	const code = "#include <a.h>\n#define A(x, ...) x##y ??/\n#\nstruct S { int fork(int system = 1'0) { fopen(u8R\"x(\xff)x\", '\\''); } }; /* */"
	for i := range len(code) {
		for _, part := range []string{code[:i], code[i:]} {
			assert.NotNil(t, sdktest.Inspect(t, plugin{}, c, part))
			_, err := plugin{}.Plan(t.Context(), &sdk.PlanRequest{Language: cpp, Source: &sdk.File{Content: []byte(part)}})
			require.NoError(t, err)
		}
	}
}

func TestImportsAreHeaders(t *testing.T) {
	facts := sdktest.Inspect(t, plugin{}, cpp, "#include <vector>\n#include <boost/any.hpp>\n#include \"math.h\"")
	assert.Equal(t, []string{"boost", "math", "vector"}, facts.GetImports())
}

func TestOptionsCannotBringCode(t *testing.T) {
	description, err := plugin{}.Describe(t.Context())
	require.NoError(t, err)
	for _, language := range description.GetLanguages() {
		allowed := regexp.MustCompile(`^(?:` + language.GetCompilerOptions().GetPattern() + `)$`)
		for option := range strings.FieldsSeq(strings.NewReplacer(",", "", " or", "").Replace(language.GetCompilerOptions().GetExample())) {
			assert.Regexp(t, allowed, option)
		}
		for option := range strings.FieldsSeq(`-DRUN=system -Dint=1 -include -I/etc @a -Wl,--defsym=f=system -Wp,-DA=b -Wa,a -fplugin=a
			-specs=a -B. -wrapper -o -xassembler -ldl -std=c89 -std=c++98 -ansi -finput-charset=IBM037 -fmodules-ts a.c`) {
			assert.NotRegexp(t, allowed, option)
		}
	}
}

func TestSiblingsAreCompiledUnlessIncluded(t *testing.T) {
	file := func(name, code string) *sdk.File { return &sdk.File{Path: name, Content: []byte(code)} }
	assert.Equal(t, []string{"main.cpp", "./-a.cc", "lib/b.cpp"}, units(&sdk.PlanRequest{
		Language: cpp, Source: file("main.cpp", `#include "part.cpp"`),
		Siblings: []*sdk.File{file("-a.cc", ""), file("part.cpp", ""), file("a.h", ""), file("lib/b.cpp", `#include "c.cpp"`), file("lib/c.cpp", "")},
	}))
}
