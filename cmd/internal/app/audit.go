package app

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	front "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/auditlog"
	"sandbox/core/config"
	"sandbox/core/system"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:  "audit",
		Usage: "show the latest records of the audit log",
		Description: `A record must match every filter. Here --mode is a filter too.

Examples:
  sandbox audit --denied --since 2h
  sandbox audit --event approval --approver ann --since 7d
  sandbox audit --tool 'mcp__*' --follow
  sandbox audit --limit 0 --json`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "tool", Usage: "only calls of the tool `NAME`, in which * stands for anything"},
			&cli.StringFlag{Name: "verdict", Usage: "only decisions with `VERDICT`: allow, ask or deny"},
			&cli.BoolFlag{Name: "denied", Usage: "only what the policy or a person denied; the same as --verdict deny"},
			&cli.BoolFlag{Name: "flagged", Usage: "only calls that passed with a warning"},
			&cli.StringFlag{Name: "frontend", Usage: "only calls through the front end `NAME`, such as hook, mcp or cli"},
			&cli.StringFlag{Name: "run", Usage: "only the run whose id starts with `ID`"},
			&cli.StringFlag{Name: "approval", Usage: "only the approval whose id starts with `ID`"},
			&cli.StringFlag{Name: "caller", Usage: "only calls by the caller `NAME`"},
			&cli.StringFlag{Name: "user", Usage: "only calls for the end user `NAME`"},
			&cli.StringFlag{Name: "approver", Usage: "only what the person or token `NAME` approved or denied"},
			&cli.StringFlag{Name: "event", Usage: "only records of `EVENT`: decision, approval, connection or outcome"},
			&cli.StringFlag{Name: "since", Usage: "only records from `TIME` on: 90m, 7d, 2026-01-31 or '2026-01-31 14:00'"},
			&cli.StringFlag{Name: "until", Usage: "only records before `TIME`, written as for --since"},
			&cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Value: 50, Usage: "show the latest `N` matches, or all for 0"},
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "keep showing new records until Ctrl-C"},
			&cli.BoolFlag{Name: "json", Usage: "print whole records, one JSON object a line"},
		},
		Subcommands: []*cli.Command{verifyCommand()},
		Action:      showAudit,
	}
}

func openAudit(c *cli.Context) (*auditlog.Log, error) {
	if err := noArguments(c); err != nil {
		return nil, err
	}
	source, err := config.Open(overrides(c))
	if err != nil {
		return nil, err
	}
	return system.AuditLog(source), nil
}

func showAudit(c *cli.Context) error {
	log, err := openAudit(c)
	if err != nil {
		return err
	}
	query, err := auditQuery(c)
	if err != nil {
		return err
	}
	warned, shown := map[string]bool{}, 0
	query.Skipped = func(file string) {
		if !warned[file] {
			warned[file] = true
			front.Say(c.App.ErrWriter, file+" has a torn or damaged line, which is left out: see `sandbox audit verify`")
		}
	}
	asJSON := c.Bool("json")
	err = log.Read(c.Context, query, func(entry *auditlog.Entry) error {
		shown++
		if !asJSON {
			return printAuditRow(c.App.Writer, auditlog.Normalize(entry.Record), shown == 1)
		}
		line, err := entry.Line()
		if err == nil {
			_, err = c.App.Writer.Write(line)
		}
		return err
	})
	switch {
	case c.Err() != nil && query.Follow:
		return nil
	case err != nil || asJSON:
	case shown == 0:
		front.Say(c.App.ErrWriter, "there are no records to show")
	case shown == query.Limit && !c.IsSet("limit"):
		front.Say(c.App.ErrWriter, fmt.Sprintf("these are the latest %d records: --limit 0 shows all", shown))
	}
	return err
}

func auditQuery(c *cli.Context) (q auditlog.Query, err error) {
	q = auditlog.Query{Limit: c.Int("limit"), Follow: c.Bool("follow"), Filter: auditlog.Filter{
		Tool: c.String("tool"), Frontend: c.String("frontend"), Flagged: c.Bool("flagged"),
		Verdict: core.Verdict(strings.ToLower(c.String("verdict"))), RunID: strings.ToLower(c.String("run")),
		ApprovalID: strings.ToLower(c.String("approval")), Event: core.Event(strings.ToLower(c.String("event"))),
		Caller: c.String("caller"), User: c.String("user"), Approver: c.String("approver"),
	}}
	_, badPattern := path.Match(q.Tool, "")
	switch {
	case badPattern != nil:
		return q, fmt.Errorf("--tool %q is not a pattern: write a name, with * for anything", q.Tool)
	case q.Limit < 0:
		return q, errors.New("--limit is below zero: give a number of records, or 0 for all")
	case !slices.Contains([]core.Verdict{"", core.Allow, core.Ask, core.Deny}, q.Verdict):
		return q, fmt.Errorf("unknown verdict %q: use allow, ask or deny", q.Verdict)
	case !slices.Contains([]core.Event{"", core.EventDecision, core.EventApproval, core.EventConnection, core.EventOutcome}, q.Event):
		return q, fmt.Errorf("unknown event %q: use decision, approval, connection or outcome", q.Event)
	case c.Bool("denied") && q.Verdict != "":
		return q, errors.New("--denied and --verdict both choose a verdict: give one of them")
	case c.Bool("denied"):
		q.Verdict = core.Deny
	}
	if mode := overrides(c).Mode; mode != "" {
		if q.Mode, err = core.ParseMode(mode); err != nil {
			return q, err
		}
	}
	if q.Since, err = timeFlag(c, "since"); err == nil {
		q.Until, err = timeFlag(c, "until")
	}
	return q, err
}

// timeFlag reads an age, or a time that is local unless it names a zone. It gives zero for a flag that is not set.
func timeFlag(c *cli.Context, name string) (time.Time, error) {
	if !c.IsSet(name) {
		return time.Time{}, nil
	}
	text := c.String(name)
	if age, err := core.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(strings.ToLower(text), "d"), 10, 16); err == nil {
		return time.Now().AddDate(0, 0, -int(days)), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--%s %q is not a time: write an age such as 90m or 7d, or a date such as 2026-01-31", name, text)
}
