package main

import (
	"bytes"
	"slices"
	"strings"
)

// syntaxChecker reports tree-sitter's errors, and what it accepts though Python 3 doesn't.
type syntaxChecker struct {
	source []byte
	report *mappedReport
}

func (c syntaxChecker) check(n *node) {
	if n.missing {
		c.report.SyntaxError(n.start, "invalid syntax: expected "+n.kind)
		return
	}
	switch n.kind {
	case "ERROR":
		if !slices.ContainsFunc(n.children, func(child *node) bool { return child.is("ERROR") }) {
			c.report.SyntaxError(errorOffset(n), "invalid syntax")
		}
	case "module":
		c.checkAligned(n.parts(), indent{})
	case "block":
		c.checkBlock(n)
	case "if_statement", "for_statement", "while_statement", "try_statement", "decorated_definition":
		c.checkClauses(n)
	default:
		if advice := c.python2Advice(n); advice != "" {
			c.report.SyntaxError(n.start, "this is Python 2: "+advice)
		}
	}
}

// errorOffset skips the sound statements that an error node may start with.
func errorOffset(n *node) int {
	for _, child := range n.children {
		if !strings.HasSuffix(child.kind, "_statement") && !strings.HasSuffix(child.kind, "_definition") {
			return child.start
		}
	}
	return n.start
}

func (c syntaxChecker) python2Advice(n *node) string {
	switch n.kind {
	case "print_statement", "exec_statement":
		// Such as `print >>f, x` and `print -1` are also expressions.
		if parts := n.parts(); len(parts) > 0 && !strings.ContainsRune(">([+-*", rune(c.source[parts[0].start])) {
			return "write " + n.children[0].kind + "(...)"
		}
	case "<>":
		return "write != for <>"
	case "raise_statement":
		if parts := n.parts(); len(parts) > 0 && parts[0].is("expression_list") {
			return "write raise Error(message)"
		}
	case "tuple_pattern":
		if n.parent.is("parameters") || n.parent.is("lambda_parameters") || n.parent.is("default_parameter") {
			return "a parameter can't be a tuple"
		}
	case "string_start":
		if start := strings.ToLower(n.text(c.source)); strings.HasSuffix(start, "`") {
			return "write repr(...) for backquotes"
		} else if strings.HasPrefix(start, "ur") {
			return "write r for the prefix ur"
		}
	case "integer":
		if digits := strings.ToLower(n.text(c.source)); strings.HasSuffix(digits, "l") {
			return "drop the L"
		} else if digits[0] == '0' && strings.Trim(digits, "0_") != "" && !strings.ContainsAny(digits, "xobj") {
			return "write 0o before an octal number"
		}
	}
	return ""
}

// indent is measured as Python does, with tabs 8 and 1 wide. The two have to agree.
type indent struct{ wide, narrow int }

// indentOf fails if n is not first on its logical line.
func (c syntaxChecker) indentOf(n *node) (indent, bool) {
	before := bytes.TrimRight(c.source[:n.start], " \t\f")
	if len(before) > 0 && (!bytes.HasSuffix(before, []byte("\n")) || bytes.HasSuffix(before, []byte("\\\n"))) {
		return indent{}, false
	}
	var width indent
	for _, blank := range c.source[len(before):n.start] {
		switch blank {
		case '\f':
			width = indent{}
		case '\t':
			width = indent{width.wide/8*8 + 8, width.narrow + 1}
		default:
			width = indent{width.wide + 1, width.narrow + 1}
		}
	}
	return width, true
}

func (c syntaxChecker) checkBlock(block *node) {
	const expected = "expected an indented block"
	statements := block.parts()
	if len(statements) == 0 {
		rest := c.source[block.end:]
		c.report.SyntaxError(block.end+len(rest)-len(bytes.TrimLeft(rest, " \t\n")), expected)
		return
	}
	outer, outerKnown := c.indentOf(block.parent)
	inner, innerKnown := c.indentOf(statements[0])
	if !innerKnown {
		return
	}
	if outerKnown && (inner.wide <= outer.wide || inner.narrow <= outer.narrow) {
		c.report.SyntaxError(statements[0].start, expected)
	}
	c.checkAligned(statements, inner)
}

func (c syntaxChecker) checkClauses(statement *node) {
	clauses := slices.DeleteFunc(statement.parts(), func(part *node) bool {
		return !strings.HasSuffix(part.kind, "_clause") && !statement.is("decorated_definition")
	})
	if want, known := c.indentOf(statement); known {
		c.checkAligned(clauses, want)
	}
	if statement.is("try_statement") && len(clauses) == 0 {
		c.report.SyntaxError(statement.start, "expected 'except' or 'finally' block")
	}
}

func (c syntaxChecker) checkAligned(statements []*node, want indent) {
	for _, statement := range statements {
		if got, known := c.indentOf(statement); known && got != want && !statement.is("ERROR") {
			c.report.SyntaxError(statement.start, "the indentation matches no enclosing block")
			return
		}
	}
}
