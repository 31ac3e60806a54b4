package forking

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestForksShareNoRandomState(t *testing.T) {
	s := oneUser(t)
	s.NeedPython(t, "numpy")
	s.Configure(t, "default_environment = 'e'\n[environments.e]\npreload = ['random', 'tempfile', 'uuid', 'ssl', 'multiprocessing', 'numpy.random']")
	seen := map[string]bool{}
	for range 3 {
		drawn := strings.Fields(inFork(t, s, `import multiprocessing, numpy, os, random, ssl, tempfile, uuid
print(random.random(), numpy.random.rand(), numpy.random.default_rng().random(), uuid.uuid4(), tempfile.mktemp())
print(os.urandom(8).hex(), ssl.RAND_bytes(8).hex(), multiprocessing.current_process().authkey.hex())
assert (numpy.ones((300, 300)) @ numpy.ones((300, 300)))[0, 0] == 300  # which needs OpenBLAS's threads again`))
		assert.Len(t, drawn, 8)
		for _, value := range drawn {
			assert.False(t, seen[value], "%s came twice", value)
			seen[value] = true
		}
	}
}

// OpenSSL notices a fork only by a change of process ID.
func TestAProcessWithItsParentsIDHasItsOwnRandomState(t *testing.T) {
	s := oneUser(t)
	installModules(t, s, map[string]string{"draws": "import os, ssl; ssl.RAND_bytes(8); pid = os.getpid()"})
	s.Configure(t, "default_environment = 'e'\n[environments.e]\npreload = ['draws']")
	const draw = `import draws, os, ssl, sys
sys.stdout.flush()
for _ in range(draws.pid):
    if not os.fork():
        if os.getpid() == draws.pid: os.write(1, ssl.RAND_bytes(8).hex().encode())
        os._exit(0)
    os.wait()`
	first := inFork(t, s, draw)
	assert.NotEqual(t, first, inFork(t, s, draw))
}

func TestForksShareNoFileModuleOrDescriptor(t *testing.T) {
	eachUser(t, func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "default_environment = 'e'\n[environments.e]\npreload = ['json']")
		const marks = `import _sandbox, builtins, json, os, socket, sys
files = [folder + "/mark" for folder in (".", "/sandbox", "/sandbox/home", "/sandbox/support", "/tmp", "/var/tmp", "/dev/shm")]
modules = json, builtins, _sandbox
addresses = (socket.AF_INET, ("127.0.0.1", 7000)), (socket.AF_UNIX, "\0mark")
def found():
    return (
        sum(map(os.path.exists, files)), sum(hasattr(module, "mark") for module in modules), "MARK" in os.environ,
        sum(socket.socket(family).connect_ex(address) == 0 for family, address in addresses), len(os.listdir("/dev/pts")) - 1,
    )
`
		sleeper := rig.NewSleeper()
		stop := s.Start(t, rig.Python(marks+fmt.Sprintf(`assert %s
for file in files: open(file, "w").close()
for module in modules: module.mark = 1
os.environ["MARK"] = "1"
listeners = [socket.create_server(address, family=family) for family, address in addresses]
terminal = os.openpty()
assert found() == (7, 3, True, 2, 1) and not os.access(_sandbox.__file__, os.W_OK)
os.system("exec %s")`, rig.IsForked, sleeper)).Within(200))
		neighbour := sleeper.Await(t).PID

		const nothing = "(0, 0, False, 0, 0)\n"
		assert.Equal(t, nothing, inFork(t, s, marks+"print(found())"), "while the other runs")
		for _, name := range strings.Fields("fd/0 fd/1 fd/2 ns/user ns/mnt ns/pid ns/net ns/ipc ns/uts") {
			theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", neighbour, name))
			assert.NoError(t, err)
			assert.NotEqual(t, theirs, inFork(t, s, fmt.Sprintf("import os; print(os.readlink('/proc/self/%s'), end='')", name)))
		}
		inFork(t, s, "import os, subprocess; subprocess.Popen(['sleep', '20']); os.kill(-1, 9)")
		assert.Len(t, sleeper.Processes(), 1)
		stop()
		rig.Vanishes(t, "the cancelled run", sleeper.Processes)
		assert.Equal(t, nothing, inFork(t, s, marks+"print(found())"), "after the other has ended")
	})
}
