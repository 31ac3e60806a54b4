// Package plugincheck is the conformance kit for language plugins. It knows a plugin only by the protocol.
package plugincheck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbox/core"
	"sandbox/core/pluginhost"
	"sandbox/core/sdk"
	"sandbox/core/system"
)

const exitTimeout = 5 * time.Second

type trial struct {
	out    io.Writer
	file   pluginhost.Executable
	engine *core.Engine
	failed bool
}

// Run prints a line for each check of the plugin at path, and says whether all passed.
func Run(ctx context.Context, out io.Writer, sys *system.System, path string) (passed bool, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return false, err
	}
	t := &trial{out: out, engine: sys.ProbeEngine()}
	if t.file, err = sys.Plugins.Executable(path); err != nil {
		return false, err
	}
	host := sys.Plugins.Only(path)
	defer host.Close()
	t.engine.Languages = host

	var description *sdk.Description
	if !t.report("file", t.file.Verify()) ||
		!t.report("handshake", t.with(ctx, func(*pluginhost.Process) error { return nil })) ||
		!t.report("description", t.describe(ctx, &description)) {
		return false, nil
	}
	t.report("names", t.checkNames(ctx, description, sys.Engine.Languages))
	for _, language := range description.GetLanguages() {
		t.tryLanguage(ctx, language)
	}
	t.report("end of stdin", t.with(ctx, exitsWithHost))
	return !t.failed, nil
}

func (t *trial) tryLanguage(ctx context.Context, l *sdk.Language) {
	name := l.GetName() + ": "
	t.report(name+"fields", checkFields(l))
	t.report(name+"inspect hello", t.with(ctx, func(p *pluginhost.Process) error { return inspectHello(ctx, p, l) }))
	for _, sample := range hardSamples(l) {
		t.report(name+"inspect "+sample.name, t.with(ctx, func(p *pluginhost.Process) error {
			_, err := inspect(ctx, p, l, sample.source)
			return err
		}))
	}
	t.report(name+"concurrent calls", t.with(ctx, func(p *pluginhost.Process) error { return callConcurrently(ctx, p, l) }))
	if t.offersParser(ctx, l) {
		t.report(name+"toolchain's parser", t.askToolchain(ctx, l))
	}
	if t.report(name+"plan", t.with(ctx, func(p *pluginhost.Process) error { return planHello(ctx, p, l) })) &&
		t.report(name+"hello in a box", t.sayHello(ctx, l, "")) && l.GetWorker().GetCells() {
		t.report(name+"cells", t.runCells(ctx, l))
	}
}

func (t *trial) report(check string, err error) (passed bool) {
	if err == nil {
		fmt.Fprintf(t.out, "ok      %s\n", check)
		return true
	}
	t.failed = true
	fmt.Fprintf(t.out, "FAILED  %s\n        The plugin %s.\n", check, core.Printable(err.Error()))
	return false
}

// with gives a check a process of its own, so that a crash fails only that check and no restart hides it.
func (t *trial) with(ctx context.Context, check func(*pluginhost.Process) error) error {
	process, err := t.file.Start(ctx)
	if err != nil {
		return err
	}
	err = check(process)
	process.End()
	if errors.Is(err, errCrashed) {
		return fmt.Errorf("%w%s: no input may end it, so guard the parser (in Go, with sdk.Guard) and any state that calls share", err, process.LastWords())
	}
	return err
}

var errCrashed = errors.New("crashed")

// ask makes a call with the time that a host would give it.
func ask[T any](ctx context.Context, method string, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, pluginhost.CallTimeout)
	defer cancel()
	answer, err := call(ctx)
	switch status.Code(err) {
	case codes.OK:
	case codes.Unavailable:
		err = fmt.Errorf("%w in %s", errCrashed, method)
	case codes.DeadlineExceeded:
		err = fmt.Errorf("did not answer %s within %s: limit its CPU time, and report source that exceeds the limit as uninspected", method, pluginhost.CallTimeout)
	case codes.Unimplemented:
		err = fmt.Errorf("lacks %s: serve all of sandbox.plugin.v1.Plugin", method)
	case codes.ResourceExhausted:
		err = fmt.Errorf("refused the size of %s: accept messages of up to %s", method, core.Size(sdk.MaxMessageBytes))
	default:
		err = fmt.Errorf("failed in %s (%.300s): answer every call, with a syntax error for source that doesn't parse", method, status.Convert(err).Message())
	}
	return answer, err
}

func exitsWithHost(p *pluginhost.Process) error {
	select {
	case <-p.HangUp():
		return nil
	case <-time.After(exitTimeout):
		return fmt.Errorf("still ran %s after its stdin had ended: read stdin, and exit at its end", exitTimeout)
	}
}
