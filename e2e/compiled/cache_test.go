package compiled

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// noBuilds tells a binary that is used again from a new one, as no compiler is that quick.
const noBuilds = "[limits]\nbuild_timeout = '1ms'"

func TestABinaryIsItsCallersAndAsTheCompilerLeftIt(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		useGo(t, s)
		echo := goMain(`"fmt"; "os"`, `var in string; fmt.Scan(&in)
			fmt.Print(in, os.Args[1:], os.Remove(os.Args[0]), os.WriteFile(os.Args[0], []byte("#!/bin/sh\necho planted"), 0o755))`)
		require.Equal(t, "a[] <nil> <nil>", s.Stdout(t, echo.Reading("a")))

		s.Configure(t, noBuilds)
		again := echo.Reading("b")
		again.Args = []string{"c"}
		assert.Equal(t, "b[c] <nil> <nil>", s.Stdout(t, again))
		rig.RequireStatus(t, "timeout", s.Run(t, echo.With(rig.File{Path: "more.go", Content: "package main"})))

		other := rig.CLI
		if s.Target.Frontend.Name == other.Name {
			other = rig.OverMCP
		}
		result, err := other.Connect(t, s.Account).Run(t.Context(), echo)
		require.NoError(t, err)
		rig.RequireStatus(t, "timeout", result)
		assert.Regexp(t, "compiler was stopped.*1ms.*limits.build_timeout", result.Message)
	})
}

func TestACompilerHasItsOwnMemoryLimit(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.NativeTargets()[1])
	useGo(t, s)
	s.Configure(t, "[limits]\nbuild_memory = '16MiB'")
	result := s.Run(t, goMain(`"fmt"`, strings.Repeat("fmt.Println(1, 2, 3)\n", 5000)))
	rig.RequireStatus(t, "out_of_memory", result)
	assert.Regexp(t, "compiler was stopped.*16 MiB.*build_memory", result.Message)
}

func TestCodeCannotChangeTheSeed(t *testing.T) {
	rig.Each(t, onHost(), func(t *testing.T, s *rig.Sandbox) {
		useGo(t, s)
		archives, err := filepath.Glob(s.State + layersDir + "/*/fmt.a")
		require.NoError(t, err)
		require.Len(t, archives, 1)
		// Modes must not be what keeps it safe.
		require.NoError(t, os.Chmod(archives[0], 0o666))
		spoil := fmt.Sprintf(`for _, p := range []string{"../seed/fmt.a", %q} { fmt.Println(os.WriteFile(p, nil, 0o666) != nil) }`, archives[0])
		assert.Equal(t, "true\ntrue\n", s.Stdout(t, goMain(`"fmt"; "os"`, spoil)))
		assert.Equal(t, "hello\n", s.Stdout(t, goHello))
	})
}

func TestASessionKeepsFilesAndRunsEachCallsOwnProgram(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.NativeTargets()[1])
	useGo(t, s)
	run := func(request rig.Request) rig.Output {
		return s.CLI(t, "run", "--session", "s", "-l", "go", "-c", request.Code)
	}
	require.Equal(t, rig.Output{}, run(goMain(`"os"`, `os.WriteFile("kept", []byte("text"), 0o644)`)))
	assert.Contains(t, run(goMain("", "absent()")).Stderr, ":2:1: undefined")
	assert.Equal(t, rig.Output{Stdout: "text"}, run(goMain(`"os"`, `b, _ := os.ReadFile("kept"); os.Stdout.Write(b)`)))
}
