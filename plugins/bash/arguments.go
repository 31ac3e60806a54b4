package main

import "strings"

// usage says which of a command's arguments are text. All others may be paths.
type usage struct {
	// textOptions take text as their value.
	textOptions string
	// If scriptOptions are set, the first operand is a pattern or script, unless one of them supplies it.
	scriptOptions string
}

func usageOf(name string) usage {
	switch name {
	case "grep", "egrep", "fgrep", "zgrep", "rg":
		return usage{"-e --regexp -A -B -C -m --include --exclude --exclude-dir", "-e --regexp -f --file"}
	case "sed":
		return usage{"-e --expression", "-e --expression -f --file"}
	case "awk", "gawk", "mawk":
		return usage{"-F -v -e --source --field-separator", "-f --file -e --source"}
	case "jq":
		return usage{"", "-f --from-file"}
	case "cut", "paste", "read", "mapfile", "readarray":
		return usage{textOptions: "-d -p --delimiter --delimiters --output-delimiter"}
	case "sort", "join", "column":
		return usage{textOptions: "-t -s --field-separator"}
	}
	return usage{}
}

func isFileTest(operator string) bool {
	return oneOf("-e -f -d -r -w -x -s -L -h -b -c -p -S", operator)
}

// pathArguments gives the arguments that the command may use as paths.
func pathArguments(name string, args []word) []word {
	var paths []word
	switch {
	case oneOf("echo printf tr expr basename dirname seq yes date set eval : true false", name):
	case name == "test" || name == "[":
		for i := 1; i < len(args); i++ {
			if isFileTest(args[i-1].text) {
				paths = append(paths, args[i])
			}
		}
	default:
		paths = usageOf(name).paths(args)
	}
	return paths
}

func (u usage) paths(args []word) []word {
	var paths []word
	wantsScript := u.scriptOptions != ""
	for i := 0; i < len(args); i++ {
		arg := args[i]
		option, value, attached := strings.Cut(arg.text, "=")
		if arg.isOption() && !strings.HasPrefix(arg.text, "--") {
			// In a cluster such as -ne, only the last letter can take the next word.
			option, attached = "-"+arg.text[len(arg.text)-1:], false
		}
		switch {
		case arg.isOption():
			wantsScript = wantsScript && !oneOf(u.scriptOptions, option)
			if isText := oneOf(u.textOptions, option); isText && !attached {
				i++
			} else if !isText && attached {
				arg.text = value
				paths = append(paths, arg)
			}
		case wantsScript:
			wantsScript = false
		case attached && (option == "if" || option == "of"): // dd
			arg.text = value
			paths = append(paths, arg)
		default:
			paths = append(paths, arg)
		}
	}
	return paths
}
