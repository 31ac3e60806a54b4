//go:build unix

package sdktest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandbox/core/sdk"
)

const outputsDir = "outputs"

// box is a folder laid out as a box is.
type box struct {
	t            testing.TB
	root         string
	placeholders *strings.Replacer
	given        map[string]bool
	// The streams are files, so that all of a cell's output can be read as soon as it is done.
	stdin, stdout, stderr *os.File
}

func (tc Toolchain) newBox(t testing.TB, program Program) *box {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for _, folder := range []string{sdk.WorkDir, outputsDir, "home"} {
		check(t, os.Mkdir(filepath.Join(root, folder), 0o700))
	}
	b := &box{t: t, root: root, given: map[string]bool{}, placeholders: strings.NewReplacer(
		sdk.BoxRoot, root, sdk.Executable, tc.Executable, sdk.SourceName, "main"+tc.Language.GetExtensions()[0], sdk.Spare, "false",
	)}
	b.stdin, b.stdout, b.stderr = b.stream("stdin"), b.stream("stdout"), b.stream("stderr")
	for name, content := range program.Early {
		b.write(&sdk.File{Path: name, Content: []byte(content)})
	}
	return b
}

func (b *box) stream(name string) *os.File {
	file, err := os.Create(filepath.Join(b.root, name))
	check(b.t, err)
	b.t.Cleanup(func() { _ = file.Close() })
	return file
}

// replaceContent gives a stream new content, from its start, and returns the old.
func (b *box) replaceContent(stream *os.File, content string) string {
	old, err := os.ReadFile(stream.Name())
	check(b.t, err)
	check(b.t, stream.Truncate(0))
	_, err = stream.WriteAt([]byte(content), 0)
	check(b.t, err)
	_, err = stream.Seek(0, 0)
	check(b.t, err)
	return strings.ReplaceAll(string(old), b.root, "/sandbox")
}

// put places the program's input and files, and those of its plan.
func (b *box) put(program Program, planned ...*sdk.File) {
	b.replaceContent(b.stdin, program.Stdin)
	for name, content := range program.Files {
		b.write(&sdk.File{Path: sdk.WorkDir + name, Content: []byte(content)})
	}
	b.write(planned...)
}

func (b *box) write(files ...*sdk.File) {
	for _, file := range files {
		target := filepath.Join(b.root, file.GetPath())
		check(b.t, os.MkdirAll(filepath.Dir(target), 0o700))
		check(b.t, os.WriteFile(target, file.GetContent(), 0o600))
		b.given[file.GetPath()] = true
	}
}

func (b *box) expand(texts []string) []string {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = b.placeholders.Replace(text)
	}
	return expanded
}

func (b *box) command(step *sdk.Step, args []string) *exec.Cmd {
	command := append(b.expand(step.GetCommand()), args...)
	cmd := exec.CommandContext(b.t.Context(), command[0], command[1:]...)
	cmd.Dir = filepath.Join(b.root, sdk.WorkDir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = b.stdin, b.stdout, b.stderr
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + filepath.Join(b.root, "home")}
	for name, value := range step.GetVariables() {
		cmd.Env = append(cmd.Env, name+"="+b.placeholders.Replace(value))
	}
	return cmd
}

func (b *box) start(step *sdk.Step, args []string) *exec.Cmd {
	cmd := b.command(step, args)
	check(b.t, cmd.Start())
	return cmd
}

func (b *box) finish(cmd *exec.Cmd) Outcome {
	_ = cmd.Wait() // The exit code says the same.
	return b.collect(cmd.ProcessState.ExitCode())
}

// collect takes what has been printed and made since the last time.
func (b *box) collect(exitCode int) Outcome {
	outcome := Outcome{Stdout: b.replaceContent(b.stdout, ""), Stderr: b.replaceContent(b.stderr, ""), ExitCode: exitCode, Made: b.newFiles(sdk.WorkDir)}
	for name := range outcome.Made {
		b.given[sdk.WorkDir+name] = true
	}
	if outputs := b.newFiles(outputsDir); len(outputs) > 0 {
		outcome.Outputs = outputs
	}
	for name := range outcome.Outputs {
		check(b.t, os.Remove(filepath.Join(b.root, outputsDir, name)))
	}
	return outcome
}

func (b *box) newFiles(folder string) map[string]string {
	found := map[string]string{}
	files := os.DirFS(filepath.Join(b.root, folder))
	check(b.t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || b.given[folder+name] {
			return err
		}
		content, err := fs.ReadFile(files, name)
		found[name] = string(content)
		return err
	}))
	return found
}
