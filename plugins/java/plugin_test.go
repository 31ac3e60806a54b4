package main

import (
	"os"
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

// program has the imports on line 1, and the statements on line 2.
func program(imports, statements string) string {
	return imports + " class A { void f() {\n" + statements + "\n} }"
}

func TestFindings(t *testing.T) {
	const exec, builder = "2 process java.lang.Runtime.exec", "2 process java.lang.ProcessBuilder"
	for code, want := range map[string]string{
		program("", `new ProcessBuilder("a").start();`):                                builder,
		program("", `var a = java.lang./* */ProcessBuilder.class;`):                    builder,
		program("", `F a = ProcessBuilder::new;`):                                      builder,
		program("", `var r = Runtime.getRuntime(); r.exec("a");`):                      exec,
		program("", `F a = Other.get()::exec;`):                                        exec,
		program("", `Runtime.getRuntime().\uuu0065xec("a");`):                          exec,
		program("", "Runtime.getRuntime().ex\u200b\\u0000ec(\"a\");"):                  exec,
		program("", `// \u000a new ProcessBuilder();`):                                 builder,
		program("", "// \r new ProcessBuilder();"):                                     builder,
		program("", `g("\u0022, new ProcessBuilder(), \u0022");`):                      builder,
		program("class B { class ProcessBuilder {} }", `new ProcessBuilder();`):        builder,
		program("", `new ProcessBuilder(); class ProcessBuilder {}`):                   builder,
		program("", `Class.forName(a);`):                                               "2 eval java.lang.Class.forName",
		program("", `"".getClass().forName(a);`):                                       "2 eval java.lang.Class.forName",
		program("", `a.getDeclaredMethods()[0].invoke(b);`):                            "2 eval java.lang.Class.getDeclaredMethods",
		program("import java.lang.invoke.*;", ``):                                      "1 eval java.lang.invoke",
		program("import javax.script.ScriptEngine;", `ScriptEngine e;`):                "2 eval javax.script.ScriptEngine",
		program("import java.io.*;", `new ObjectInputStream(a);`):                      "2 eval java.io.ObjectInputStream",
		program("", `System.loadLibrary("a");`):                                        "2 native java.lang.System.loadLibrary",
		program("import static java.lang.System.*;", `load("a");`):                     "2 native java.lang.System.load",
		program("", `Runtime.getRuntime().load("a");`):                                 "2 native java.lang.Runtime.load",
		program("", `System s = null; s.load("a");`):                                   "2 native java.lang.Runtime.load",
		program("", `Integer.TYPE.forName(a);`):                                        "2 eval java.lang.Class.forName",
		program("import sun.misc.Unsafe;", ``):                                         "1 native sun.misc.Unsafe",
		"class A {\nnative void f(); }":                                                "2 native native",
		program("import java.net.*;", `new Socket(a, 1);`):                             "2 network java.net.Socket",
		"void main() {\nnew Socket(a, 1); }":                                           "2 network java.net.Socket",
		program("", `ProcessHandle.current();`):                                        "2 os java.lang.ProcessHandle",
		program("", `String p = "/etc"; new java.io.File(p + "/a"); Path.of("../b");`): "2 filesystem /etc/a; 2 filesystem ../b",

		program("import java.net.*; import java.lang.reflect.Array;", `Array.newInstance(int.class, 1); Charset.forName("a"); new URI(a);`): "",
		program("", `Runtime r = Runtime.getRuntime(); r.totalMemory(); System.exit(0); new Thread(null, a, "", 1 << 26);`):                 "",
		program("class Socket {} class Vm { void exec() {} }", `new Socket(); new Vm().exec(); settings.load(in); sun.x = 1;`):              "",
		program("", `g("ProcessBuilder \\u0022, exec("); /* native */ new File("in.txt"); new Scanner("/etc");`):                            "",
		"sealed interface S permits R {} record R(int a) implements S { int f(S s) { return switch (s) { case R(int a) -> a; }; } }":        "",
	} {
		facts := sdktest.Inspect(t, newPlugin(), "java", code)
		assert.Empty(t, facts.GetSyntaxErrors(), code)
		assert.Equal(t, want, strings.Join(sdktest.FindingsByLine(facts), "; "), code)
	}
}

func TestWhatTheParserCannotRead(t *testing.T) {
	facts := sdktest.Inspect(t, newPlugin(), "java", program("import java.util.List;", "int a = 1"))
	assert.Equal(t, "2:10 syntax", sdktest.Summary(facts))
	assert.NotNil(t, facts.GetParser())
	assert.Equal(t, []string{"java"}, facts.GetImports())
	assert.NotEmpty(t, sdktest.Inspect(t, newPlugin(), "java", program("", `g("\u005c\u005c");`)).GetUninspected())
}

func plan(t *testing.T, code string, siblings ...*sdk.File) *sdk.RunPlan {
	t.Helper()
	made, err := plugin{}.Plan(t.Context(), &sdk.PlanRequest{Source: &sdk.File{Path: "main.java", Content: []byte(code)}, Siblings: siblings})
	require.NoError(t, err)
	return made
}

func TestTheFileAndTheMainClass(t *testing.T) {
	const main = " { public static void main(String[] a) {} }"
	for code, want := range map[string]string{
		"/* public class No */ class Helper {} @Deprecated public final class Solution" + main: "Solution.java Solution",
		"package a.b; class Test" + main + " public class Real" + main:                         "Real.java a.b.Real",
		"public class Data {} class Runner" + main:                                             "Data.java Runner",
		"class Outer { static class Inner" + main + " }":                                       "main.java Outer$Inner",
		"class B {} enum E { A; public static void main(String[] a) {} }":                      "main.java E",
		"class Base {} public class Child extends Base {}":                                     "Child.java Child",
		"class Helper {} void main() {}":                                                       "Main.java Main",
	} {
		made := plan(t, code)
		build, run := made.GetBuild().GetCommand(), made.GetRun().GetCommand()
		assert.Equal(t, want, build[len(build)-1]+" "+run[len(run)-1], code)
	}
	assert.Contains(t, plan(t, "public class A {}", &sdk.File{Path: "A.java"}).GetErrors()[0].GetMessage(), "rename one")
}

func TestSourceThatIsCutShortIsAFact(t *testing.T) {
	const code = "package a; import static a.B.*; public enum E { A; void main() { new File(\"\xff\" + \\u0061).f(a.b::c, A.class); } }"
	for i := range len(code) {
		for _, part := range []string{code[:i], code[i:]} {
			assert.NotNil(t, sdktest.Inspect(t, plugin{}, "java", part))
			assert.NotNil(t, plan(t, part))
		}
	}
}
