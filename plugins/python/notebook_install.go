package main

import (
	"bytes"
	"strings"
)

const wordPattern = `(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|)#"'\\])(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|)"'\\])*`

var (
	shellWord = lazyRegexp(wordPattern)
	// installCommand has the groups: the whole command, its program, and its words after that.
	installCommand = lazyRegexp(`(?m)(?:^|[;&|(])[ \t]*((?:sudo[ \t]+)?(?:(?:["']?(?:\{[\w.]+\}|\$[\w.]+)["']?|[\w./]*python[\d.]*)[ \t]+-m[ \t]+)?` +
		`(pip[\d.]*|uv[ \t]+pip|conda|mamba|micromamba)((?:[ \t]+-[-\w]+)*[ \t]+install\b(?:(?:[ \t]|\\\n)+` + wordPattern + `)*))`)
	redirection = lazyRegexp(`^\d?>`)
	// leftovers matches what may remain of a line of installs: ways to join them, and to keep them quiet.
	leftovers = lazyRegexp(`^(?:\s|true|&&|\|\||;|[\d&]?>>?[ \t]*(?:/dev/null|&\d)|\|[ \t]*(?:tail|head)(?:[ \t]+-?n?[ \t]*\d*)*|\|[ \t]*grep(?:[ \t]+(?:[-\w]+|"[-\w .:|]*"|'[^']*'))+|#.*)*$`)
	// harmlessOption changes neither where packages come from nor which.
	harmlessOption = lazyRegexp(`^(?:-[qvUy]+|--(?:quiet|verbose|upgrade|yes|user|system|no-input|no-color|no-cache(?:-dir)?|force-reinstall|ignore-installed|prefer-binary|` +
		`break-system-packages|disable-pip-version-check|no-warn-[-a-z]+|(?:root-user-action|progress-bar|only-binary|prefix|timeout|default-timeout|retries)=.*|channel=(?:conda-forge|defaults|anaconda)))$`)
	condaVersion = lazyRegexp(`^([\w.-]+)=([\d.]*\d)(?:\.?\*)?$`)
)

// takeInstalls makes requests for packages of the installs in the shell code at an offset, and puts `true` in their place.
func (t *translator) takeInstalls(offset int, code []byte) (rest []byte, onlyInstalls bool) {
	commands, _, _ := bytes.Cut(code, []byte("<<")) // A here-document is only text.
	matches := installCommand().FindAllSubmatchIndex(commands, -1)
	if matches == nil {
		return code, false
	}
	rest, magic := bytes.Clone(code), t.at
	for _, at := range matches {
		var words []string
		end := at[3]
		for _, word := range shellWord().FindAllIndex(code[at[6]:at[7]], -1) {
			text := code[at[6]+word[0] : at[6]+word[1]]
			if redirection().Match(text) {
				end = at[6] + word[0]
				break
			}
			words = append(words, unquote(string(text)))
		}
		t.at = offset + at[2]
		t.install(!bytes.Contains(code[at[4]:at[5]], []byte("pip")), words)
		copy(rest[at[2]:end], "true"+strings.Repeat(" ", end-at[2]))
	}
	t.at = magic
	return rest, leftovers().Match(rest)
}

// install takes the words after the program's name. The host checks that each package is only a name and a version.
func (t *translator) install(conda bool, words []string) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		if conda && word == "-c" {
			word = "--channel"
		}
		if oneOf(word, "--root-user-action --progress-bar --only-binary --prefix --timeout --default-timeout --retries --channel") && i+1 < len(words) {
			i++
			word += "=" + words[i]
		}
		switch {
		case word == "install" || word == "pip" || harmlessOption().MatchString(word):
		case strings.HasPrefix(word, "-r") || strings.HasPrefix(word, "--requirement") || word == "--file":
			t.refuse("packages are installed before the code runs, so %.40s can't read a file: write their names after install", word)
			return
		case strings.HasPrefix(word, "-"):
			t.refuse("packages come only from the user's registry, with their dependencies, so an install can't have %.40s: give only names and versions", word)
			return
		case strings.ContainsAny(word, "{$`"):
			t.refuse("packages are installed before the code runs, so %.40s has no value yet: write their names after install", word)
			return
		case conda:
			t.packages = append(t.packages, condaVersion().ReplaceAllString(word, "$1==$2.*"))
		default:
			t.packages = append(t.packages, word)
		}
	}
}

func unquote(word string) string { return strings.NewReplacer(`"`, "", "'", "").Replace(word) }
