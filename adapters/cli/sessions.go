package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Sessions is `sandbox sessions`. Whoever can read the state folder may see, export and close everyone's.
func Sessions(connect func(*cli.Context) (core.Sessions, error)) *cli.Command {
	action := func(do func(*cli.Context, core.Sessions) error) cli.ActionFunc {
		return func(c *cli.Context) error {
			sessions, err := connect(c)
			if err != nil {
				return err
			}
			return do(c, sessions)
		}
	}
	return &cli.Command{
		Name:        "sessions",
		Usage:       "list every caller's sessions, or export or close one",
		Description: "Examples:\n  sandbox sessions --json\n  sandbox sessions close analysis",
		Flags:       []cli.Flag{JSONFlag()},
		Action:      action(listSessions),
		Subcommands: []*cli.Command{{
			Name:        "close",
			Usage:       "delete a session, with its variables and files",
			ArgsUsage:   "NAME",
			Description: "Example:\n  sandbox sessions close --owner mcp:claude-code analysis",
			Flags:       []cli.Flag{&cli.StringFlag{Name: "owner", Usage: "close the session of `OWNER`, as shown in the list, instead of your own"}},
			Action:      action(closeSession),
		}, {
			Name:        "export",
			Usage:       "copy a session's files to a folder, replacing files of the same names",
			ArgsUsage:   "NAME DIR",
			Description: "Example:\n  sandbox sessions export --owner mcp:claude-code analysis results",
			Flags:       []cli.Flag{&cli.StringFlag{Name: "owner", Usage: "export the session of `OWNER`, as shown in the list, instead of your own"}},
			Action:      action(exportSession),
		}},
	}
}

// ownerName is safe to print, and differs between callers.
func ownerName(owner core.Caller) string {
	escape := strings.NewReplacer(`\`, `\\`, ":", `\:`).Replace
	name := owner.Frontend + ":" + escape(owner.Name)
	if owner.User != "" {
		name += ":" + escape(owner.User)
	}
	return core.Printable(name)
}

func listSessions(c *cli.Context, store core.Sessions) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q: see `sandbox sessions --help`", c.Args().First())
	}
	sessions, err := store.ListSessions(c.Context)
	var damaged []error
	if lister, ok := store.(core.DamagedSessionLister); ok && err == nil {
		damaged = lister.DamagedSessions()
	}
	for _, fault := range damaged {
		Say(c.App.ErrWriter, "a session is not listed: "+fault.Error())
	}
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return PrintJSON(c.App.Writer, sessions)
	case len(sessions)+len(damaged) == 0:
		_, err = io.WriteString(c.App.Writer, "There are no sessions.\n")
		return err
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tOWNER\tENVIRONMENT\tFILES\tSIZE\tLAST USED\tEXPIRES")
	for _, s := range sessions {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%s\n", core.Printable(s.Name), ownerName(s.Owner), core.Printable(cmp.Or(s.Environment, "-")),
			s.Files, s.Bytes, s.LastUsed.Local().Format(time.DateTime), s.Expires.Local().Format(time.DateTime))
	}
	return table.Flush()
}

func closeSession(c *cli.Context, store core.Sessions) error {
	if c.NArg() != 1 {
		return errors.New("name one session, after any flags: see `sandbox sessions close --help`")
	}
	return withSession(c, store, func(id core.SessionID) error { return store.CloseSession(c.Context, id) })
}

// withSession acts on the session that the first argument and --owner name.
func withSession(c *cli.Context, store core.Sessions, act func(core.SessionID) error) error {
	name, owner := c.Args().First(), cmp.Or(c.String("owner"), ownerName(caller()))
	sessions, err := store.ListSessions(c.Context)
	if err != nil {
		return err
	}
	var others []string
	for _, session := range sessions {
		if session.Name == name && ownerName(session.Owner) == owner {
			return act(session.SessionID)
		}
		if session.Name == name {
			others = append(others, ownerName(session.Owner))
		}
	}
	// A damaged session is not listed, yet can be closed.
	frontend, callerName, _ := strings.Cut(owner, ":")
	err = act(core.SessionID{Owner: core.Caller{Frontend: frontend, Name: callerName}, Name: name})
	if errors.Is(err, core.ErrNotFound) && len(others) > 0 {
		return fmt.Errorf("%s has no session %q: pass --owner with one of the callers that have it (%s)", owner, name, strings.Join(others, ", "))
	}
	return err
}
