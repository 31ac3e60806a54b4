package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestMain(m *testing.M) {
	newPlugin() // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

func TestPlanMatchesBareBash(t *testing.T) {
	bash := sdktest.Locate(t, plugin{}, "bash")
	program := sdktest.Program{
		Code: "printf '[%s]' \"$0\" \"$@\" 'go!'; cat - /dev/fd/4 4<<'E'\n$x\nE\nabsent", Args: []string{"-x", "a b"}, Stdin: "in\n",
	}
	got := bash.Run(t, program)
	assert.Equal(t, "[main.sh][-x][a b][go!]in\n$x\n", got.Stdout)
	assert.Equal(t, bash.RunBare(t, program), got)
}

func TestInspect(t *testing.T) {
	for code, want := range map[string]string{
		`echo é; eval "$x"`:                         "1:9 eval eval",
		"x=ls\n$x":                                  "2:1 eval $command",
		`/bin/ba?h; {sh,x}`:                         "1:1 eval $command; 1:12 eval $command",
		`. <(echo); source "$f"`:                    "1:1 eval source; 1:12 eval source",
		`echo | /usr/bin/python3.11`:                "1:8 eval python3.11",
		`b\a"s"'h'; $'\x73h'`:                       "1:1 eval bash; 1:12 eval sh",
		`env -u A B=1 timeout -s KILL 5 node`:       "1:32 eval node",
		`xargs -n 1 -I{} sh; exec -a x command zsh`: "1:17 eval sh; 1:39 eval zsh",
		`exec -- ./a=b ls; exec -- -a/b ls`:         "1:9 eval ./a=b; 1:27 eval -a/b",
		`env -S 'sh -c x'`:                          "1:1 eval env",
		`find /etc -path '/a/*' -exec perl {} \;`:   "1:6 filesystem /etc; 1:30 eval perl",
		`trap 'curl x' EXIT; alias a=sh`:            "1:6 network curl; 1:27 eval sh",
		"cat <<E\n$(wget x)\nE":                     "2:3 network wget",
		`exec 3<>/dev/tcp/$host/80`:                 "1:9 network /dev/tcp",
		`sh() { :; }; unset -f sh; sh`:              "1:27 eval sh",
		`enable -f ./a.so a`:                        "1:1 native enable -f",
		`cat /etc/passwd > ../a`:                    "1:5 filesystem /etc/passwd; 1:19 filesystem ../a",
		`d=/etc; ls "$d/a" ~/.ssh /var/$x`:          "1:12 filesystem /etc/a; 1:19 filesystem ~/.ssh; 1:26 filesystem /var/",
		`grep -A 1 /a/ /b; sed -ne /c/p /d`:         "1:15 filesystem /b; 1:32 filesystem /d",
		`dd if=/a; sort --output=/b`:                "1:4 filesystem /a; 1:16 filesystem /b",
		`[ -f /a ] && [[ -d /b ]]`:                  "1:6 filesystem /a; 1:20 filesystem /b",
		`for f in /etc/*; do :; done`:               "1:10 filesystem /etc/*",
		"curl x\nif true; then":                     "2:10 syntax; 1:1 network curl",

		`ls -l | sort; echo eval /etc/passwd; printf /a # curl`:       "",
		`sed /a/d f; awk -F / '/b/ {print}'; cut -d / -f1; tr / _`:    "",
		`cat /tmp/a a/../b >/dev/null 2>&1 <<</etc; [ "$a" = /b ]`:    "",
		`command -v python3; source ./lib.sh; trap 'rm -f "$t"' EXIT`: "1:21 load ./lib.sh",
		`node() { :; }; node /a`:                                      "",
		"cat <<'E'\n$(curl x)\nE\necho \xff":                          "",

		strings.Repeat("true;", 10_000) + "sh": "1:50001 eval sh",
		strings.Repeat("$(", 500_000):          "1:10001 syntax",
	} {
		assert.Equal(t, want, sdktest.Summary(sdktest.Inspect(t, newPlugin(), "bash", code)), "%.200s", code)
	}
}
