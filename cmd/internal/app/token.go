package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	httpapi "sandbox/adapters/http"
	"sandbox/core"
)

func (p *program) tokenCommand() *cli.Command {
	return &cli.Command{
		Name:  "token",
		Usage: "add, list and revoke the tokens of `sandbox serve`",
		Description: `A change takes effect at once in a running server.

Examples:
  sandbox token add shop --role run
  sandbox token add shop-review --role approve --caller shop
  sandbox token add agent --format e2b
  sandbox token revoke shop`,
		Action: unknownCommand,
		Subcommands: []*cli.Command{
			{Name: "add", Description: "Example:\n  sandbox token add web --role run --caller shop", Usage: "make a token, and print its secret", ArgsUsage: "NAME", Action: p.withTokens(addToken), Flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "role", Usage: "give it `ROLES`: run, approve or admin, with commas between them", DefaultText: "run"},
				&cli.StringFlag{Name: "caller", Usage: "share runs, sessions, artifacts and approvals with the other tokens of `APP`", DefaultText: "NAME"},
				&cli.StringFlag{Name: "format", Usage: "make the secret in the `FORMAT` sandbox, or e2b for E2B's SDKs", DefaultText: "sandbox"},
				&cli.BoolFlag{Name: "replace", Usage: "if a token has this name, revoke it first"},
			}},
			{Name: "list", Description: "Example:\n  sandbox token list", Usage: "list the tokens, without their secrets", Action: p.withTokens(listTokens)},
			{Name: "revoke", Description: "Example:\n  sandbox token revoke web", Usage: "delete a token", ArgsUsage: "NAME", Action: p.withTokens(revokeToken)},
		},
	}
}

func (p *program) withTokens(action func(*cli.Context, *core.Engine) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() > 1 && strings.HasPrefix(c.Args().Get(1), "-") && !strings.HasPrefix(c.Args().First(), "-") {
			return nameLast(c)
		}
		sys, err := p.open(c)
		if err != nil {
			return err
		}
		return action(c, sys.Engine)
	}
}

// nameLast runs a command again with its first argument behind the others, as flags are parsed only ahead of it.
func nameLast(c *cli.Context) error {
	args := []string{c.Command.Name}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if _, list := flag.(*cli.StringSliceFlag); list && c.IsSet(name) {
			args = append(args, "--"+name, strings.Join(c.StringSlice(name), ","))
		} else if c.IsSet(name) {
			args = append(args, "--"+name+"="+c.String(name))
		}
	}
	again := cli.NewContext(c.App, nil, c.Lineage()[1])
	again.Command = c.Command
	return c.Command.Run(again, slices.Concat(args, c.Args().Tail(), []string{c.Args().First()})...)
}

func tokenName(c *cli.Context) (string, error) {
	if c.NArg() != 1 {
		return "", usageError(c, errors.New("give the name of one token"), false)
	}
	return c.Args().First(), nil
}

func addToken(c *cli.Context, engine *core.Engine) error {
	name, err := tokenName(c)
	if err != nil {
		return err
	}
	token := core.Token{Name: name, Caller: c.String("caller")}
	for _, word := range listFlag(c, "role") {
		token.Roles = append(token.Roles, core.Role(word))
	}
	// Adding comes first, so that a mistake in the flags costs no token.
	err = issueToken(c, engine, token, "")
	if errors.Is(err, core.ErrConflict) && c.Bool("replace") {
		if err = engine.RevokeToken(c.Context, name, core.Caller{Frontend: "cli", Name: cliadapter.UserName()}); err == nil {
			err = issueToken(c, engine, token, "")
		}
	}
	if err != nil {
		return err
	}
	cliadapter.Say(c.App.ErrWriter, "keep this secret: it is not shown again")
	return nil
}

// issueToken adds a token and prints its secret after a prefix. If that fails, it revokes the token.
func issueToken(c *cli.Context, engine *core.Engine, token core.Token, prefix string) error {
	secret, err := addTokenAs(c.Context, engine, token, c.String("format"))
	if err != nil {
		return err
	}
	if _, err = fmt.Fprintln(c.App.Writer, prefix+secret); err == nil {
		return nil
	}
	if stuck := engine.Tokens.Revoke(context.WithoutCancel(c.Context), token.Name); stuck != nil {
		return fmt.Errorf("%w; the secret is lost, and its token could not be removed (%w): run `sandbox token revoke %s`", err, stuck, token.Name)
	}
	return fmt.Errorf("%w; the secret could not be shown, so no token was added", err)
}

func addTokenAs(ctx context.Context, engine *core.Engine, token core.Token, format string) (secret string, err error) {
	switch strings.ToLower(format) {
	case "", "sandbox":
		return engine.AddToken(ctx, token)
	case "e2b":
		secret = httpapi.NewE2BKey()
		return secret, engine.ImportToken(ctx, token, secret)
	}
	return "", fmt.Errorf("%.40q is not a format of secrets: give --format sandbox or --format e2b", format)
}

func listTokens(c *cli.Context, engine *core.Engine) error {
	if err := noArguments(c); err != nil {
		return err
	}
	all, err := engine.Tokens.List(c.Context)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCALLER\tROLES\tCREATED")
	for _, t := range all {
		roles := strings.ReplaceAll(strings.Trim(fmt.Sprint(t.Roles), "[]"), " ", ",")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Name, t.Caller, roles, t.Created.Local().Format(time.DateTime))
	}
	return table.Flush()
}

func revokeToken(c *cli.Context, engine *core.Engine) error {
	name, err := tokenName(c)
	if err == nil {
		err = engine.RevokeToken(c.Context, name, core.Caller{Frontend: "cli", Name: cliadapter.UserName()})
	}
	if err == nil {
		tell(c, "Revoked %s.", name)
	}
	return err
}
