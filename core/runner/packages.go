package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/gateway"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/layers"
)

// A tool is a step of a plugin's that makes a layer. It runs none of a caller's code, so it has limits of its own.
const (
	toolTimeout   = 15 * time.Minute
	maxLayerFiles = 100_000
	maxLayerSize  = 2 * core.GiB
)

var toolResources = core.Resources{Memory: 6 * core.GiB, Disk: 4 * core.GiB, CPUs: 2, Processes: 256}

const (
	noticeAfter = time.Second
	keepFailure = 3 * time.Minute
)

// errNotAsked means that a box would have to fetch something, which only an admitted job may have it do.
var errNotAsked = errors.New("not fetched yet")

// packages gives the layer with a shape's packages, if it has any.
func (r *Runner) packages(ctx context.Context, p placement, shape core.Shape, job *core.Job) ([]core.Layer, error) {
	if len(shape.Packages) == 0 {
		return nil, nil
	}
	language := shape.Language.Describe()
	layer := core.Layer{Name: language.Installer.Folder, Key: layers.Key(append([]string{language.Plugin, p.toolchain.Identity}, shape.Packages...)...)}
	var found bool
	if layer.Dir, found = r.options.Layers.Find(layer.Key); found {
		return []core.Layer{layer}, nil
	}
	if job == nil {
		return nil, errNotAsked
	}
	if failure, ok := r.unheard.LoadAndDelete(layer.Key); ok {
		return nil, failure.(error)
	}
	began := time.Now()
	var installErr, err error
	layer.Dir, err = r.options.Layers.Make(ctx, layer.Key, func(into *os.Root) error {
		installErr = r.install(ctx, p, job, into)
		return installErr
	})
	if err != nil && installErr == nil {
		err = jobError{err} // the cache is the same for every backend
	}
	// The caller may have left. Were the failure not kept, each retry would start the install anew, and be told to retry.
	if err != nil && ctx.Err() == nil && job.Patience > 0 && time.Since(began) > job.Patience/2 {
		r.unheard.Store(layer.Key, err)
		time.AfterFunc(keepFailure, func() { r.unheard.Delete(layer.Key) })
	}
	return []core.Layer{layer}, err
}

// install first gives the installer no registry. If the toolchain has every package, that succeeds on any backend, and
// the user's settings are never read.
func (r *Runner) install(ctx context.Context, p placement, job *core.Job, into *os.Root) error {
	err := p.runInstaller(ctx, job, []byte(`{"urls": []}`), nil, into)
	if _, lacking := errors.AsType[jobError](err); !lacking || ctx.Err() != nil {
		return err
	}
	registry, err := r.options.Registry(ctx, job.Language.Describe())
	if err != nil {
		return jobError{err}
	}
	hosts, err := registryHosts(registry)
	if err != nil {
		return jobError{err}
	}
	// An install that is over in a moment, or fails at once, needs no announcing.
	notice := time.AfterFunc(noticeAfter, func() {
		r.options.Notice("installing " + strings.Join(job.Packages, ", ") + ", once for this toolchain")
	})
	defer notice.Stop()
	return p.runInstaller(ctx, job, registry, gateway.New(core.Grants{Hosts: hosts}, gateway.Options{Registry: true}), into)
}

// runInstaller gives a [jobError] if there was a box and the installer failed in it.
func (p placement) runInstaller(ctx context.Context, job *core.Job, registry []byte, grants *gateway.Gateway, into *os.Root) error {
	s, err := p.open(ctx, core.BoxSpec{Resources: toolResources}, grants)
	if err != nil {
		return err
	}
	defer s.Close()
	if grants != nil {
		defer grants.Open(job.Caller, job.Witness)()
	}
	installer := job.Language.Describe().Installer
	s.link.Put("", installer.Files)
	s.link.Put(wire.SupportDir, []core.Blob{{Path: "registry.json", Data: registry}})
	if err := s.runTool(ctx, installer.Step, job.Packages, installer.Folder, into); err != nil {
		return jobError{core.Errorf(core.ErrBadRequest, "%.200s could not be installed: %w", strings.Join(job.Packages, ", "), err)}
	}
	return nil
}

// runTool runs a step, and copies the folder that it filled.
func (s *station) runTool(ctx context.Context, step core.Step, args []string, folder string, into *os.Root) error {
	output := core.NewCapture(2 * core.KiB)
	s.link.Then(link.Folder{Dir: folder, Files: maxLayerFiles, Bytes: maxLayerSize, Sink: link.SaveIn(into)})
	ending, err := s.runQuietly(ctx, s.start(step, args, false), toolTimeout, output)
	if err != nil {
		return err
	}
	if outcome := s.outcome(ending); outcome.Status != core.StatusOK {
		said := core.Printable(strings.Join(strings.Fields(output.String()), " "))
		if outcome.Status == core.StatusError && said != "" {
			return errors.New(said)
		}
		return fmt.Errorf("it ended as %s, with exit code %d: %s", outcome.Status, outcome.ExitCode, cmp.Or(said, "try again"))
	}
	s.link.SetDeadline(time.Now().Add(toolTimeout))
	notes, err := s.link.Collect()
	if err == nil && len(notes) > 0 {
		err = errors.New(notes[0])
	}
	return err
}

func registryHosts(registry []byte) ([]string, error) {
	var settings struct{ URLs []string }
	if err := json.Unmarshal(registry, &settings); err != nil {
		return nil, core.Errorf(core.ErrUnavailable, "the registry's settings are not JSON (%w): set registry under [languages.NAME] in config.toml", err)
	}
	var hosts []string
	for _, address := range settings.URLs {
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return nil, core.Errorf(core.ErrUnavailable, "one of your package registries is not a web address: set registry under [languages.NAME] in config.toml")
		}
		hosts = append(hosts, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
	}
	return hosts, nil
}
