// Package cli is the front end for terminals and scripts: sandbox run, check, languages and sessions.
package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Connect gives the service for a command's flags.
type Connect func(*cli.Context) (core.Service, error)

// ExitCode is an error that only sets the process's exit code. Any message has already been printed.
type ExitCode int //nolint:errname // it reads as what it is at the places that return it

func (c ExitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// JSONFlag makes a command print JSON.
func JSONFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print the answer as JSON"} }

// NotEmpty rejects an empty value. An unset shell variable expands to one, and would otherwise select the default.
func NotEmpty(flag *cli.StringFlag) cli.Flag {
	flag.Action = func(_ *cli.Context, value string) error {
		if value == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave the flag out", flag.Name)
		}
		return nil
	}
	return flag
}

// PrintJSON writes a value on one line.
func PrintJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Say writes one of sandbox's own lines, as opposed to a program's.
func Say(w io.Writer, text string) { fmt.Fprintln(w, "sandbox:", core.Printable(text)) }
