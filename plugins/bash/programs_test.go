package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk/sdktest"
)

func TestEveryWayToRunUnseenCodeIsEval(t *testing.T) {
	for code, symbol := range map[string]string{
		"pytest": "pytest", "pytest-3": "pytest-3", "python3 -m pytest": "python3", "python3 script.py": "python3",
		"./script.py": "./script.py", "bash x.sh": "bash", "./x.sh": "./x.sh", "npx jest": "npx", "jest": "jest",
		"node_modules/.bin/jest": "node_modules/.bin/jest", "node x.js": "node", "npm test": "npm", "make": "make",
		"go run .": "go", "./ls": "./ls", "/usr/bin/../../tmp/ls": "/usr/bin/../../tmp/ls", "source x.txt": "source",
	} {
		assert.Equal(t, "1:1 eval "+symbol, sdktest.Summary(sdktest.Inspect(t, newPlugin(), "bash", code)), code)
	}
	assert.Equal(t, "1:26 load ./x.SH", sdktest.Summary(sdktest.Inspect(t, newPlugin(), "bash", "/bin/ls; grep make x.py; . ./x.SH")))
}
