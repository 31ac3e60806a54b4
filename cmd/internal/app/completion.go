package app

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// The script is written out whole. The library's own way runs sandbox at each key press, and can run the command itself.
const bashCompletion = `_sandbox() {
  local command= word words
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _sandbox_words "$command $word" && command="$command $word"
  done
  _sandbox_words "$command"
  case ${COMP_WORDS[COMP_CWORD-1]} in
    --mode) words='permissive restrictive code_only' ;;
    --backend) words='auto native docker landlock' ;;
  esac
  # Flags are offered once a dash is typed, so that files are offered otherwise.
  COMPREPLY=()
  for word in $(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"); do
    [[ $word == -* && ${COMP_WORDS[COMP_CWORD]} != -* ]] || COMPREPLY+=("$word")
  done
}

_sandbox_words() {
  case $1 in
%s    *) return 1 ;;
  esac
}

complete -o default -F _sandbox sandbox
`

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the script that completes sandbox's commands and flags in a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: `Examples:
  source <(sandbox completion bash)
  sandbox completion fish > ~/.config/fish/completions/sandbox.fish`,
		Action: func(c *cli.Context) (err error) {
			script := fmt.Sprintf(bashCompletion, completionCases("", c.App.VisibleCommands(), c.App.VisibleFlags()))
			switch strings.ToLower(strings.Join(c.Args().Slice(), " ")) {
			case "bash":
			case "zsh":
				script = "autoload -U +X bashcompinit && bashcompinit\n" + script
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				return errors.New("name the shell: bash, zsh or fish")
			}
			fmt.Fprint(c.App.Writer, script)
			return err
		},
	}
}

// completionCases lists the words that can follow a command, and then those for each of its own commands.
func completionCases(path string, commands []*cli.Command, flags []cli.Flag) string {
	var words []string
	var inner strings.Builder
	for _, command := range commands {
		if command.Name != "help" {
			words = append(words, command.Name)
			inner.WriteString(completionCases(path+" "+command.Name, command.VisibleCommands(), command.VisibleFlags()))
		}
	}
	for _, flag := range flags {
		words = append(words, "--"+flag.Names()[0])
	}
	return fmt.Sprintf("    '%s') words='%s' ;;\n%s", path, strings.Join(words, " "), &inner)
}
