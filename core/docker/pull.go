package docker

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"sandbox/core"
	"sandbox/core/internal/progress"
)

const progressInterval = 3 * time.Second

func (b *Backend) pull(ctx context.Context, name string) error {
	d, err := b.daemon(ctx)
	if err != nil {
		return err
	}
	unlock, err := b.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := d.ImageInspect(ctx, name); err == nil {
		return nil // pulled meanwhile
	}
	tell := func(status string) {
		progress.Report(ctx, status)
		b.options.Notice(status)
	}
	tell("pulling the image " + name + ", once")
	stream, err := d.ImagePull(ctx, name, image.PullOptions{RegistryAuth: credentials(ctx, name)})
	if err == nil {
		layers := &pullProgress{layers: map[string]byteCount{}, lastReport: time.Now(), report: func(done, total core.Size) {
			if done < total {
				tell(fmt.Sprintf("pulling %s: %s of %s", name, done, total))
			} else {
				tell("unpacking " + name)
			}
		}}
		err = readMessages(stream, layers.update)
	}
	return d.failure(err, "pull the image "+name, "check its name and the daemon's network, `docker login` if it is private, or `docker build` it if it is your own")
}

// message is one line of the progress that a daemon streams during a long call.
type message struct {
	ID, Status     string
	ProgressDetail byteCount
	// API 1.48 deprecates Error for ErrorDetail.
	Error       string
	ErrorDetail struct{ Message string }
}

type byteCount struct{ Current, Total core.Size }

// readMessages reads a progress stream to its end. The daemon reports failures in the stream, after a successful HTTP status.
func readMessages(stream io.ReadCloser, update func(message)) error {
	defer stream.Close()
	for lines := json.NewDecoder(stream); ; {
		var m message
		switch err := lines.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.Error != "" || m.ErrorDetail.Message != "":
			return errors.New(cmp.Or(m.ErrorDetail.Message, m.Error))
		}
		update(m)
	}
}

// pullProgress adds up the layers of a pull.
type pullProgress struct {
	layers     map[string]byteCount
	lastReport time.Time
	report     func(done, total core.Size)
}

func (p *pullProgress) update(m message) {
	switch m.Status {
	case "Downloading":
		p.layers[m.ID] = m.ProgressDetail
	case "Download complete":
		p.layers[m.ID] = byteCount{p.layers[m.ID].Total, p.layers[m.ID].Total}
	case "Extracting":
	default:
		return
	}
	if time.Since(p.lastReport) < progressInterval {
		return
	}
	var sum byteCount
	for _, layer := range p.layers {
		sum.Current, sum.Total = sum.Current+layer.Current, sum.Total+layer.Total
	}
	p.lastReport = time.Now()
	p.report(sum.Current, sum.Total)
}

// credentials returns what `docker login` saved for an image's registry. Without any, the pull is anonymous.
func credentials(ctx context.Context, name string) string {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return ""
	}
	config, err := loadClientConfig()
	if err != nil {
		return ""
	}
	server := reference.Domain(named)
	if server == "docker.io" {
		server = "https://index.docker.io/v1/"
	}
	saved, exact := config.Auths[server]
	for address, other := range config.Auths {
		// A login may be filed under the registry's URL.
		if parsed, err := url.Parse(address); !exact && err == nil && parsed.Host == server {
			saved = other
		}
	}
	login := registry.AuthConfig{ServerAddress: server, IdentityToken: saved.IdentityToken}
	if pair, err := base64.StdEncoding.DecodeString(saved.Auth); err == nil {
		login.Username, login.Password, _ = strings.Cut(string(pair), ":")
	}
	helper, own := config.CredHelpers[server]
	if !own {
		helper = config.CredsStore
	}
	if helper != "" {
		askHelper(ctx, helper, &login)
	}
	encoded, _ := registry.EncodeAuthConfig(login) // plain strings always encode
	return encoded
}

// askHelper asks the program that keeps the user's logins, such as the macOS keychain's.
func askHelper(ctx context.Context, helper string, login *registry.AuthConfig) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "docker-credential-"+helper, "get")
	cmd.Stdin = strings.NewReader(login.ServerAddress)
	var saved struct{ Username, Secret string }
	switch out, err := cmd.Output(); {
	case err != nil || json.Unmarshal(out, &saved) != nil:
	case saved.Username == "<token>":
		login.IdentityToken = saved.Secret
	default:
		login.Username, login.Password = saved.Username, saved.Secret
	}
}
