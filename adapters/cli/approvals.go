package cli

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Approvals is `sandbox approvals`.
func Approvals(connect Connect) *cli.Command {
	withID := func(name, usage string, act func(*cli.Context, core.Approver, string) error, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: "ID", Flags: flags,
			Description: fmt.Sprintf("Example:\n  sandbox approvals %s 3kq7zt2mfa", name),
			Action: func(c *cli.Context) error {
				id, ok := onlyArgument(c)
				if !ok {
					return errors.New("name one approval, and only flags of this command: `sandbox approvals` lists their ids")
				}
				service, err := connect(c)
				if err != nil {
					return err
				}
				return act(c, service, strings.ToLower(id))
			},
		}
	}
	return &cli.Command{
		Name:        "approvals",
		Usage:       "list the runs that are waiting for approval, and approve or deny them",
		Description: "Examples:\n  sandbox approvals\n  sandbox approvals show 3kq7zt2mfa\n  sandbox approvals approve 3kq7zt2mfa",
		Flags:       []cli.Flag{JSONFlag()},
		Action:      func(c *cli.Context) error { return listApprovals(c, connect) },
		Subcommands: []*cli.Command{
			withID("show", "show the code or the diff, and everything else in the request", showApproval, JSONFlag()),
			withID("approve", "let the request run once, or apply its changes", approve),
			withID("deny", "refuse the request", deny),
			withID("withdraw", "take back a request that is pending, or approved and not yet used", withdraw),
		},
	}
}

func listApprovals(c *cli.Context, connect Connect) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q: use show, approve, deny or withdraw", c.Args().First())
	}
	service, err := connect(c)
	if err != nil {
		return err
	}
	pending, err := service.PendingApprovals(c.Context)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return PrintJSON(c.App.Writer, pending)
	case len(pending) == 0:
		fmt.Fprintln(c.App.Writer, "No runs are waiting for approval.")
		return nil
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tCALLER\tLANGUAGE\tEXPIRES IN\tWAITING\tWHY")
	for _, a := range pending {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.100s\n", a.ID, core.Printable(a.Caller.String()), a.Language,
			time.Until(a.Expires).Round(time.Second), map[bool]string{true: "yes", false: "no"}[a.Waiting], core.Printable(strings.Join(a.Reasons, " ")))
	}
	return table.Flush()
}

func showApproval(c *cli.Context, approver core.Approver, id string) error {
	approval, err := approver.Approval(c.Context, id)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return PrintJSON(c.App.Writer, approval)
	}
	_, err = fmt.Fprintf(c.App.Writer, "%sState: %s\n%s\n", approval.Describe(), approval.Status, core.Printable(explainStatus(approval)))
	return err
}

func explainStatus(a core.Approval) string {
	switch {
	case a.Status != core.ApprovalPending:
		return a.LastChange.Reason
	case a.Changes != nil && a.Waiting:
		return "A request is waiting for the decision, and will apply the changes once it is approved."
	case a.Changes != nil:
		return "Nothing is waiting for the decision. Once it is approved, " + a.HowToApply() + "."
	case a.Waiting:
		return "A run is waiting for the decision, and will start once it is approved."
	}
	return "No run is waiting for the decision. Once it is approved, the code runs when the same request is sent again."
}

func approve(c *cli.Context, approver core.Approver, id string) error {
	// It is read first, because a request that is waiting stops waiting at the decision.
	approval, err := approver.Approval(c.Context, id)
	switch {
	case err != nil:
		return err
	case approval.Changes == nil:
		return decide(c, approver, id, true, "approved: the same request now runs once")
	case approval.Waiting:
		return decide(c, approver, id, true, "approved: the waiting request now applies the changes")
	}
	return decide(c, approver, id, true, "approved: "+approval.HowToApply())
}

func deny(c *cli.Context, approver core.Approver, id string) error {
	return decide(c, approver, id, false, "denied")
}

func withdraw(c *cli.Context, approver core.Approver, id string) error {
	if err := core.WithdrawApproval(c.Context, approver, id, core.Caller{Frontend: "cli", Name: UserName()}); err != nil {
		return err
	}
	_, err := fmt.Fprintln(c.App.Writer, id, "withdrawn")
	return err
}

func decide(c *cli.Context, approver core.Approver, id string, approved bool, done string) error {
	if err := approver.Decide(c.Context, id, approved, core.Caller{Frontend: "cli", Name: UserName()}); err != nil {
		return err
	}
	_, err := fmt.Fprintln(c.App.Writer, id, done)
	return err
}
