package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFileThatTheMSIXBuildReads(t *testing.T) {
	const usual, private = "Roaming/Claude/" + desktopFile, "Packages/Claude_abc/LocalCache/Roaming/Claude/" + desktopFile
	const original = `{"mcpServers": {"other": {"command": "x"}}}`
	for name, c := range map[string]struct{ before, want []string }{
		"no package":                         {[]string{"Packages/Other_abc/file"}, []string{usual}},
		"a package that has never started":   {[]string{"Packages/Claude_abc/file"}, []string{private}},
		"a package that sees the usual file": {[]string{"Packages/Claude_abc/file", usual}, []string{usual}},
		"both builds":                        {[]string{private, usual}, []string{private, usual}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range c.before {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(original), 0o600))
			}
			apply := func(plan *Plan, err error) (withServer []string) {
				require.NoError(t, err)
				require.NoError(t, plan.Apply())
				for _, file := range []string{private, usual} {
					if s, err := openSettings(filepath.Join(dir, file), receipt{}); assert.NoError(t, err) && s.doc.Raw(serverPath) != nil {
						withServer = append(withServer, file)
					}
				}
				return withServer
			}
			client := func() Client { return desktopIn(filepath.Join(dir, "Roaming"), filepath.Join(dir, "Packages")) }
			assert.Equal(t, c.want, apply(Install(client(), &Setup{Program: "/bin/sandbox", Home: dir})))
			assert.Empty(t, apply(Uninstall(client(), dir)))
		})
	}
}
