package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRedactText(t *testing.T) {
	for text, want := range map[string]string{
		"the plugin /opt/sandbox/sandbox-plugin-x did not start":            "the plugin [path] did not start",
		"can't save (write /home/ann/.sandbox/s/x: no space): make /a/b ok": "can't save (write [path]: no space): make [path] ok",
		"/srv/policies/a.rego:3: unexpected token.":                         "[path]: unexpected token.",
		`SANDBOX_PYTHON names "/opt/py/bin/python", which`:                  `SANDBOX_PYTHON names "[path]", which`,
		"open /Users/Ann Lee/Library/Application Support/x: denied":         "open [path]: denied",
		`open C:\Users\Ann Lee\.sandbox\sandbox.db: denied`:                 "open [path]: denied",
		"the engine at unix:///run/user/7/docker.sock (from DOCKER_HOST)":   "the engine at [path] (from DOCKER_HOST)",
		"put them in /a/bin or /b/plugins.":                                 "put them in [path] or [path].",
		"open /tmp/top secret/mod file.py: no such file":                    "open [path]: no such file",
		"TMPDIR=/tmp/mine is in /sandbox/state":                             "TMPDIR=[path] is in [path]",
	} {
		assert.Equal(t, want, RedactText(text))
	}
	for _, text := range []string{
		"Only the working folder, the home folder and /tmp can be written to.",
		`"data/in.csv" is in /sandbox/work/data, and 1 / 2 is a half`,
		"see https://example.com:8080/a/b?next=/c and/or http://localhost/x",
	} {
		assert.Equal(t, text, RedactText(text))
	}
}

func TestRedactErrorKeepsTheKind(t *testing.T) {
	err := RedactError(Errorf(ErrTransient, "open /var/lib/x: busy"))
	assert.EqualError(t, err, "open [path]: busy")
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.NoError(t, RedactError(nil))
}

func TestTheCallersOwnTextIsNotRedacted(t *testing.T) {
	for _, result := range []Result{
		{Status: StatusDenied, Message: `Line 1: "/etc/hosts" names a path outside. Use /data.`},
		{Status: StatusError, Message: `Refused POST api /nodes/1: not allowed. "/x/y" is not installed.`},
	} {
		assert.Equal(t, result, RedactResult(result))
	}
	assert.Equal(t, policyFailed+": [path]: broken.", RedactResult(Result{Status: StatusDenied, Message: policyFailed + ": /srv/a.rego:1: broken."}).Message)
	assert.EqualError(t, RedactError(Errorf(ErrBadRequest, `"/etc/x" is not in /srv/share`)), `"/etc/x" is not in [path]`)
}
