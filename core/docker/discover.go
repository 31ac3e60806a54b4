package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"sandbox/core"
)

const usualPlace = "its usual place"

// endpoint is where a daemon should be.
type endpoint struct {
	address string
	// source says what chose it.
	source string
	// tls is nil for a plain connection.
	tls *tlsconfig.Options
}

// clientConfig is the part of the docker command's config.json that matters here.
type clientConfig struct {
	CurrentContext string
	Auths          map[string]struct{ Auth, IdentityToken string }
	CredsStore     string
	CredHelpers    map[string]string
}

func configDir() string {
	home, _ := os.UserHomeDir() // without one there is no config, which is allowed
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
}

func loadClientConfig() (config clientConfig, err error) {
	file := filepath.Join(configDir(), "config.json")
	if err := readJSON(file, &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		what := "Docker's " + file + " can't be read"
		return config, cmp.Or(core.AsShortage(what, err), core.Errorf(core.ErrUnavailable, "%s (%w): fix it, or set DOCKER_HOST", what, err))
	}
	return config, nil
}

func readJSON(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil || len(data) == 0 {
		return err
	}
	return json.Unmarshal(core.CleanText(data), into)
}

// discover finds the daemon as the docker command does. Failing that, it takes the first usual address whose socket exists.
func discover(usual []string) (endpoint, error) {
	if address := os.Getenv("DOCKER_HOST"); address != "" {
		found := endpoint{address: address, source: "DOCKER_HOST"}
		if os.Getenv("DOCKER_TLS_VERIFY") != "" {
			found.tls = certificates(cmp.Or(os.Getenv("DOCKER_CERT_PATH"), configDir()))
		}
		return found, nil
	}
	config, err := loadClientConfig()
	if err != nil {
		return endpoint{}, err
	}
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext, "default"); name != "default" {
		return contextEndpoint(name)
	}
	for _, address := range usual {
		_, path, _ := strings.Cut(address, "://")
		if _, err := os.Stat(filepath.FromSlash(path)); !errors.Is(err, fs.ErrNotExist) {
			return endpoint{address: address, source: usualPlace}, nil
		}
	}
	return endpoint{}, core.Errorf(core.ErrUnavailable, "%s", cmp.Or(thisMachine().howToStart(""),
		"the docker backend finds no daemon: start Docker Desktop, OrbStack, Colima, dockerd or Podman's service, or set DOCKER_HOST"))
}

// Variables returns those with which a process that has only HOME finds the daemon that this one does. Those that must
// not be set are empty. It returns none if there is no daemon to find.
func Variables() map[string]string { return variables(usualAddresses()) }

func variables(usual []string) map[string]string {
	found, err := discover(usual)
	if err != nil {
		return nil
	}
	variables := map[string]string{}
	for _, name := range []string{"DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_CONFIG"} {
		variables[name] = os.Getenv(name)
	}
	for _, folder := range []string{"DOCKER_CERT_PATH", "DOCKER_CONFIG"} {
		if absolute, err := filepath.Abs(variables[folder]); err == nil && variables[folder] != "" {
			variables[folder] = absolute
		}
	}
	// The other usual places depend on XDG_RUNTIME_DIR and TMPDIR.
	if found.source == usualPlace && found.address != client.DefaultDockerHost {
		variables["DOCKER_HOST"], variables["DOCKER_TLS_VERIFY"] = found.address, ""
	}
	return variables
}

// usualAddresses are Docker's, then rootless Docker's and Podman's.
func usualAddresses() []string {
	addresses := []string{client.DefaultDockerHost}
	if runtime.GOOS == "windows" {
		return append(addresses, "npipe:////./pipe/podman-machine-default")
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		addresses = append(addresses, "unix://"+dir+"/docker.sock", "unix://"+dir+"/podman/podman.sock")
	}
	if runtime.GOOS == "darwin" {
		return append(addresses, "unix://"+filepath.Join(os.TempDir(), "podman", "podman-machine-default-api.sock"))
	}
	return append(addresses, "unix:///run/podman/podman.sock")
}

func contextEndpoint(name string) (endpoint, error) {
	contexts, id := filepath.Join(configDir(), "contexts"), fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	err := readJSON(filepath.Join(contexts, "meta", id, "meta.json"), &meta)
	if short := core.AsShortage("can't read the Docker context "+name, err); short != nil {
		return endpoint{}, short
	}
	if err != nil || meta.Endpoints.Docker.Host == "" {
		return endpoint{}, core.Errorf(core.ErrUnavailable, "the Docker context %q is missing or damaged: pick another with `docker context use`, or set DOCKER_HOST", name)
	}
	found := endpoint{address: meta.Endpoints.Docker.Host, source: "the context " + name}
	if dir := filepath.Join(contexts, "tls", id, "docker"); existing(dir) != "" {
		found.tls = certificates(dir)
	}
	return found, nil
}

func certificates(dir string) *tlsconfig.Options {
	return &tlsconfig.Options{
		CAFile: existing(filepath.Join(dir, "ca.pem")), ExclusiveRootPools: true,
		CertFile: existing(filepath.Join(dir, "cert.pem")), KeyFile: existing(filepath.Join(dir, "key.pem")),
	}
}

// existing returns the path, or "" if no file is there.
func existing(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
