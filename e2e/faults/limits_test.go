package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each input is at its limit once, and then past it. Endless and huge ones show that sandbox stops reading: under the cap
// on its memory, it would die otherwise.
func TestInputAtAndPastEachLimit(t *testing.T) {
	a := account(t)
	a.Wrapper = []string{"prlimit", fmt.Sprint("--data=", 1<<30)}
	sized := func(name string, size int64) string {
		path := a.Write(t, a.Work+"/"+name, "")
		require.NoError(t, os.Truncate(path, size))
		return path
	}
	code := func(size int) string { return a.Write(t, a.Work+"/code.sh", "#"+strings.Repeat("x", size-1)) }
	folder := func(files int) string {
		for i := range files {
			a.Write(t, fmt.Sprint(a.Work, "/many/", i), "")
		}
		return a.Work + "/many"
	}

	assert.Zero(t, a.CLI(t, "run", code(1<<20)).ExitCode)
	assertRefused(t, a.CLI(t, "run", code(1<<20+1)), "limit of 1 MiB")
	assertRefused(t, a.CLI(t, "run", "-l", "bash", "/dev/zero"), "limit of 1 MiB")

	// Files are streamed, so only the box's disk bounds them. A device has to be read first.
	assert.Zero(t, bash(t, a, "true", "--file", sized("large", 32<<20+1)).ExitCode)
	assert.Zero(t, bash(t, a, "true", "--file", folder(1001)).ExitCode)
	for _, path := range []string{sized("past", 256<<20+1), sized("huge", 1<<40)} {
		assertRefused(t, bash(t, a, "true", "--file", path), "disk of 256 MiB")
	}
	assertRefused(t, bash(t, a, "true", "--file", "/dev/zero"), "limit of 32 MiB")

	assert.Zero(t, a.CLI(t, "run", "-l", "bash", "-c", "true", strings.Repeat("x", 100<<10-1)).ExitCode)
	assertRefused(t, a.CLI(t, "run", "-l", "bash", "-c", "true", strings.Repeat("x", 100<<10)), "limit of 100 KiB")
	assert.Zero(t, bash(t, a, "true", "--timeout", "10m").ExitCode)
	assertRefused(t, bash(t, a, "true", "--timeout", "601"), "maximum of 600")
}
