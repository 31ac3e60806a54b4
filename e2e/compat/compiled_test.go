package compat

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompiledLanguagesHaveACompileStage(t *testing.T) {
	a := newAccount(t, "")
	a.Setenv("SANDBOX_JAVA", "javac")
	a.NeedPrograms(t, "gcc", "g++", "javac")
	s := serve(t, a)
	const (
		greet  = "#include <stdio.h>\n#warning a note\nint main(void) { char who[9]; scanf(\"%8s\", who); printf(\"hi %s\\n\", who); }"
		deep   = "int f(int n) { volatile char a[1000] = {0}; return n ? f(n - 1) + a[0] : 0; }\nint main(void) { return f(30000); }"
		broken = "int main(void) { return missing; }"
	)
	source := func(id int, code string) object { return object{"language_id": id, "source_code": code} }

	tryExamples(t, s.API, 201, submit+"?wait=true", map[string]example{
		"C":       {with(source(cID, greet), "stdin", "you", "expected_output", "hi you"), object{"status.id": 3, "compile_output": "~a note", "stderr": nil}},
		"broken":  {source(cID, broken), object{"status.id": 6, "compile_output": "~missing", "stderr": nil, "time": nil}},
		"where":   {source(cID, broken), object{"message": "~compile_output has the errors"}},
		"deep":    {source(cID, deep), object{"status.id": 3}},
		"a stack": {with(source(cID, deep), "stack_limit", 8000), object{"status.id": 7}},
		"a crash": {source(cID, "int main(void) { return *(volatile int *)0; }"), object{"status.id": 7}},
		"options": {with(source(cppID, "int main() { return __cplusplus != 201402L; }"), "compiler_options", "-O1 -std=c++14"), object{"status.id": 3}},
		"Java":    {with(source(javaID, "public class Main { public static void main(String[] a) { System.out.println(42); } }"), "stack_limit", 128000), object{"stdout": "42\n"}},
	})
	assert.Contains(t, call[object](t, s.API, 422, submit, with(source(cID, greet), "compiler_options", "-fplugin=x.so")), "compiler_options")

	tryExamples(t, s.API, 200, execute, map[string]example{
		"C":      {with(piston("gcc", greet), "stdin", "you"), object{"language": "c", "compile.code": 0, "compile.stderr": "~a note", "run.output": "hi you\n"}},
		"broken": {piston("c++", broken), object{"language": "c++", "compile.code": 1, "compile.status": "RE", "compile.stderr": "~missing", "run.output": "~missing"}},
		"slow":   {with(piston("c", "int main(void) { return 1; }"), "compile_timeout", 0.001), object{"compile.status": "TO"}},
	})
	tryExamples(t, s.API, 400, execute, map[string]example{
		"CPU time": {with(piston("c", greet), "compile_cpu_time", 1000), object{"message": "~compile_cpu_time"}},
		"too long": {with(piston("c", greet), "compile_timeout", 1e6), object{"message": "~limits.build_timeout"}},
	})

	tryExamples(t, s.API, 200, runCode, map[string]example{
		"C": {
			with(fusion("c", greet), "stdin", "you", "compile_timeout", 60),
			object{"status": "Success", "compile_result.return_code": 0, "compile_result.stderr": "~a note", "run_result.stdout": "hi you\n", "run_result.stderr": ""},
		},
		"broken": {
			with(fusion("cpp", broken), "compile_timeout", 60),
			object{"status": "Failed", "compile_result.status": "Finished", "compile_result.return_code": 1, "compile_result.stderr": "~missing", "run_result": nil},
		},
		"slow": {
			with(fusion("c", "int main(void) { return 2; }"), "compile_timeout", 1e-6),
			object{"status": "Failed", "compile_result.status": "TimeLimitExceeded", "run_result": nil},
		},
	})
}
