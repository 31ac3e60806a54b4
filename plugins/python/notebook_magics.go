package main

import (
	"path"
	"slices"
	"strings"

	"sandbox/core/sdk"
)

// These bound how much a translation adds to its source. A cell magic may indent every line.
const (
	maxMagics     = 5000
	maxCellMagics = 5
)

var (
	magicName     = lazyRegexp(`^(?:%%?\w+|!!?|)`)
	timeitOptions = lazyRegexp(`^(?:-(?:[nrp][ \t]*\d+|[oqtc]+)(?:[ \t]+|$))*`)
	profileOption = lazyRegexp(`^(?:-[sl][ \t]*\w+(?:[ \t]+|$))*`)
	captureLine   = lazyRegexp(`^((?:--no-(?:stdout|stderr|display)\s*)*)([\pL_][\pL\d_]*)?\s*((?:--no-(?:stdout|stderr|display)\s*)*)(?:#.*)?$`)
	scriptName    = lazyRegexp(`^(?:-i +)?([\pL\d_.][-\pL\d_./]*\.py|"[\pL\d_.][-\pL\d_./ ]*\.py"|'[\pL\d_.][-\pL\d_./ ]*\.py')(?: |$)`)
	loopHeader    = lazyRegexp(`^for\b.*?\bin\b`)
	blockStart    = lazyRegexp(`^(?:if|for|while|with|try|def|class|async)\b`)
)

