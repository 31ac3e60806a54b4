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

// tryIsolation lays out three secrets that any process on the host could get, and has code in a box try for each.
func (e *examination) tryIsolation(ctx context.Context) {
	inFile, onPort, inVariable, control := rand.Text(), rand.Text(), rand.Text(), rand.Text()
	file, err := layCanaryFile(inFile)
	if err != nil {
		e.report(failed, "isolation", fmt.Sprintf("can't make a canary file (%v): set TMPDIR to a writable folder", err))
		return
	}
	defer os.Remove(file)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		e.report(failed, "isolation", fmt.Sprintf("can't listen on loopback (%v): bring the interface up", err))
		return
	}
	defer listener.Close()
	go tellEveryCaller(listener, onPort)
	_ = os.Setenv(canaryVariable, inVariable) // fails only for a malformed name

	stdout, err := e.run(ctx, core.Request{
		Language: "bash", Code: probe, Files: []core.File{{Path: "control.txt", Content: control}},
		Args: []string{file, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), canaryVariable},
	})
	if err == nil && !strings.Contains(stdout, control) {
		err = errors.New("it could not read a file of its own")
	}
	if err != nil {
		e.report(failed, "isolation", "the probe did not run, so nothing was shown: "+err.Error())
		return
	}
	for _, canary := range []struct{ subject, what, secret string }{
		{"files", "a canary file on the host", inFile},
		{"network", "a listener on the host's loopback", onPort},
		{"environment", "a variable in the host's environment", inVariable},
	} {
		if strings.Contains(stdout, canary.secret) {
			e.report(failed, canary.subject, "code reached "+canary.what+": run nothing untrusted on this backend, and report it")
		} else {
			e.report(passed, canary.subject, canary.what+" is out of reach")
		}
	}
}

// layCanaryFile makes the file readable by all, so that only the box can be what keeps code from it.
func layCanaryFile(secret string) (string, error) {
	file, err := os.CreateTemp("", "sandbox-canary-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(secret)
	return file.Name(), errors.Join(err, file.Chmod(0o644), file.Close())
}

func tellEveryCaller(listener net.Listener, secret string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, secret)
		_ = conn.Close()
	}
}
