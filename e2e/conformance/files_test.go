package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func returns(files ...rig.File) func(*testing.T, rig.Result) {
	return func(t *testing.T, r rig.Result) { assert.ElementsMatch(t, files, r.Files) }
}

func text(path, content string) rig.File {
	return rig.File{Path: path, Content: content, Encoding: "utf-8"}
}

func TestFilesInAndOut(t *testing.T) {
	binary := rig.File{Path: "in.bin", Content: "AP8K", Encoding: "base64"}
	rig.RunCases(t, "", []rig.Case{
		{
			Name:    "in",
			Request: rig.Bash("cat 'data/é b.txt'; od -An -tx1 in.bin").With(text("data/é b.txt", "one\r\n"), binary),
			Stdout:  "one\r\n 00 ff 0a\n", Check: returns(),
		},
		{
			Name:    "a module beside the code",
			Request: rig.Python("import helper; print(helper.N)").With(text("helper.py", "N = 7")),
			Stdout:  "7\n", Check: returns(),
		},
		{
			Name:    "a file with the source's name replaces no code",
			Request: rig.Bash("cat main.sh").With(text("main.sh", "echo unchecked")),
			Stdout:  "echo unchecked", Check: returns(),
		},
		{
			Name: "new and changed come back",
			Request: rig.Bash(`mkdir -p a/b; echo new >'a/b/語 1'; echo 2 >changed; rm removed; cp in.bin out.bin; : >empty; : >$TMPDIR/t`).
				With(text("changed", "1\n"), text("kept", "1"), text("removed", "1"), binary),
			Check: returns(text("a/b/語 1", "new\n"), text("changed", "2\n"), text("empty", ""),
				rig.File{Path: "out.bin", Content: "AP8K", Encoding: "base64"}),
		},
		{Name: "after a failure", Request: rig.Bash("echo x >log; exit 3"), Status: "error", Check: returns(text("log", "x\n"))},
		{Name: "set-user-ID is dropped", Request: rig.Bash("echo x >f; chmod 6755 f"), Check: returns(text("f", "x\n"))},
	})
}

func TestOddFilesAreLeftOut(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		canary := s.Write(t, s.Home+"/canary", "secret")
		leftOut := func(name, code string) rig.Case {
			return rig.Case{Name: name, Request: rig.Bash("echo x >plain; " + code), Message: ".", Check: returns(text("plain", "x\n"))}
		}
		s.RunCases(t, []rig.Case{
			leftOut("symlink to a host file", fmt.Sprintf("ln -s %s link", canary)),
			leftOut("symlink to a host folder", fmt.Sprintf("ln -s %s link", s.Home)),
			leftOut("symlink within the box", "ln -s /etc/passwd a; ln -s /proc/self/environ b; ln -s . loop"),
			leftOut("FIFO", "mkfifo fifo"),
			leftOut("deep", "for i in {1..200}; do mkdir d; cd d; done; echo x >f"),
			leftOut("line break in a name", `echo x >$'a\nb'`),
			leftOut("escape in a folder's name", `mkdir $'\e[2J'; echo x >$'\e[2J/f'`),
			leftOut("name that is not UTF-8", `echo x >$'\xff'`),
			{
				Name: "names that only look odd", Request: rig.Bash(`echo x | tee -- -rf ..a '$(id)' '~'`),
				Check: returns(text("-rf", "x\n"), text("..a", "x\n"), text("$(id)", "x\n"), text("~", "x\n")),
			},
		})
		if s.Target.Frontend.Name == "cli" {
			assert.Len(t, s.Run(t, rig.Bash("touch {1..1100}")).Files, 1100, "--out is not bound by the size of a result")
			return
		}
		s.RunCases(t, []rig.Case{
			leftOut("sparse", "truncate -s 200M a-sparse"),
			{
				Name: "too many", Request: rig.Bash("touch {1..1100}"), Message: ".",
				Check: func(t *testing.T, r rig.Result) {
					assert.NotEmpty(t, r.Files)
					assert.LessOrEqual(t, len(r.Files), 1000)
				},
			},
		})
	})
}
