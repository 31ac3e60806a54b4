package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"sandbox/core"
	"sandbox/core/gateway"
	"sandbox/core/guest/wire"
	"sandbox/core/layers"
)

// packages gives the layer with a shape's packages, if it has any.
func (r *Runner) packages(ctx context.Context, p placement, shape core.Shape, job *core.Job) ([]core.Layer, error) {
	if len(shape.Packages) == 0 {
		return nil, nil
	}
	language := shape.Language.Describe()
	layer := core.Layer{Name: language.Installer.Folder, Key: layers.Key(append([]string{language.Plugin, p.toolchain.Identity}, shape.Packages...)...)}
	if job != nil && job.Installing != nil {
		if _, found := r.options.Layers.Find(layer.Key); !found {
			defer job.Installing(shape.Packages)()
		}
	}
	return r.layer(ctx, layer, job, func(into *os.Root) error {
		var refused atomic.Pointer[core.Connection]
		watched := *job
		watched.Witness = func(connection core.Connection) error {
			if !connection.Allowed {
				refused.Store(&connection)
			}
			return job.Witness(connection)
		}
		err := r.install(ctx, p, &watched, into)
		if connection := refused.Load(); err != nil && connection != nil {
			return refusedError{err, connection.Refusal()}
		}
		return err
	})
}

// refusedError is an install's failure after a refused connection. Only the call that began the install hears of that
// connection, so a retry has to be told.
type refusedError struct {
	error
	refusal string
}

func (e refusedError) Unwrap() error { return e.error }

// install first gives the installer no registry. If the toolchain has every package, that succeeds on any backend, and
// the user's settings are never read.
func (r *Runner) install(ctx context.Context, p placement, job *core.Job, into *os.Root) error {
	err := p.runInstaller(ctx, job, []byte(`{"urls": []}`), nil, into)
	if !errors.Is(err, core.ErrBadRequest) || ctx.Err() != nil {
		return err
	}
	settings, err := r.options.Registry(ctx, job.Language.Describe())
	if err != nil {
		return jobError{err}
	}
	from, err := parseRegistry(settings)
	if err != nil {
		return jobError{err}
	}
	var proxyErr atomic.Pointer[error]
	options := gateway.Options{Registry: true, Upstream: from.proxyFor, UpstreamFailed: func(err error) { proxyErr.Store(&err) }}
	defer r.announce(ctx, "installing "+strings.Join(job.Packages, ", "), nil)()
	err = p.runInstaller(ctx, job, from.settings, gateway.New(core.Grants{Hosts: from.hosts}, options), into)
	if cause := proxyErr.Load(); err != nil && cause != nil && ctx.Err() == nil {
		return jobError{core.Errorf(core.ErrUnavailable, "%.200s could not be installed, because %.300s: check the address and login in HTTPS_PROXY, HTTP_PROXY or the installer's own settings",
			strings.Join(job.Packages, ", "), core.Printable((*cause).Error()))}
	}
	return err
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
	if err := s.runTool(ctx, s.start(installer.Step, job.Packages, false), io.Discard, installer.Folder, into); err != nil {
		what := fmt.Sprintf("%.200s could not be installed", strings.Join(job.Packages, ", "))
		return jobError{cmp.Or(hostFailure(what, err), core.Errorf(core.ErrBadRequest, "%s: %w", what, err))}
	}
	return nil
}
