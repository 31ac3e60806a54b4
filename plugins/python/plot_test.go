package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk/sdktest"
)

// dataPython is the system's interpreter, for which Debian packages numpy, pandas and matplotlib.
func dataPython(t *testing.T) sdktest.Toolchain {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import numpy, pandas, matplotlib").Run() != nil {
		skipFor(t, "numpy, pandas and matplotlib for "+python)
	}
	t.Setenv("SANDBOX_PYTHON", python)
	return sdktest.Locate(t, plugin{}, "python")
}

// skipFor tells make test what is missing, as the end-to-end tests do.
func skipFor(t *testing.T, lacking string) {
	require.NotEqual(t, "true", os.Getenv("CI"), "CI skips nothing, and this test needs %s", lacking)
	if skips, err := os.OpenFile(os.Getenv("SANDBOX_TEST_SKIPS"), os.O_APPEND|os.O_WRONLY, 0); err == nil {
		defer skips.Close()
		fmt.Fprintln(skips, lacking)
	}
	t.Skip("needs " + lacking)
}

func outputNames(t *testing.T, outcome sdktest.Outcome) string {
	assert.Empty(t, outcome.Stderr)
	for name, content := range outcome.Outputs {
		assert.Equal(t, strings.HasSuffix(name, ".png"), strings.HasPrefix(content, "\x89PNG"), name)
	}
	return strings.Join(slices.Sorted(maps.Keys(outcome.Outputs)), " ")
}

func TestPlotsInARun(t *testing.T) {
	python := dataPython(t)
	const code = "import matplotlib; matplotlib.use('Agg'); import matplotlib.pyplot as plt\nplt.plot([1]); plt.show(); plt.plot([2])"
	for _, preload := range []string{"", "matplotlib.pyplot"} {
		assert.Equal(t, "0001.png 0002.png", outputNames(t, python.Run(t, sdktest.Program{Code: code, Preload: preload})))
	}
}

func TestPlotsInCells(t *testing.T) {
	session := dataPython(t).Open(t)
	session.Run(sdktest.Program{Code: "import io, os, pickle, matplotlib.pyplot as plt, pandas as pd"})
	for code, want := range map[string]string{
		"pd.DataFrame({'a': [1]})":                                      "0001-result.html 0001-result.txt",
		"plt.figure(); pd.DataFrame({'a': [1]}).plot();":                "0001.png",
		"f, _ = plt.subplots(); f.show(); display(1)":                   "0001.png 0002.txt",
		"f, _ = plt.subplots(); f":                                      "0001-result.png 0001-result.txt",
		"plt.plot([1]); plt.savefig('a.png'); plt.show()":               "",
		"plt.plot([1]); plt.savefig('b'); plt.savefig('b.pdf')":         "",
		"plt.plot([1]); plt.savefig('c.png'); plt.title('changed');":    "0001.png",
		"plt.plot([1]); plt.savefig('d.png'); os.remove('d.png')":       "0001.png",
		"plt.plot([1]); plt.savefig('../e.png')":                        "0001.png",
		"plt.plot([1]); plt.savefig(io.BytesIO())":                      "0001.png",
		"plt.plot([1]); plt.savefig('f.png'); pickle.dumps(plt.gcf());": "",
		"plt.plot([1]); plt.close()":                                    "",
	} {
		assert.Equal(t, want, outputNames(t, session.Run(sdktest.Program{Code: code})), code)
	}
	// This comes last, since a backend also sets the format of later files.
	assert.Equal(t, "0001.png", outputNames(t, session.Run(sdktest.Program{Code: "plt.switch_backend('svg'); plt.plot([1]); plt.show(block=False) "})))
}
