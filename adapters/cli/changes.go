package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Changes is `sandbox changes`.
func Changes(connect Connect) *cli.Command {
	withID := func(name, usage, description string, act func(*cli.Context, core.Service, core.ChangeCall) error, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: "ID", Flags: flags,
			Description: fmt.Sprintf("%s\n\nExample:\n  sandbox changes %s 3kq7zt2mfa5xw4hd", description, name),
			Action: func(c *cli.Context) error {
				id, ok := onlyArgument(c)
				if !ok {
					return errors.New("name one change set, and only flags of this command: `sandbox changes` lists their ids")
				}
				service, err := connect(c)
				if err != nil {
					return err
				}
				return act(c, service, core.ChangeCall{ID: strings.ToLower(strings.TrimSpace(id)), Caller: caller(), LocalUser: true})
			},
		}
	}
	return &cli.Command{
		Name:        "changes",
		Usage:       "list what runs changed in their copies of your folders, and apply or discard it",
		Description: "Examples:\n  sandbox changes\n  sandbox changes show 3kq7zt2mfa5xw4hd\n  sandbox changes apply 3kq7zt2mfa5xw4hd",
		Flags:       []cli.Flag{JSONFlag()},
		Action:      func(c *cli.Context) error { return listChangeSets(c, connect) },
		Subcommands: []*cli.Command{
			withID("show", "print the changes as a unified diff", "At a terminal, control characters are escaped. In a pipe or a file the diff is exact, for git apply.", showChanges, JSONFlag()),
			withID("apply", "write the changes to your folder", "If one of the files has changed since the run saw it, nothing is written.\n"+
				"The exit code is 126 if the changes were denied or wait for approval, or if some are protected.", applyChangeSet, JSONFlag(),
				&cli.BoolFlag{Name: "allow-protected", Usage: "also apply changes that could make this machine run code later, such as those to .git or .vscode"}),
			withID("discard", "delete the changes", "A session that made them goes on without them.", discardChanges),
		},
	}
}

func listChangeSets(c *cli.Context, connect Connect) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q: use show, apply or discard", c.Args().First())
	}
	service, err := connect(c)
	if err != nil {
		return err
	}
	changes, err := changeService(service)
	if err != nil {
		return err
	}
	sets, err := changes.ChangeSets(c.Context, core.ChangeCall{Caller: caller(), LocalUser: true})
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return PrintJSON(c.App.Writer, sets)
	case len(sets) == 0:
		fmt.Fprintln(c.App.Writer, "No changes are waiting to be applied.")
		return nil
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tMADE\tCALLER\tSESSION\tCHANGES\tFOLDER")
	for _, set := range sets {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", set.ID, set.Created.Local().Format(time.DateTime), core.Printable(set.Caller.String()),
			cmp.Or(set.Session, "-"), core.CountChanges(set.Changes), core.Printable(strings.Join(set.Folders, ", ")))
	}
	return table.Flush()
}

func showChanges(c *cli.Context, service core.Service, call core.ChangeCall) error {
	changes, err := changeService(service)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		set, err := changes.ChangeSet(c.Context, call)
		if err != nil {
			return err
		}
		return PrintJSON(c.App.Writer, set)
	}
	if info, err := os.Stdout.Stat(); err == nil && info.Mode()&os.ModeCharDevice == 0 {
		return changes.DiffChanges(c.Context, call, c.App.Writer)
	}
	diff, w := io.Pipe()
	defer diff.Close()
	go func() { w.CloseWithError(changes.DiffChanges(c.Context, call, w)) }()
	return copyPrintable(c.App.Writer, diff)
}

// copyPrintable escapes all that could drive a terminal, apart from tabs and line ends.
func copyPrintable(w io.Writer, r io.Reader) error {
	in, out := bufio.NewReader(r), bufio.NewWriter(w)
	for {
		switch char, _, err := in.ReadRune(); {
		case errors.Is(err, io.EOF):
			return out.Flush()
		case err != nil:
			return errors.Join(err, out.Flush())
		case char == '\n' || char == '\t':
			_, _ = out.WriteRune(char) // Flush reports a failure
		default:
			_, _ = out.WriteString(core.Printable(string(char)))
		}
	}
}

func applyChangeSet(c *cli.Context, service core.Service, call core.ChangeCall) error {
	call.AllowProtected = c.Bool("allow-protected")
	result, err := requestApply(c, service, call)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return cmp.Or(PrintJSON(c.App.Writer, result), applyExitCode(result))
	}
	return reportApplied(c.App.ErrWriter, result)
}

func discardChanges(c *cli.Context, service core.Service, call core.ChangeCall) error {
	changes, err := changeService(service)
	if err != nil {
		return err
	}
	if err := changes.DiscardChanges(c.Context, call); err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.App.Writer, call.ID, "discarded")
	return err
}
