package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func FuzzConfig(f *testing.F) {
	f.Add("mode = 'code_only'\n[limits]\nmemory = '1 GiB'\ntimeout = 2.5")
	f.Add("[environments.a.services.b]\nurl = 'http://x'\nvariable = 'X'\nallow = ['GET /']\nheaders = { A = '${B}' }")
	f.Add("[[limits]]\n\"\\u001b\" = 1")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := parseDocument("config.toml", []byte(text))
		if err != nil {
			require.Regexp(t, `^config.toml, line \d+: `, err.Error())
			require.Equal(t, core.Printable(err.Error()), err.Error())
			return
		}
		limits := doc.Settings.Limits
		require.Positive(t, min(int64(limits.Timeout), int64(limits.Memory), int64(limits.Disk), int64(limits.Output), int64(limits.CPUs), int64(limits.Processes)))
	})
}
