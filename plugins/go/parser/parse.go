// Command parser has the toolchain's gofmt parse the source on stdin. It is compiled in a box, by Go 1.19 or later,
// and imports only the common packages. The plugin protocol's Parser says what the exit codes mean.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
)

const (
	exitRejected = 65
	exitBusy     = 75
)

func main() {
	// On stdin, gofmt would also accept a piece of a file.
	const name = "source.txt"
	source, err := io.ReadAll(os.Stdin)
	if err != nil || os.WriteFile(name, source, 0o600) != nil {
		os.Exit(exitBusy)
	}
	var complaint bytes.Buffer
	gofmt := exec.Command("gofmt", "-l", name)
	gofmt.Stderr = &complaint
	if err = gofmt.Run(); err == nil {
		return
	}
	if gofmt.ProcessState == nil && !errors.Is(err, exec.ErrNotFound) {
		os.Exit(exitBusy)
	}
	if problem := regexp.MustCompile(`^source\.txt:(\d+:\d+: .+)`).FindSubmatch(complaint.Bytes()); problem != nil {
		fmt.Printf("%s\n", problem[1])
		os.Exit(exitRejected)
	}
	os.Exit(1)
}
