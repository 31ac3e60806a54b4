package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// sourceFlags are the flags that describe the code to run or check.
func sourceFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "language", Aliases: []string{"l"}, Usage: "the code's language, `LANG`; the default comes from FILE's extension"},
		&cli.StringFlag{Name: "code", Aliases: []string{"c"}, Usage: "use `CODE` as the source, instead of a FILE"},
		&cli.StringSliceFlag{Name: "file", Usage: "copy the file or folder at `PATH` into the working folder", KeepSpace: true, TakesFile: true},
		&cli.StringFlag{Name: "environment", Usage: "run in the environment `NAME`, such as data"},
		&cli.StringSliceFlag{Name: "package", Usage: "install `PACKAGE` from the language's registry first"},
		&cli.StringFlag{Name: "session", Usage: "keep files between runs in the session `NAME`"},
		JSONFlag(),
	}, boxFlags()...)
}

// readCall turns the source flags and the arguments into a call.
func readCall(c *cli.Context) (call core.Call, err error) {
	call.Caller, call.LocalUser = caller(), true
	if err := readBoxFlags(c, &call); err != nil {
		return call, err
	}
	call.Language, call.Args, call.Input = c.String("language"), c.Args().Tail(), c.App.Reader
	call.Environment, call.Packages, call.Session = c.String("environment"), c.StringSlice("package"), c.String("session")
	source := c.Args().First()
	switch {
	case c.IsSet("code"):
		call.Code, call.Args = c.String("code"), c.Args().Slice()
	case source == "":
		return call, fmt.Errorf("no code was given: name a FILE, pass -c CODE, or pass - to read stdin (see `sandbox %s --help`)", c.Command.Name)
	case source == "-":
		call.Input = nil
		call.Code, err = readCode(c.App.Reader)
	default:
		call.SourceName = filepath.Base(source)
		call.Code, err = readCodeFile(source)
	}
	if err != nil {
		return call, fmt.Errorf("can't read the code (%w): check the path, or pass code itself with -c", err)
	}
	call.Files, err = readFiles(c.StringSlice("file"))
	// A folder sent with --file often holds the source too.
	call.Files = slices.DeleteFunc(call.Files, func(f core.File) bool { return f.Path == call.SourceName && f.Content == call.Code })
	return call, err
}

// rejectLateFlags rejects --mode and --home after the source. They would count as the program's arguments there, so the
// verdict would come from other rules than the user asked for.
func rejectLateFlags(c *cli.Context) error {
	for _, arg := range c.Args().Tail() {
		if name, _, _ := strings.Cut(arg, "="); !c.IsSet("code") && (name == "--mode" || name == "--home") {
			return fmt.Errorf("%s after the source would be ignored: put it before %s", name, c.Args().First())
		}
	}
	return nil
}

func caller() core.Caller { return core.Caller{Frontend: "cli", Name: UserName()} }

// sourceIsNotebook reports whether the source is a Jupyter notebook, which has its own reader.
func sourceIsNotebook(c *cli.Context) bool { return !c.IsSet("code") && isNotebook(c.Args().First()) }

// UserName names whoever runs the command, for the audit log.
func UserName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

func readCodeFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readCode(file)
}

// readCode reads at most one byte more than the limit, which is enough for the engine to reject the code.
func readCode(r io.Reader) (string, error) {
	code, err := io.ReadAll(io.LimitReader(r, int64(core.MaxCodeSize)+1))
	return string(code), err
}

// readFiles keeps the relative path of a file inside the current folder, so that code finds it where it would outside a
// box.
func readFiles(paths []string) ([]core.File, error) {
	reader := fileReader{remaining: core.MaxInputSize}
	for _, path := range paths {
		name := filepath.Clean(path)
		if absolute, err := filepath.Abs(name); err == nil && !filepath.IsLocal(name) {
			name = filepath.Base(absolute)
		}
		err := reader.add(path, name)
		if errors.Is(err, core.ErrBadRequest) {
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("can't read --file %s (%w): check the path", path, err)
		}
	}
	return reader.files, nil
}

type fileReader struct {
	files     []core.File
	remaining core.Size
}

func (r *fileReader) add(path, name string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return r.addFile(path, name)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(inner string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case !entry.Type().IsRegular():
			// A symbolic link in a folder that came from someone else could point at any of the user's files.
			return core.Errorf(core.ErrBadRequest, "%s is not a regular file: move it out of the folder, or name the files that you mean with --file", filepath.Join(path, inner))
		}
		return r.addFile(filepath.Join(path, inner), filepath.Join(name, inner))
	})
}

func (r *fileReader) addFile(path, name string) error {
	if len(r.files) == core.MaxFiles {
		return core.ErrTooManyFiles
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > int64(r.remaining) {
		return core.ErrInputTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(r.remaining)+1))
	if r.remaining -= core.Size(len(data)); r.remaining < 0 {
		return core.ErrInputTooLarge
	}
	r.files = append(r.files, core.NewFile(filepath.ToSlash(name), data))
	return err
}
