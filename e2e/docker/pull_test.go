package docker

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/e2e/rig"
)

// listenBesideEngine listens on the loopback of the engine's network namespace.
func listenBesideEngine(t *testing.T) (listener net.Listener) {
	socket, local := strings.CutPrefix(rig.Engine(t), "unix://")
	rig.Need(t, local && os.Getuid() == 0, "root and an engine on this machine, to give it a registry")
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	defer unix.Close(fd)
	require.NoError(t, unix.Connect(fd, &unix.SockaddrUnix{Name: socket}))
	engine, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	require.NoError(t, err)
	network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", engine.Pid))
	require.NoError(t, err)
	defer network.Close()

	inside := rig.NewThread()
	require.NoError(t, inside(func() error { return unix.Setns(int(network.Fd()), unix.CLONE_NEWNET) }))
	require.NoError(t, inside(func() (err error) { listener, err = net.Listen("tcp", "127.0.0.1:0"); return err }))
	return listener
}

// serveImage starts a registry that has one image, tiny:latest, for the user "me" with the password "word".
func serveImage(t *testing.T) (host, id string) {
	digest := func(blob string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob))) }
	layer := string(tinyRoot(t))
	config := fmt.Sprintf(`{"architecture":%q,"os":"linux","config":{"Env":["PATH=/opt/tools"]},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer))
	const kind = "application/vnd.oci.image."
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":{"mediaType":%q,"size":%d,"digest":%q},"layers":[{"mediaType":%q,"size":%d,"digest":%q}]}`,
		kind+"config.v1+json", len(config), digest(config), kind+"layer.v1.tar", len(layer), digest(layer))
	blobs := map[string]string{
		"": "{}", "tiny/manifests/latest": manifest, "tiny/manifests/" + digest(manifest): manifest,
		"tiny/blobs/" + digest(config): config, "tiny/blobs/" + digest(layer): layer,
	}
	server := &httptest.Server{Listener: listenBesideEngine(t), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		blob, found := blobs[strings.TrimPrefix(r.URL.Path, "/v2/")]
		switch user, password, _ := r.BasicAuth(); {
		case user != "me" || password != "word":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", kind+"manifest.v1+json")
			w.Header().Set("Content-Length", fmt.Sprint(len(blob)))
			fmt.Fprint(w, blob)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), digest(config)
}

func TestPull(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]string{
		"saved login":       `{"auths": {"HOST": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("me:word")) + `"}}}`,
		"login by URL":      `{"auths": {"https://HOST/v1/": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("me:word")) + `"}}}`,
		"credential helper": `{"credsStore": "other", "credHelpers": {"HOST": "test"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := sandbox(t)
			host, id := serveImage(t)
			t.Cleanup(func() { removeImage(t, s, id) })
			run := func(args ...string) rig.Output { return s.CLI(t, append([]string{"run", "-l", "bash"}, args...)...) }
			useImage(t, s, host+"/tiny")
			assert.Regexp(t, "can't pull the image "+host+"/tiny.*docker login", run("-c", "echo x").Stderr)

			s.Write(t, s.Home+"/.docker/config.json", strings.ReplaceAll(login, "HOST", host))
			s.Write(t, s.Home+"/bin/docker-credential-test", "#!/bin/sh\n[ $(cat) = "+host+` ] && echo '{"Username": "me", "Secret": "word"}'`)
			s.Setenv("PATH", s.Home+"/bin:/usr/bin:/bin")
			assert.Contains(t, s.CLI(t, "languages").Stdout, "pulled at first use")
			assert.Equal(t, 126, run("--mode", "restrictive", "-c", `eval "$1"`).ExitCode)

			first := run("-c", "echo x")
			assert.Equal(t, "x\n", first.Stdout)
			assert.Regexp(t, `\Asandbox: pulling the image `+host+`/tiny, once\n(sandbox: (pulling|unpacking) .*\n)*\z`, first.Stderr, "the first admitted run")
			assert.Equal(t, rig.Output{Stdout: "x\n"}, run("-c", "echo x"))

			useImage(t, s, host+"/missing")
			assert.Regexp(t, "can't pull the image "+host+"/missing.*check its name", run("-c", "echo x").Stderr)
		})
	}
}
