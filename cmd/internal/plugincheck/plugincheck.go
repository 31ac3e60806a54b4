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

type checker struct {
	out    io.Writer
	file   pluginhost.Executable
	engine *core.Engine
	failed bool
}

// Run prints a line for each check of the plugin at path, and reports whether all passed.
func Run(ctx context.Context, out io.Writer, sys *system.System, path string) (passed bool, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return false, err
	}
	c := &checker{out: out, engine: sys.ProbeEngine()}
	if c.file, err = sys.Plugins.Executable(path); err != nil {
		return false, err
	}
	host := sys.Plugins.Only(path)
	defer host.Close()
	c.engine.Languages = host

	var description *sdk.Description
	if !c.report("file", c.file.Verify()) ||
		!c.report("handshake", c.withProcess(ctx, func(*pluginhost.Process) error { return nil })) ||
		!c.report("description", c.describe(ctx, &description)) {
		return false, nil
	}
	c.report("names", c.checkNames(ctx, description, sys.Engine.Languages))
	for _, language := range description.GetLanguages() {
		c.checkLanguage(ctx, language)
	}
	c.report("end of stdin", c.withProcess(ctx, exitsWithHost))
	return !c.failed, nil
}

func (c *checker) checkLanguage(ctx context.Context, l *sdk.Language) {
	name := l.GetName() + ": "
	c.report(name+"fields", checkFields(l))
	c.report(name+"inspect hello", c.withProcess(ctx, func(p *pluginhost.Process) error { return inspectHello(ctx, p, l) }))
	for _, sample := range stressSamples(l) {
		c.report(name+"inspect "+sample.name, c.withProcess(ctx, func(p *pluginhost.Process) error {
			_, err := inspect(ctx, p, l, sample.source)
			return err
		}))
	}
	c.report(name+"concurrent calls", c.withProcess(ctx, func(p *pluginhost.Process) error { return callConcurrently(ctx, p, l) }))
	if c.offersParser(ctx, l) {
		c.report(name+"toolchain's parser", c.checkToolchainParser(ctx, l))
	}
	if c.report(name+"plan", c.withProcess(ctx, func(p *pluginhost.Process) error { return planHello(ctx, p, l) })) &&
		c.report(name+"hello in a box", c.runHello(ctx, l, "")) && l.GetWorker().GetCells() {
		c.report(name+"cells", c.runCells(ctx, l))
	}
}

func (c *checker) report(check string, err error) (passed bool) {
	if err == nil {
		fmt.Fprintf(c.out, "ok      %s\n", check)
		return true
	}
	c.failed = true
	fmt.Fprintf(c.out, "FAILED  %s\n        The plugin %s.\n", check, core.Printable(err.Error()))
	return false
}

// withProcess runs a check on a new process, so that a crash fails only that check and no restart hides it.
func (c *checker) withProcess(ctx context.Context, check func(*pluginhost.Process) error) error {
	process, err := c.file.Start(ctx)
	if err != nil {
		return err
	}
	err = check(process)
	process.End()
	if errors.Is(err, errCrashed) {
		return fmt.Errorf("%w%s: no input may end it, so guard the parser (in Go, with sdk.Guard) and any state that calls share", err, process.StderrSummary())
	}
	return err
}

var errCrashed = errors.New("crashed")

// callMethod makes a call with the time that a host would give it.
func callMethod[T any](ctx context.Context, method string, call func(context.Context) (T, error)) (T, error) {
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
	case <-p.CloseStdin():
		return nil
	case <-time.After(exitTimeout):
		return fmt.Errorf("still ran %s after its stdin had ended: read stdin, and exit at its end", exitTimeout)
	}
}
