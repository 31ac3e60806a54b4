package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Describe sets out all that is being approved, for a terminal or a dialog. The caller's own text is behind a bar on
// every line, with hidden characters escaped, so it can't pass for part of the question.
func (a Approval) Describe() string {
	var out description
	if a.Changes != nil {
		a.describeChanges(&out)
		return out.String()
	}
	line, quote := out.line, out.quote
	list := func(label string, items []string) {
		if len(items) > 0 {
			line("%s: %s", label, strings.Join(items, ", "))
		}
	}
	input := func(label string, p Preview) {
		if p.Partial {
			label += ", not all shown"
		}
		line("%s (%s):", label, p.Bytes)
		quote(p.Text)
	}

	line("%s asks to run %s code for up to %g s (approval %s).", a.Caller, a.Language, a.TimeoutSeconds, a.ID)
	out.reasons(a.Reasons)
	for _, field := range [][2]string{{"Title", a.Title}, {"Script", a.Filename}, {"Environment", a.Environment}, {"Session", a.Session}, {"Starts in", a.Workdir}} {
		if field[1] != "" {
			line("%s: %q", field[0], field[1])
		}
	}
	list("Packages", a.Packages)
	list("Compiler options", a.CompilerOptions)
	line("Can reach: %s", cmp.Or(strings.Join(a.Reaches, "; "), "no network"))
	if a.MemoryBytes > 0 {
		line("Limits: %s of memory, %s of disk", a.MemoryBytes, a.DiskBytes)
	}
	if a.CPUSeconds > 0 {
		line("CPU time: %g s", a.CPUSeconds)
	}
	for _, mount := range a.Mounts {
		if mount.Mode == MountEdit {
			line("Can read the folder %q, at %q, and change a copy of it", mount.From, mount.Path)
		} else {
			line("Can read the folder %q, at %q", mount.From, mount.Path)
		}
	}
	for _, from := range a.From {
		line("Gets a copy of %q", from)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		line("Variable: %s=%q", name, a.Env[name])
	}
	var uses []string
	for _, finding := range a.Findings {
		uses = append(uses, fmt.Sprintf("%s (%s, line %d)", finding.Symbol, finding.Capability, finding.Line))
	}
	list("Uses", uses)
	if len(a.Args) > 0 {
		line("Arguments: %q", a.Args)
	}
	if a.StdinStream {
		line("Stdin: that of the command, which can't be shown")
	}
	if a.Stdin != nil {
		input("Stdin", *a.Stdin)
	}
	for _, file := range a.Files {
		input(fmt.Sprintf("File %q", file.Path), file)
	}
	for i, c := range a.Cases {
		if line("Case %d of %d, in a box of its own with these limits", i+1, len(a.Cases)); len(c.Args) > 0 {
			line("More arguments: %q", c.Args)
		}
		input("Stdin", c.Stdin)
	}
	line("Code:")
	quote(a.Code)
	return out.String()
}

// Question is what a person answers after reading [Approval.Describe].
func (a Approval) Question() string {
	if a.Changes != nil {
		return "Apply them?"
	}
	return "Run it?"
}

// description is text in which no value can break a line or drive a terminal.
type description struct{ strings.Builder }

func (d *description) line(format string, args ...any) {
	d.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (d *description) quote(text string) {
	for row := range strings.Lines(text) {
		d.line("  | %s", strings.ReplaceAll(strings.TrimSuffix(row, "\n"), "\t", "    "))
	}
}

func (d *description) reasons(reasons []string) {
	for _, reason := range reasons {
		d.line("Why you are asked: %s", reason)
	}
}
