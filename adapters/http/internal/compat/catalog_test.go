package compat

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachToolchainsVersionIsFound(t *testing.T) {
	for line, want := range map[string]string{
		"Python 3.11.2": "3.11.2", "v20.20.2": "20.20.2", "go version go1.26 linux/amd64": "1.26.0", "rustc 1.63.0": "1.63.0",
		"GNU bash, version 5.2.15(1)-release (x86_64-pc-linux-gnu)": "5.2.15", "g++-12 (Debian 12.2.0-14) 12.2.0": "12.2.0",
		"javac 21": "21.0.0", `openjdk version "17.0.9" 2023-10-17`: "17.0.9", "12.2.0": "12.2.0", "": "0.0.0",
	} {
		assert.Equal(t, want, versionIn(line), line)
	}
}
