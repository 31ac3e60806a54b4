package environments

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// registry serves pip and npm. Both find these packages:
//
//	greeter    needs helper; for Python also numpy, which the toolchain has, and for Node it has install scripts
//	sneaky     needs source that would have to be built or cloned
//	elsewhere  is a link to another host
//	broken     is refused with an error that repeats the login
//
// Code that runs during an install asks for /ran, or leaves a file of that name.
type registry struct {
	*server
	other *server
	files map[string][]byte
	// Downloads wait until open is called, in a registry that was told to hold them.
	opened chan struct{}
	open   func()
}

func newRegistry(t *testing.T) *registry {
	r := newHeldRegistry(t, httptest.NewServer)
	r.open()
	return r
}

// newHeldRegistry wants a login if it uses TLS.
func newHeldRegistry(t *testing.T, start func(http.Handler) *httptest.Server) *registry {
	r := &registry{files: map[string][]byte{}, opened: make(chan struct{}), other: serve(t, httptest.NewServer, http.NotFound)}
	r.open = sync.OnceFunc(func() { close(r.opened) })
	r.server = serve(t, start, r.handle)
	t.Cleanup(r.open)

	r.addWheel(t, "greeter", "import helper\ngreeting = 'hello ' + helper.name", "helper", "numpy")
	r.addWheel(t, "helper", "name = 'world'")
	r.addWheel(t, "six", "__version__ = 'newer'")
	r.addWheel(t, "sneaky", "", "source @ "+r.URL+"/files/source-99.tar.gz")
	r.link("elsewhere", r.other.URL+"/elsewhere-99-py3-none-any.whl")
	r.link("source", "/files/source-99.tar.gz")
	r.files["/files/source-99.tar.gz"] = tarball(t, map[string]string{
		"source-99/pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"source-99/backend.py":     fmt.Sprintf("import urllib.request\nurllib.request.urlopen('%s/ran')\n", r.URL),
	})

	r.addNPM(t, r.URL, "greeter", `exports.greeting = "hello " + require("helper")`, map[string]string{"helper": "^1"})
	r.addNPM(t, r.URL, "helper", `module.exports = "world"`, nil)
	r.addNPM(t, r.URL, "@team/tool", `module.exports = "scoped"`, nil)
	r.addNPM(t, r.URL, "sneaky", "", map[string]string{"source": "git+" + r.URL + "/ran.git"})
	r.addNPM(t, r.other.URL, "elsewhere", "", nil)
	return r
}

// config makes this the only registry of both languages.
func (r *registry) config() string {
	return fmt.Sprintf("[languages.python]\nregistry = '%[1]s/simple'\n[languages.javascript]\nregistry = '%[1]s'\n", r.URL)
}

func (r *registry) handle(w http.ResponseWriter, request *http.Request) {
	path, login := request.URL.Path, request.Header.Get("Authorization")
	_, password, _ := request.BasicAuth()
	if strings.HasPrefix(path, "/files/") || path == "/simple/elsewhere/" {
		<-r.opened
	}
	switch {
	case request.TLS != nil && password != secret && login != "Bearer "+secret:
		w.WriteHeader(http.StatusUnauthorized)
	case strings.Contains(path, "broken"):
		http.Error(w, fmt.Sprintf(`{"error": "bad login %s"}`, login), http.StatusBadRequest)
	case r.files[path] == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		_, _ = w.Write(r.files[path])
	}
}

func (r *registry) link(name, file string) {
	r.files["/simple/"+name+"/"] = fmt.Appendf(nil, `<!DOCTYPE html><a href="%s">file</a>`, file)
}

func (r *registry) addWheel(t *testing.T, name, source string, needs ...string) {
	metadata := "Metadata-Version: 2.1\nName: " + name + "\nVersion: 99\n"
	for _, need := range needs {
		metadata += "Requires-Dist: " + need + "\n"
	}
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	require.NoError(t, archive.AddFS(folder(map[string]string{
		name + ".py":                    source,
		name + "-99.dist-info/METADATA": metadata,
		name + "-99.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		name + "-99.dist-info/RECORD":   "",
	})))
	require.NoError(t, archive.Close())
	file := "/files/" + name + "-99-py3-none-any.whl"
	r.files[file] = wheel.Bytes()
	r.link(name, file)
}

func (r *registry) addNPM(t *testing.T, host, name, source string, needs map[string]string) {
	file := "/files/" + name + ".tgz"
	manifest := map[string]any{
		"name": name, "version": "1.0.0", "dependencies": needs, "bin": "index.js", "dist": map[string]string{"tarball": host + file},
		"scripts": map[string]string{"preinstall": "touch ran", "postinstall": "touch ran", "prepare": "touch ran"},
	}
	text, err := json.Marshal(manifest)
	require.NoError(t, err)
	r.files[file] = tarball(t, map[string]string{"package/package.json": string(text), "package/index.js": source})
	r.files["/"+name] = fmt.Appendf(nil, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": %s}}`, name, text)
}

func folder(files map[string]string) fs.FS {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
		if dir, _, nested := strings.Cut(name, "/"); nested {
			tree[dir] = &fstest.MapFile{Mode: os.ModeDir | 0o755}
		}
	}
	return tree
}

func tarball(t *testing.T, files map[string]string) []byte {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	require.NoError(t, archive.AddFS(folder(files)))
	require.NoError(t, archive.Close())
	require.NoError(t, packed.Close())
	return out.Bytes()
}
