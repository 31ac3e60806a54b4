package app

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	front "sandbox/adapters/cli"
	"sandbox/core/auditlog"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:  "verify",
		Usage: "check the log's hash chain, and print its head",
		Description: `The exit code is 1 if the log is not as it was written. Keep the head somewhere else:
only --expect can show that the log's end was cut, or that all of it was rewritten.

Example:
  sandbox audit verify --expect "$(cat /mnt/backup/head)"`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "expect", Usage: "fail unless the chain contains `HASH`, an earlier head"},
			front.JSONFlag(),
		},
		Action: func(c *cli.Context) error {
			log, err := openAudit(c)
			if err != nil {
				return err
			}
			expect := strings.ToLower(strings.TrimSpace(c.String("expect")))
			if sum, err := hex.DecodeString(expect); c.IsSet("expect") && (err != nil || len(sum) != sha256.Size) {
				return fmt.Errorf("--expect %q is not a hash: give the 64 digits that `sandbox audit verify` printed as the head", expect)
			}
			report, err := log.Verify(c.Context, expect)
			switch {
			case errors.Is(err, auditlog.ErrBroken):
				front.Say(c.App.ErrWriter, err.Error())
				return front.ExitCode(1)
			case err != nil:
				return err
			case c.Bool("json"):
				return front.PrintJSON(c.App.Writer, report)
			}
			printReport(c, report)
			return nil
		},
	}
}

func printReport(c *cli.Context, report auditlog.Report) {
	tell(c, "records: %d", report.Records)
	if report.Head != "" {
		tell(c, "head: %s", report.Head)
	}
	if report.After != "" {
		tell(c, "start: %s, after %.64s: older files were rotated out or removed", report.Start, report.After)
	}
	for _, at := range report.Torn {
		tell(c, "torn: %s: a write was cut short, and the chain is intact around it", at)
	}
}
