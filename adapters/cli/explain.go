package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Explainer shows how admission decides. [core.Engine] is one.
type Explainer interface {
	ExplainCode(ctx context.Context, call core.Call) (core.Rationale, error)
	ExplainTool(ctx context.Context, call core.ToolCall) (core.Rationale, error)
}

// PayloadReader reads a tool call in the form that the hook gets it.
type PayloadReader func(io.Reader) (core.ToolCall, error)

// Explain is `sandbox policy explain`.
func Explain(connect func(*cli.Context) (Explainer, error), readPayload PayloadReader) *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "show the verdict for a tool call or code, the rule that decided it, and the policy's input",
		ArgsUsage: "(--tool NAME [--input JSON] | -c CODE | FILE | - | < PAYLOAD)",
		Description: `Nothing runs, and nothing is recorded. With no tool and no code, it reads a hook's payload
from stdin. The exit code is 0 if the verdict is allow, and 126 if not.

Examples:
  sandbox policy explain --tool Bash --input '{"command": "git push --force"}'
  sandbox policy explain --mode restrictive script.py`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "tool", Usage: "explain a call of the tool `NAME`, made in the current folder"},
			&cli.StringFlag{Name: "input", Usage: "the tool's input, as a `JSON` object"},
		}, sourceFlags()...),
		Before: rejectLateFlags,
		Action: func(c *cli.Context) error {
			explainer, err := connect(c)
			if err != nil {
				return err
			}
			rationale, err := explain(c, explainer, readPayload)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				err = PrintJSON(c.App.Writer, explanationOf(rationale))
			} else {
				err = explanationOf(rationale).print(c.App.Writer)
			}
			if err == nil && rationale.Decision.Verdict != core.Allow {
				return ExitCode(core.ExitDenied)
			}
			return err
		},
	}
}

func explain(c *cli.Context, explainer Explainer, readPayload PayloadReader) (core.Rationale, error) {
	aboutTool := c.IsSet("tool") || c.IsSet("input")
	aboutCode := c.IsSet("code") || c.IsSet("language") || c.IsSet("file") || c.Args().Present()
	var tool core.ToolCall
	var err error
	switch {
	case aboutTool && aboutCode:
		err = errors.New("both a tool call and code were given: explain one at a time")
	case aboutCode:
		call, err := readCall(c)
		if err != nil {
			return core.Rationale{}, err
		}
		return explainer.ExplainCode(c.Context, call)
	case aboutTool:
		tool = core.ToolCall{Name: c.String("tool"), Input: json.RawMessage(c.String("input")), PermissionMode: "default"}
		tool.Cwd, err = os.Getwd()
	default:
		tool, err = readPayload(c.App.Reader)
	}
	if err != nil {
		return core.Rationale{}, err
	}
	return explainer.ExplainTool(c.Context, tool)
}

type explanation struct {
	Verdict core.Verdict `json:"verdict"`
	// DecidedBy is the source of the first reason.
	DecidedBy string          `json:"decided_by"`
	Reasons   []sourcedReason `json:"reasons"`
	Warnings  []string        `json:"warnings"`
	Input     any             `json:"input"`
}

type sourcedReason struct {
	Source  string `json:"source"`
	Message string `json:"message"`
}

func explanationOf(r core.Rationale) explanation {
	e := explanation{
		Verdict: r.Decision.Verdict, DecidedBy: fmt.Sprintf("built-in %s.rego", r.Question),
		Reasons: []sourcedReason{}, Warnings: r.Decision.Warnings, Input: r.Input,
	}
	builtIn, user := r.Decision.Grounds()
	for _, message := range builtIn {
		e.Reasons = append(e.Reasons, sourcedReason{e.DecidedBy, message})
	}
	for i, message := range user {
		e.Reasons = append(e.Reasons, sourcedReason{r.Decision.UserRules[i], message})
	}
	if len(e.Reasons) > 0 {
		e.DecidedBy = e.Reasons[0].Source
	}
	return e
}

func (e explanation) print(w io.Writer) error {
	lines := []string{fmt.Sprintf("%s, by %s", e.Verdict, e.DecidedBy)}
	for _, reason := range e.Reasons {
		lines = append(lines, fmt.Sprintf("  %s: %s", reason.Source, reason.Message))
	}
	for _, warning := range e.Warnings {
		lines = append(lines, "  warning: "+warning)
	}
	var input strings.Builder
	encoder := json.NewEncoder(&input)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(e.Input); err != nil {
		return err
	}
	for _, line := range append(lines, strings.Split("input: "+strings.TrimSpace(input.String()), "\n")...) {
		fmt.Fprintln(w, core.Printable(line))
	}
	return nil
}
