package doctor

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"sandbox/core"
)

//go:embed probe.sh
var probe string

const canaryVariable = "SANDBOX_DOCTOR_CANARY"

// checkIsolation creates three secrets that any process on the host could read, and runs code in a box that tries to read each.
func (c *checker) checkIsolation(ctx context.Context) {
	inFile, onPort, inVariable, control := rand.Text(), rand.Text(), rand.Text(), rand.Text()
	file, err := writeCanaryFile(inFile)
	if err != nil {
		c.report(failed, "isolation", fmt.Sprintf("can't make a canary file (%v): set TMPDIR to a writable folder", err))
		return
	}
	defer os.Remove(file)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.report(failed, "isolation", fmt.Sprintf("can't listen on loopback (%v): bring the interface up", err))
		return
	}
	defer listener.Close()
	go serveSecret(listener, onPort)
	_ = os.Setenv(canaryVariable, inVariable) // fails only for a malformed name

	stdout, err := c.run(ctx, core.Request{
		Language: "bash", Code: probe, Files: []core.File{{Path: "control.txt", Content: control}},
		Args: []string{file, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), canaryVariable},
	})
	if err == nil && !strings.Contains(stdout, control) {
		err = errors.New("it could not read a file of its own")
	}
	if err != nil {
		c.report(failed, "isolation", "the probe did not run, so isolation was not tested: "+err.Error())
		return
	}
	for _, canary := range []struct{ subject, what, secret string }{
		{"files", "a canary file on the host", inFile},
		{"network", "a listener on the host's loopback", onPort},
		{"environment", "a variable in the host's environment", inVariable},
	} {
		if strings.Contains(stdout, canary.secret) {
			c.report(failed, canary.subject, "code reached "+canary.what+": run nothing untrusted on this backend, and report it")
		} else {
			c.report(passed, canary.subject, canary.what+" is out of reach")
		}
	}
}

// writeCanaryFile makes the file readable by all, so that only the box keeps code from reading it.
func writeCanaryFile(secret string) (string, error) {
	file, err := os.CreateTemp("", "sandbox-canary-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(secret)
	return file.Name(), errors.Join(err, file.Chmod(0o644), file.Close())
}

func serveSecret(listener net.Listener, secret string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, secret)
		_ = conn.Close()
	}
}
