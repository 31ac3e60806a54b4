package compiled

import (
	"fmt"
	"testing"

	"sandbox/e2e/rig"
)

func TestMainHasALargeStackWhateverTheHostsLimit(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: rig.CLI})
	s.NeedPrograms(t, "gcc", "g++")
	s.Wrapper = []string{"prlimit", fmt.Sprint("--stack=", 8<<20)}
	recurse := func(language string, kilobytes int, options ...string) rig.Request {
		const code = "static int f(int n) { volatile char a[1000] = {0}; return n ? f(n - 1) + a[0] : 0; }\nint mmap; int main(void) { return f(%d); }\n"
		return rig.Request{Language: language, Code: fmt.Sprintf(code, kilobytes), CompilerOptions: options}
	}
	s.RunCases(t, []rig.Case{
		{Name: "C", Request: recurse("c", 100_000, "-std=gnu89", "-pedantic-errors", "-Wmissing-prototypes", "-Werror", "-static")},
		{Name: "C++", Request: recurse("cpp", 100_000, "-Wall", "-Wold-style-cast", "-Werror")},
		{Name: "a smaller one", Request: recurse("c", 4000, "-DSANDBOX_STACK_KB=2048"), Status: "error", Message: "signal"},
		{
			Name: "other threads", Stdout: "8",
			Request: cMain("pthread.h", `int printf(const char *, ...); pthread_attr_t a; size_t n; pthread_attr_init(&a); pthread_attr_getstacksize(&a, &n); printf("%zu", n >> 20);`),
		},
		{Name: "a nested function", Request: cMain("stdlib.h", "int n = 1; int g(void) { return --n; } int (*volatile p)(void) = g; return p();")},
	})
	s.Configure(t, "[limits]\nmemory = '16MiB'")
	s.RunCases(t, []rig.Case{
		{Name: "little memory", Request: recurse("c", 1000)},
		{Name: "the stack counts as memory", Request: recurse("c", 200_000), Status: "out_of_memory"},
	})
}
