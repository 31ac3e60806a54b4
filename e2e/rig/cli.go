package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// CLI is sandbox run.
var CLI = Frontend{"cli", func(_ *testing.T, a *Account) Client { return cliClient{a} }}

// cliClient starts sandbox run --json for each request, in a folder of its own.
type cliClient struct{ account *Account }

// maxArgument is below the kernel's limit on one argument.
const maxArgument = 100_000

func (c cliClient) Run(ctx context.Context, request Request) (Result, error) {
	dir, err := os.MkdirTemp(c.account.Dir, "run")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	args, err := c.prepare(dir, request)
	if err != nil {
		return Result{}, err
	}
	cmd := c.account.Command(ctx, args...)
	cmd.Dir = dir
	out, err := capture(cmd, request.Stdin)
	if err != nil {
		return Result{}, err
	}
	if line, ok := strings.CutPrefix(out.Stderr, "sandbox: "); ok && out.ExitCode == 125 && out.Stdout == "" {
		return Result{}, RefusalError(strings.TrimSuffix(line, "\n"))
	}
	var result Result
	if !utf8.ValidString(out.Stdout) || json.Unmarshal([]byte(out.Stdout), &result) != nil || result.ExitCode != out.ExitCode {
		return Result{}, fmt.Errorf("want a JSON result with the process's exit code %d, got stdout %.500q, stderr %.2000q",
			out.ExitCode, out.Stdout, out.Stderr)
	}
	return result, compareSaved(dir+"/out", result.Files)
}

// prepare saves the request's files in dir and gives the command line.
func (c cliClient) prepare(dir string, request Request) ([]string, error) {
	args := []string{"run", "--json", "--out", "out", "-l", request.Language}
	if request.Timeout != 0 {
		args = append(args, "--timeout", fmt.Sprint(request.Timeout, "s"))
	}
	if request.CPUTime != 0 {
		args = append(args, "--cpu-time", fmt.Sprint(request.CPUTime))
	}
	if request.Environment != "" {
		args = append(args, "--environment", request.Environment)
	}
	for _, name := range request.Packages {
		args = append(args, "--package", name)
	}
	args = append(args, boxFlags(request)...)
	errs := []error{c.account.Own(dir)}
	for _, file := range request.Files {
		content, err := file.bytes()
		errs = append(errs, err, c.account.write(filepath.Join(dir, file.Path), content))
		args = append(args, "--file", file.Path)
	}
	if len(request.Code) < maxArgument && request.Filename == "" {
		args = append(args, "-c", request.Code, "--")
	} else {
		source := cmp.Or(request.Filename, "source")
		errs = append(errs, c.account.write(filepath.Join(dir, source), []byte(request.Code)))
		args = append(args, source)
	}
	return append(args, request.Args...), errors.Join(errs...)
}

func boxFlags(request Request) (args []string) {
	for flag, value := range map[string]string{"--memory": request.Memory, "--disk": request.Disk, "--workdir": request.Workdir, "--max-output": request.MaxOutput} {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	for name, value := range request.Env {
		args = append(args, "--env", name+"="+value)
	}
	for _, option := range request.CompilerOptions {
		args = append(args, "--compiler-option", option)
	}
	for _, mount := range request.Mounts {
		text := mount.From
		for _, part := range []string{mount.Path, mount.Mode} {
			if part != "" {
				text += ":" + part
			}
		}
		args = append(args, "--mount", text)
	}
	return args
}

// compareSaved checks that --out saved the files that the result lists, and nothing else.
func compareSaved(dir string, files []File) error {
	listed, saved := map[string]string{}, map[string]string{}
	// A file that is too large for a result is listed without its content.
	onlyNamed := map[string]bool{}
	for _, file := range files {
		content, err := file.bytes()
		if err != nil {
			return err
		}
		listed[file.Path], onlyNamed[file.Path] = string(content), file.Encoding == "" && file.Content == ""
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if target, err := os.Readlink(path); err == nil && filepath.IsLocal(target) {
			return nil // a result lists no links, and this one stays in the folder
		}
		if info.Mode() != info.Mode().Perm() {
			return fmt.Errorf("--out saved %q with mode %s", path, info.Mode())
		}
		content, err := os.ReadFile(path)
		name := strings.TrimPrefix(path, dir+"/")
		if saved[name] = string(content); onlyNamed[name] {
			saved[name] = ""
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !maps.Equal(listed, saved) {
		return fmt.Errorf("the result lists %q, but --out saved %q or other content",
			slices.Sorted(maps.Keys(listed)), slices.Sorted(maps.Keys(saved)))
	}
	return nil
}
