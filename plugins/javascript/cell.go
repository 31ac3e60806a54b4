package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// cell is one cell of a session, for box/cells.cjs.
//
// Its code is the body of an async function, so that it may await, with the top-level declarations turned into assignments
// to global variables. So they outlast the cell and can be declared again, and older functions see the new values.
type cell struct {
	Name  string `json:"name"`
	Typed bool   `json:"typed"`
	// Code is the body of a function that returns the cell's import function and its body.
	Code string `json:"code"`
	// Source is set if the cell needs a file, for box/cellfiles.cjs.
	Source     string       `json:"source,omitempty"`
	EndsInCall bool         `json:"endsInCall,omitempty"`
	Names      []string     `json:"names,omitempty"`
	Imports    []cellImport `json:"imports,omitempty"`
	// Units are the sources that came with the cell.
	Units map[string]unit `json:"units"`
}

type cellImport struct {
	From string `json:"from"`
	// Names maps each variable to the export that it takes, or to "*".
	Names map[string]string `json:"names"`
}

// These match a top-level statement as esbuild prints it.
var (
	linkStatement = regexp.MustCompile(`^(import [^(]|export [{*])`)
	exportPrefix  = regexp.MustCompile(`^export (default )?`)
	variableHead  = regexp.MustCompile(`^(const|let|var) `)
	functionHead  = regexp.MustCompile(`^((?:async )?function\*?) ([^( ]+)\(`)
	classHead     = regexp.MustCompile(`^class ([^{ ]+) `)
)

var (
	// mergingDeclaration matches what TypeScript adds to an earlier declaration of the same name.
	mergingDeclaration = regexp.MustCompile(`\b(?:enum|namespace)\s+([\pL\pN_$]+)`)
	ownName            = regexp.MustCompile(`__filename|import\.meta\.(url|filename)|argv\[1\]|module\.filename|cluster`)
	usesFile           = regexp.MustCompile(`Worker|fork|execPath|realpath|\(__filename, *["']utf|Sync\(__filename`)
)

// needsFile reports whether a cell may start or open itself by its name.
func (s source) needsFile() bool { return ownName.MatchString(s.text) && usesFile.MatchString(s.text) }

// explainAwait adds to the errors of a cell that has a variable named await, which a program may have.
func explainAwait(problems []api.Message) []api.Message {
	for i, problem := range problems {
		if strings.HasPrefix(problem.Text, `Cannot use "await" as an identifier`) {
			problems[i].Text = "a cell may await at its top level, so await can't be a name in a session: rename it"
		}
	}
	return problems
}

func compileCell(file source) (cell, []api.Message) {
	if rest, found := strings.CutPrefix(file.text, "#!"); found {
		file.text = "//" + rest
	}
	const firstLine = "//\n" // Makes room in the source map for the function's head.
	printed := file.transform(api.TransformOptions{
		Sourcemap:     api.SourceMapInline,
		Engines:       oldestNode(),
		Banner:        firstLine,
		LegalComments: api.LegalCommentsNone,
		Define:        map[string]string{"import.meta": "__sandbox.meta"},
		TsconfigRaw:   file.options.with(keepImports), // A later cell may use them.
	})
	if len(printed.Errors) > 0 {
		return cell{}, explainAwait(printed.Errors)
	}
	text := string(printed.Code)
	mapStart := strings.LastIndex(text, "//# sourceMappingURL=")
	outline, err := outlineCell(text[len(firstLine):mapStart])
	if err != nil {
		return cell{}, []api.Message{{Text: "this can't run as a cell of a session: " + err.Error()}}
	}
	for _, match := range mergingDeclaration.FindAllStringSubmatch(file.text, -1) {
		if file.typed && slices.Contains(outline.names, match[1]) {
			outline.unset = append(outline.unset, match[1])
		}
	}
	code := "return [(from, options) => import(from, options), async (__sandbox) => {" + outline.body() + "\n}];\n" + text[mapStart:]
	return cell{Name: file.name, Typed: file.typed, Code: code, EndsInCall: outline.endsInCall(), Names: outline.names, Imports: outline.imports}, nil
}

// body rewrites the statements. What it adds goes at the ends of lines, so that the source map stays true.
func (o *outline) body() string {
	var head, body strings.Builder
	if o.strict {
		head.WriteString(`"use strict";`)
	}
	for _, name := range o.unset {
		fmt.Fprintf(&head, "%s = void 0;", name)
	}
	for _, name := range o.nested {
		fmt.Fprintf(&head, "__sandbox.expose(%q, () => %[1]s, (__value) => %[1]s = __value);", name)
	}
	next := 1 // The head is on line 0.
	for i, statement := range o.statements {
		at := fmt.Sprintf("__sandbox.at(%d);", next)
		if o.splitsLoop && strings.HasPrefix(statement, "while ") {
			at = ""
		}
		next += 1 + strings.Count(statement, "\n")
		if linkStatement.MatchString(statement) {
			body.WriteString(strings.Repeat("\n", 1+strings.Count(statement, "\n")))
			continue
		}
		export := exportPrefix.FindString(statement)
		statement = statement[len(export):]
		before, after := "", ""
		if keyword := variableHead.FindString(statement); keyword != "" {
			before, statement = "0,", blank(keyword)+statement[len(keyword):] // A pattern's brace must not open a block.
		} else if match := functionHead.FindStringSubmatch(statement); match != nil {
			fmt.Fprintf(&head, "__sandbox_hoist%d();", i)
			before, after = fmt.Sprintf("function __sandbox_hoist%d() {", i), "}"
			statement = match[2] + "=" + match[1] + "(" + statement[len(match[0]):]
		} else if match := classHead.FindStringSubmatch(statement); match != nil && match[1] != "extends" {
			before, after = match[1]+" =", ";"
		} else if export != "" {
			before, after = "0,", ";"
		} else if o.last != nil && i == len(o.statements)-1 {
			before, statement, after = "return (", strings.TrimSuffix(statement, ";"), ");"
		}
		body.WriteString(at + before + "\n" + blank(export) + statement + after)
	}
	return head.String() + body.String()
}

func blank(text string) string { return strings.Repeat(" ", len(text)) }
