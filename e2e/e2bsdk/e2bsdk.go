// Package e2bsdk runs E2B's JavaScript SDKs for tests and benchmarks. Unless they are configured, the SDKs call E2B's
// own service, so they are only ever loaded in a network namespace that has nothing but loopback.
package e2bsdk

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
)

//go:embed driver.mjs
var driver string

// Versions are those of the package e2b. Each has a folder in .ci/e2b, with the interpreter package that goes with it.
func Versions() []string { return []string{"2.62.1", "2.52.0", "2.36.0"} }

// Isolated gives a command line that runs a program in a new network namespace, with no rights that it would not have had.
func Isolated(argv ...string) []string {
	unshare := []string{"unshare", "--net"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-current-user", "--keep-caps")
	}
	const script = `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`
	return slices.Concat(unshare, []string{"sh", "-c", script, "sh"}, argv)
}

// Command gives the command line of a [Node]. The folder is .ci/e2b.
func Command(folder string) []string {
	return []string{"node", "--no-warnings", "--input-type=module", "--eval", driver, folder}
}

// Node is a process that evaluates JavaScript. driver.mjs says what that can use.
type Node struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// Start runs a [Command], which gets no variable but PATH, and so no proxy.
func Start(argv []string) (*Node, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return &Node{cmd, in, bufio.NewReader(out)}, nil
}

// Eval runs the body of an async function, which has the arguments as args, and decodes what that returns into result.
// A variable that is assigned without a declaration stays for later calls.
func (n *Node) Eval(result any, body string, args ...any) error {
	if err := json.NewEncoder(n.in).Encode(map[string]any{"body": body, "args": args}); err != nil {
		return err
	}
	line, err := n.out.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("node has ended: %w", err)
	}
	answer := struct {
		Value any
		Error string
	}{Value: result}
	if err := json.Unmarshal(line, &answer); err != nil || answer.Error == "" {
		return err
	}
	return errors.New(answer.Error)
}

// Close ends the process.
func (n *Node) Close() error { return errors.Join(n.in.Close(), n.cmd.Wait()) }
