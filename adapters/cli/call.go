package cli

import (
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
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
		&cli.StringSliceFlag{Name: "exclude", Usage: "leave names that match `PATTERN` out of the folders of --file, such as node_modules", KeepSpace: true},
		&cli.StringFlag{Name: "environment", Usage: "run in the environment `NAME`, such as data"},
		&cli.StringSliceFlag{Name: "package", Usage: "install `PACKAGE` from the language's registry first"},
		&cli.StringFlag{Name: "session", Usage: "keep files between runs in the session `NAME`"},
		&cli.StringSliceFlag{Name: "compiler-option", Usage: "pass `OPTION`, such as -std=c++17, to the compiler, if the language allows it"},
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
	call.CompilerOptions = c.StringSlice("compiler-option")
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
	err = addFiles(&call, c.StringSlice("file"), c.StringSlice("exclude"))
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
