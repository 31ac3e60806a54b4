package forking

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAForkIsConfinedAsAStartedBoxIs(t *testing.T) {
	eachUser(t, func(t *testing.T, s *rig.Sandbox) {
		const limits = "[limits]\ncpus = 1\ndisk = '24MiB'\n"
		s.Configure(t, limits)
		describe := testdata(t, "confinement.py")
		ofFork := inFork(t, s, describe)
		s.Configure(t, limits+"[pool]\nfork = false")
		ofStarted, forked := run(t, s, rig.Python(describe))
		require.False(t, forked, "pool.fork did not turn forking off")
		assert.Equal(t, ofStarted, ofFork)
	})
}

func TestAForkThatSkipsAStepGetsNoCode(t *testing.T) {
	const maxCalls = 200
	s := oneUser(t)
	modules, config := map[string]string{"careless": testdata(t, "careless.py")}, ""
	for i := range maxCalls + 1 {
		name := fmt.Sprint("skip", i)
		modules[name] = fmt.Sprintf("import careless; careless.skip(%d)", i)
		config += fmt.Sprintf("[environments.%s]\npreload = ['%[1]s']\n", name)
	}
	installModules(t, s, modules)
	s.Configure(t, config)
	skipping := func(call int, code string) (string, bool) {
		return run(t, s, rig.Request{Language: "python", Code: code, Environment: fmt.Sprint("skip", call)})
	}
	listed, forked := skipping(maxCalls, `import careless; print(*careless.asked, sep="\n", end="")`)
	require.True(t, forked)
	purposes := strings.Split(listed, "\n")
	require.Subset(t, purposes, []string{"make the namespaces", "mount /proc", "drop capabilities", "apply seccomp"})
	require.Less(t, len(purposes), maxCalls)
	describe := testdata(t, "confinement.py")
	whole, _ := skipping(maxCalls, describe)

	// Without these, a box only can do less.
	grants := regexp.MustCompile(`^(allow |bring up loopback)`)
	// These may be skipped without effect, because a later call does the same or the call is itself a check.
	redundant := regexp.MustCompile(`^(close (gid_map|the socket)|try without Landlock)$`)
	if s.UID != 0 { // The fork then inherits "deny" from its parent's namespace.
		redundant = regexp.MustCompile(redundant.String() + "|^write setgroups$")
	}
	for i, purpose := range purposes {
		isOneOfMany := i > 0 && i+1 < len(purposes) && slices.Equal(purposes[i-1:i+2], []string{purpose, purpose, purpose}) && strings.HasPrefix(purpose, "drop")
		if grants.MatchString(purpose) || isOneOfMany {
			continue
		}
		if !redundant.MatchString(purpose) {
			_, forked := skipping(i, "")
			assert.False(t, forked, "code ran in a fork that did not %s (call %d)", purpose, i)
		} else if described, forked := skipping(i, describe); forked {
			assert.Equal(t, whole, described, purpose)
		}
	}
	_, forked = skipping(maxCalls-1, "")
	assert.True(t, forked, "the server had stopped trying to fork")
}

func TestAForkThatSkipsLandlockAndItsProbeGetsNoCode(t *testing.T) {
	s := oneUser(t)
	skipped := map[string]string{
		"none": "",
		"pair": `"apply Landlock", "try Landlock"`,
		"date": `"apply Landlock", "try Landlock", "date Landlock's probe"`,
		"link": `"apply Landlock", "make Landlock's probe"`, // The probe then fails for another reason.
	}
	modules, config := map[string]string{"careless": testdata(t, "careless.py")}, ""
	for name, purposes := range skipped {
		modules[name] = fmt.Sprintf("import careless; careless.skip(-1, %s)", purposes)
		config += fmt.Sprintf("[environments.%s]\npreload = ['%[1]s']\n", name)
	}
	installModules(t, s, modules)
	s.Configure(t, config)
	for name, purposes := range skipped {
		_, forked := run(t, s, rig.Request{Language: "python", Environment: name})
		assert.Equal(t, purposes == "", forked, "without %s", purposes)
	}
}
