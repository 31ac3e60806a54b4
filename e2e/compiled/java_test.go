package compiled

import (
	"testing"

	"sandbox/e2e/rig"
)

// javaMain has its statements on line 2.
func javaMain(body string) rig.Request {
	return rig.Request{Language: "java", Code: "import java.util.*; public class Solution { public static void main(String[] args) throws Exception {\n" + body + "\n} }\n"}
}

func useJava(t *testing.T, s *rig.Sandbox) {
	t.Helper()
	s.Setenv("SANDBOX_JAVA", "javac")
	s.NeedPrograms(t, "javac")
}

// One program tries all that must work, because each build starts a JVM. Its argument says how much memory to fill.
var javaProgram = rig.Request{Language: "java", Stdin: "é", Args: []string{"150"}, Code: `package app;
public class AnyName {
  static int depth(int n) { return n == 0 ? 0 : depth(n - 1) + 1; }
  public static void main(String[] args) throws Exception {
    byte[] large = new byte[Integer.parseInt(args[0]) << 20];
    java.util.Arrays.fill(large, (byte) 1);
    java.util.logging.Logger.getLogger("a").fine("reads the JDK's settings");
    javax.crypto.Cipher.getInstance("AES");
    System.out.println(new java.util.Scanner(System.in).next() + " " + depth(100_000) + " " + Util.N);
  }
}`}.With(rig.File{Path: "Util.java", Content: "\uFEFFpackage app;\r\nclass Util { static final int N = 7; }"})

func TestJava(t *testing.T) {
	tooLarge := javaProgram
	tooLarge.Args = []string{"300"}
	rig.Each(t, everyBackend(), func(t *testing.T, s *rig.Sandbox) {
		useJava(t, s)
		s.Configure(t, "[limits]\nmemory = '256MiB'")
		s.RunCases(t, []rig.Case{
			{Name: "any class, a sibling, a deep stack and a large array", Request: javaProgram, Stdout: "é 100000 7\n", Check: ends(0, "^$")},
			{Name: "the heap fits the limit", Request: tooLarge, Status: "error", Message: "memory", Check: ends(1, "OutOfMemoryError: Java heap space")},
		})
	})
}

func TestJavaInRestrictiveMode(t *testing.T) {
	rig.Each(t, rig.NativeTargets()[:1], func(t *testing.T, s *rig.Sandbox) {
		useJava(t, s)
		s.Configure(t, "mode = 'restrictive'")
		s.RunCases(t, []rig.Case{
			{Name: "no input", Request: javaMain("new Scanner(System.in).nextInt();"), Status: "error", Message: "stdin", Check: ends(1, `Solution.java:2`)},
			{Name: "reflection", Request: javaMain(`Class.forName("a");`), Status: "denied", Message: `Line 2: "java.lang.Class.forName"`},
			{Name: "compile error", Request: javaMain("absent();"), Status: "compile_error", Check: ends(1, `^Solution.java:2: error: cannot find symbol`)},
			{Name: "syntax error", Request: javaMain("int a = ;"), Status: "compile_error", Message: "^Line 2: illegal start of expression"},
		})
	})
}
