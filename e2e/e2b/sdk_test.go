package e2b

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/e2bsdk"
	"sandbox/e2e/rig"
)

// TestSDK runs the cases in testdata, and fails if they leave out a public method of the SDKs.
func TestSDK(t *testing.T) {
	t.Parallel()
	for _, target := range []rig.Target{{Backend: "native", User: rig.Root}, {Backend: "native", User: rig.Ordinary()}, {Backend: "docker", User: rig.Ordinary()}} {
		t.Run(target.Backend+"-"+target.User.Name, func(t *testing.T) {
			t.Parallel()
			account := newAccount(t, target.Backend, target.User)
			account.Configure(t, "[limits]\ndisk = '32MiB'\n[environments.second]\ndescription = 'Another template'")
			a := startApp(t, account)
			a.do(t, "suite = await import(args[0]); canary = args[1]", testdata("suite.mjs"), a.Write(t, a.Home+"/canary", "the host's"))
			for _, version := range e2bsdk.Versions() {
				t.Run(version, func(t *testing.T) { runSuite(t, a, version) })
			}
			t.Run("charts and tables", func(t *testing.T) {
				if target.Backend == "native" {
					a.NeedPython(t, "pandas", "matplotlib")
				}
				a.do(t, "use(args[0]); await suite.chartsAndTables()", e2bsdk.Versions()[0])
			})
			assert.Zero(t, a.CLI(t, "audit", "verify").ExitCode)
		})
	}
}

func runSuite(t *testing.T, a *app, version string) {
	var cases []string
	require.NoError(t, a.node.Eval(&cases, "use(args[0]); return suite.begin()", version))
	defer a.do(t, "await killAll()")
	passed := 0
	for _, name := range cases {
		t.Run(name, func(t *testing.T) {
			a.do(t, "await suite.run(args[0])", name)
			passed++
		})
	}
	if passed == len(cases) {
		a.do(t, "suite.checkCoverage()")
	}
}