func oneOf(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// invocation is a magic's name with its prefix, and the offsets of its arguments. A bare `pip install` has no name.
type invocation struct {
	name       string
	start, end int
}

func (t *translator) invocation(at int) invocation {
	end := t.continuedEnd(at)
	name := string(magicName().Find(t.source[at:end]))
	return invocation{name, min(t.skipBlanks(at+len(name)), end), end}
}

func (t *translator) arguments(m invocation) string {
	return strings.TrimSpace(string(t.source[m.start:m.end]))
}

// magic writes the Python for the magic that starts a line, and returns the magic's end.
func (t *translator) magic(at int, topLevel bool) int {
	m := t.invocation(at)
	switch {
	case !strings.HasPrefix(m.name, "%%"):
		return t.lineMagic(m, false)
	case !topLevel:
		t.refuse("%.40s applies to all the lines after it, so it can't be indented: move it to the start of its line", m.name)
	case len(t.endings) == maxCellMagics:
		t.refuse("there are more than %d cell magics: send each cell in a call of its own", maxCellMagics)
		return len(t.source)
	default:
		return t.cellMagic(m)
	}
	t.write("None")
	return m.end
}

func (t *translator) assignedMagic(at int) int { return t.lineMagic(t.invocation(at), true) }

func (t *translator) lineMagic(m invocation, assigned bool) int {
	switch name, arguments := m.name, t.arguments(m); {
	case oneOf(name, "%time %timeit %prun"):
		return t.measure(m)
	case name == "" || name == "!":
		t.shell(m, assigned)
	case oneOf(name, "!! %sx %system"):
		t.shell(m, true)
	case oneOf(name, "%pip %uv %conda %mamba %micromamba %ls %cat %cp %mv %rm %mkdir %rmdir"):
		t.shell(invocation{name, t.at + 1, m.end}, assigned)
	case oneOf(name, "%matplotlib %config %xmode %colors %pdb %pprint %precision %automagic %autosave %aimport"):
		t.write("None") // Plots are returned in any case, and the rest set up a front end.
	case oneOf(name, "%load_ext %reload_ext"):
		if extension, _, _ := strings.Cut(arguments, "#"); strings.TrimSpace(extension) != "autoreload" {
			t.refuse("%s %.40s: the only IPython extension that sandbox has is autoreload, so take this line out", name, arguments)
		}
		t.write("None")
	case oneOf(name, "%cd %pwd %env %set_env %run %who %whos %who_ls %reset %autoreload"):
		t.noteUses(m)
		t.call("line", name[1:])
		t.expand(m.start, t.source[m.start:m.end])
		t.write(")")
	default:
		t.unknown(name)
	}
	return m.end
}

func (t *translator) noteUses(m invocation) {
	switch m.name {
	case "%env", "%set_env":
		t.use(sdk.OS, m.name)
	case "%run":
		if script := scriptName().FindStringSubmatch(t.arguments(m)); script != nil {
			t.use(sdk.Script, "./"+path.Clean(unquote(script[1])))
		} else {
			t.use(sdk.Eval, m.name)
		}
	case "%cd", "%%writefile", "%%file":
		for _, word := range shellWord().FindAllString(t.arguments(m), -1) {
			if name := unquote(word); sdk.OutsideBox(name) {
				t.use(sdk.Filesystem, name)
			}
		}
	}
}

func (t *translator) unknown(name string) {
	t.refuse("%.40s is not one of the IPython magics that sandbox has: take it out, or write it as Python", name)
	t.write("None")
}

// options takes the options of a magic that measures code off its arguments.
func (t *translator) options(m *invocation) (options string) {
	switch arguments := t.source[m.start:m.end]; strings.TrimLeft(m.name, "%") {
	case "timeit":
		options = string(timeitOptions().Find(arguments))
	case "prun":
		options = string(profileOption().Find(arguments))
	}
	m.start += len(options)
	return options
}

// measure wraps the statement after %time, %timeit or %prun. A compound one can't follow a colon, so a loop is measured
// through what it iterates over.
func (t *translator) measure(m invocation) int {
	name, options := m.name[1:], t.options(&m)
	if name == "time" && strings.HasPrefix(t.arguments(m), "!") {
		t.write("with " + runtime + ".measuring('time', ''): ")
		return t.lineMagic(t.invocation(m.start), false)
	}
	s := t.scan(m.start)
	code := t.source[m.start:s.codeEnd]
	wrap := func(before string, start, end int, after string) {
		t.write(before)
		t.copy(start, end)
		t.write(after)
	}
	switch header := loopHeader().Find(t.source[m.start:max(m.start, s.colon)]); {
	case len(code) == 0 || s.magic > 0 || header == nil && blockStart().Match(code):
		t.refuse("%s takes one simple statement or for loop: put anything else on the lines after %%%[1]s", m.name)
		t.write("None")
		return max(m.end, s.end)
	case header != nil:
		t.copy(m.start, m.start+len(header))
		t.write(" ")
		t.call("loop", name, options)
		wrap("lambda: (", m.start+len(header), s.colon, "))")
		t.copy(s.colon, s.codeEnd)
	case t.isExpression(m.start, s) && name == "timeit":
		t.call("timeit", options)
		wrap("lambda: (", m.start, s.codeEnd, "))")
	case t.isExpression(m.start, s):
		t.call("start", name, options)
		wrap(").stop((", m.start, s.codeEnd, "))")
	case name == "timeit":
		t.write("for () in ")
		t.call("loop", name, options)
		wrap("): ", m.start, s.codeEnd, "")
	default:
		t.write("with ")
		t.call("measuring", name, options)
		wrap("): ", m.start, s.codeEnd, "")
	}
	return s.end
}

// cellMagic applies to all the rest of the source. It returns the end of what is not Python.
func (t *translator) cellMagic(m invocation) int {
	name, indent, at := m.name[2:], t.indent, t.at
	body := t.source[min(m.end+1, len(t.source)):]
	switch {
	case oneOf(name, "time prun"):
		t.call("start_cell", name, t.options(&m))
		t.write(")")
		t.endings = append(t.endings, func() { t.stopCell(indent) })
	case name == "timeit":
		options := t.options(&m)
		setup := t.scan(m.start)
		m.end = max(m.end, setup.end)
		t.write("def __timed__():")
		t.openBlock(func() {
			t.at = at
			t.appendLine(indent)
			t.copy(m.start, setup.codeEnd)
			t.appendLine(indent)
			t.call("timeit", options)
			t.write("__timed__)")
		})
	case name == "capture":
		match := captureLine().FindSubmatchIndex(t.source[m.start:m.end])
		if match == nil {
			t.refuse("%s takes only a variable's name, --no-stdout and --no-stderr", m.name)
			return m.end
		}
		t.write("with ")
		t.call("capture", t.arguments(m))
		if t.write(")"); match[4] >= 0 {
			t.write(" as ")
			t.copy(m.start+match[4], m.start+match[5])
		}
		t.write(":")
		t.openBlock(func() {})
	case oneOf(name, "bash sh script python python3"):
		if oneOf(name, "bash sh") || oneOf(t.arguments(m), "bash sh") {
			body, _ = t.takeInstalls(len(t.source)-len(body), body)
		}
		t.use(sdk.Process, m.name)
		return t.textCell(m, body)
	case oneOf(name, "writefile file html HTML markdown svg SVG latex"):
		t.noteUses(m)
		return t.textCell(m, body)
	default:
		t.unknown(m.name)
		return len(t.source)
	}
	return m.end
}

func (t *translator) textCell(m invocation, body []byte) int {
	t.call("cell", m.name[2:], string(body))
	t.expand(m.start, t.source[m.start:m.end])
	t.write(")")
	return len(t.source)
}

// openBlock indents the rest of the source, by a tab stop so that its own tabs keep their widths.
func (t *translator) openBlock(end func()) {
	t.indent += "        "
	indent := t.indent
	t.endings = append(t.endings, func() {
		t.appendLine(indent + "pass")
		end()
	})
}

// stopCell passes the cell's last expression through, so that its value is still shown.
func (t *translator) stopCell(indent string) {
	if t.value == 0 || t.value < t.done {
		t.appendLine(indent + runtime + ".stop_cell(None)")
		return
	}
	t.copyUpTo(t.value)
	t.write(runtime + ".stop_cell((")
	t.appendLine("))")
}

func (t *translator) help(start, end int, withSource bool) {
	function := "describe"
	if withSource {
		function = "show_source"
	}
	t.call(function, string(t.source[start:end]))
	t.write("lambda: ")
	t.copy(start, end)
	t.write(")")
}
