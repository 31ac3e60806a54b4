package main

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandbox/core/sdk"
)

// dynamicCommand is the symbol of a command whose name is computed.
const dynamicCommand = "$command"

func oneOf(list, name string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}

// command inspects a command's name and arguments.
func (in *inspector) command(words []word) {
	if len(words) == 0 {
		return
	}
	program, args := words[0], words[1:]
	if !program.fixed() {
		in.report.Use(program.offset, sdk.Eval, dynamicCommand)
		return
	}
	name := path.Base(program.text)
	if capability := capabilityOf(name); isSystemProgram(program.text) {
		in.report.Use(program.offset, capability, name)
	} else {
		in.report.Use(program.offset, sdk.Eval, program.text)
		if capability != sdk.Eval {
			in.report.Use(program.offset, capability, name)
		}
	}
	if w, wraps := wrapperOf(name); wraps {
		in.wrapped(program, w, args)
		return
	}
	if name == "cd" || name == "pushd" {
		in.leftFolder = in.leftFolder || slices.ContainsFunc(args, func(arg word) bool { return !arg.fixed() || path.IsAbs(arg.text) || sdk.OutsideBox(arg.text) })
	}
	switch name {
	case "source", ".":
		in.source(program, args)
	case "trap":
		in.handlers(program, args[:min(1, len(args))])
	case "alias":
		in.aliases(program, args)
	case "enable":
		if slices.ContainsFunc(args, func(arg word) bool { return arg.isOption() && strings.Contains(arg.text, "f") }) {
			in.report.Use(program.offset, sdk.Native, "enable -f")
		}
	case "unset":
		for _, arg := range args {
			delete(in.functions, arg.text)
		}
	case "find":
		in.find(args)
	default:
		for _, arg := range pathArguments(name, args) {
			in.path(arg)
		}
	}
}

// source lets a script read a file of its own, which is inspected if it came with the request.
func (in *inspector) source(program word, args []word) {
	if len(args) == 0 {
		return
	}
	if file := args[0]; !file.fixed() || file.isOption() || path.IsAbs(file.text) || sdk.OutsideBox(file.text) || !isScript(file.text) {
		in.report.Use(program.offset, sdk.Eval, "source")
	} else if in.leftFolder {
		in.report.Use(program.offset, sdk.Load, "source")
	} else {
		in.report.Use(program.offset, sdk.Load, "./"+path.Clean(file.text))
	}
	in.path(args[0])
}

func (in *inspector) aliases(program word, args []word) {
	for i := range args {
		_, args[i].text, _ = strings.Cut(args[i].text, "=")
	}
	in.handlers(program, args)
}

// handlers inspects text that the shell will run later. What it finds is placed at the text's start.
func (in *inspector) handlers(program word, texts []word) {
	for _, text := range texts {
		file, err := syntax.NewParser().Parse(strings.NewReader(text.text), "")
		if err != nil || text.computed {
			in.report.Use(program.offset, sdk.Eval, program.text)
			continue
		}
		inner := &inspector{functions: in.functions, assigned: in.assigned}
		syntax.Walk(file, inner.visit)
		for _, finding := range inner.report.Facts(nil).GetFindings() {
			in.report.Use(text.offset, finding.GetCapability(), finding.GetSymbol())
		}
	}
}

func (in *inspector) find(args []word) {
	for len(args) > 0 && oneOf("-H -L -P", args[0].text) {
		args = args[1:]
	}
	for ; len(args) > 0 && !args[0].isOption(); args = args[1:] {
		in.path(args[0])
	}
	for i := 0; i < len(args); i++ {
		if oneOf("-exec -execdir -ok -okdir", args[i].text) {
			start := i + 1
			for i < len(args) && args[i].text != ";" && args[i].text != "+" {
				i++
			}
			in.command(args[start:i])
		}
	}
}

// wrapper describes a command that runs another.
type wrapper struct {
	// valueOptions are the options that take the next word.
	valueOptions string
	// operands counts the words between the options and the command.
	operands int
	// noExecOptions are the options with which nothing is run, and scripted those that take a command line as one word.
	noExecOptions, scriptOptions string
	// assignments is true if NAME=VALUE before the command sets a variable. To other wrappers it is the command.
	assignments bool
}

func wrapperOf(name string) (wrapper, bool) {
	switch name {
	case "builtin", "nohup", "setsid", "busybox":
		return wrapper{}, true
	case "command":
		return wrapper{noExecOptions: "-v -V"}, true
	case "exec":
		return wrapper{valueOptions: "-a"}, true
	case "env":
		return wrapper{valueOptions: "-u -C --unset --chdir", scriptOptions: "-S --split-string", assignments: true}, true
	case "xargs":
		return wrapper{valueOptions: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"}, true
	case "timeout":
		return wrapper{valueOptions: "-k -s --kill-after --signal", operands: 1}, true
	case "time":
		return wrapper{valueOptions: "-f -o --format --output"}, true
	case "nice", "ionice", "watch":
		return wrapper{valueOptions: "-n -c --adjustment --interval"}, true
	case "stdbuf":
		return wrapper{valueOptions: "-i -o -e"}, true
	case "sudo", "doas":
		return wrapper{valueOptions: "-u -g --user --group", scriptOptions: "-s -i", assignments: true}, true
	case "taskset", "chroot", "chrt":
		return wrapper{operands: 1}, true
	case "flock":
		return wrapper{valueOptions: "-w -E --timeout", operands: 1, scriptOptions: "-c --command"}, true
	}
	return wrapper{}, false
}

func (in *inspector) wrapped(program word, w wrapper, args []word) {
	optionsEnded := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		option, _, assigns := strings.Cut(arg.text, "=")
		switch {
		case !optionsEnded && oneOf(w.noExecOptions, arg.text):
			return
		case arg.isOption() && (oneOf(w.scriptOptions, option) || oneOf(w.scriptOptions, arg.text[:2])):
			in.report.Use(program.offset, sdk.Eval, path.Base(program.text))
			return
		case !optionsEnded && oneOf(w.valueOptions, arg.text):
			i++
		case !optionsEnded && arg.text == "--":
			optionsEnded = true
		case !optionsEnded && strings.HasPrefix(arg.text, "-"), assigns && w.assignments:
		case w.operands > 0:
			w.operands--
		default:
			in.command(args[i:])
			return
		}
	}
}
