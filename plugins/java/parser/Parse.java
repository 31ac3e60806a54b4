import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** Has javac parse the source on stdin. The plugin protocol's Parser says what the exit codes mean. */
public final class Parse {
  private static final int REJECTED = 65;

  public static void main(String[] args) throws IOException {
    String source = new String(System.in.readAllBytes(), StandardCharsets.UTF_8);
    JavaFileObject file = new SimpleJavaFileObject(URI.create("string:///Main.java"), JavaFileObject.Kind.SOURCE) {
      @Override
      public CharSequence getCharContent(boolean ignoreEncodingErrors) {
        return source;
      }
    };
    DiagnosticCollector<JavaFileObject> problems = new DiagnosticCollector<>();
    ((JavacTask) ToolProvider.getSystemJavaCompiler().getTask(null, null, problems, List.of("-proc:none"), null, List.of(file))).parse();
    for (Diagnostic<? extends JavaFileObject> problem : problems.getDiagnostics()) {
      if (problem.getKind() == Diagnostic.Kind.ERROR) {
        System.out.println(Math.max(problem.getLineNumber(), 1) + ":" + Math.max(problem.getColumnNumber(), 1) + ": " + problem.getMessage(null));
        System.exit(REJECTED);
      }
    }
  }
}
