package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

// A tool is a plugin's step that makes a layer. It runs none of a caller's code, so it has limits of its own.
const (
	toolTimeout   = 15 * time.Minute
	maxLayerFiles = 100_000
	maxLayerSize  = 2 * core.GiB
)

var toolResources = core.Resources{Memory: 6 * core.GiB, Disk: 4 * core.GiB, CPUs: 2, Processes: 256}

const installErrorTTL = 3 * time.Minute

// errNeedsFetch means that a box would have to fetch something, which is allowed only for an admitted job.
var errNeedsFetch = errors.New("not fetched yet")

// layer finds a layer's folder. If there is none and the job was admitted, it calls fill to make it.
func (r *Runner) layer(ctx context.Context, layer core.Layer, job *core.Job, fill func(*os.Root) error) ([]core.Layer, error) {
	var found bool
	if layer.Dir, found = r.options.Layers.Find(layer.Key); found {
		return []core.Layer{layer}, nil
	}
	if job == nil {
		return nil, errNeedsFetch
	}
	if failure, ok := r.installErrors.LoadAndDelete(layer.Key); ok {
		if refused, ok := errors.AsType[refusedError](failure.(error)); ok {
			return nil, fmt.Errorf("%w. %s", refused.error, refused.refusal)
		}
		return nil, failure.(error)
	}
	began := time.Now()
	var fillErr, err error
	layer.Dir, err = r.options.Layers.Make(ctx, layer.Key, func(into *os.Root) error {
		fillErr = fill(into)
		return fillErr
	})
	if err != nil && fillErr == nil {
		err = jobError{err} // the cache is the same for every backend
	}
	// The caller may have been told to retry. Without the saved error, each retry would start again and be told the same.
	if err != nil && ctx.Err() == nil && job.Patience > 0 && time.Since(began) > job.Patience/2 {
		r.installErrors.Store(layer.Key, err)
		time.AfterFunc(installErrorTTL, func() { r.installErrors.Delete(layer.Key) })
	}
	return []core.Layer{layer}, err
}

// hostFailure explains an error from runTool that neither the tool nor the request caused. It returns nil for any
// other error.
func hostFailure(what string, err error) error {
	if _, inCache := errors.AsType[*fs.PathError](err); inCache {
		return core.FileError(what, "the cache", err)
	}
	if errors.Is(err, link.ErrLost) {
		return core.Errorf(core.ErrUnavailable, "%s: %w", what, err)
	}
	return nil
}

// runTool runs a step, and copies the folder that it filled. The watcher gets what the step prints.
func (s *instance) runTool(ctx context.Context, start wire.Start, watcher io.Writer, folder string, into *os.Root) error {
	output := core.NewCapture(2 * core.KiB)
	s.link.Then(link.Folder{Dir: folder, Files: maxLayerFiles, Bytes: maxLayerSize, Sink: link.SaveIn(into)})
	result, err := s.runStep(ctx, start, toolTimeout, io.MultiWriter(output, watcher))
	if err != nil {
		return err
	}
	if outcome := s.outcome(result); outcome.Status != core.StatusOK {
		printed := core.Printable(strings.Join(strings.Fields(output.String()), " "))
		if outcome.Status == core.StatusError && printed != "" {
			return errors.New(printed)
		}
		return fmt.Errorf("it ended as %s, with exit code %d: %s", outcome.Status, outcome.ExitCode, cmp.Or(result.Unmetered, printed, "it printed nothing"))
	}
	notes, err := s.link.Collect()
	if err == nil && len(notes) > 0 {
		err = errors.New(notes[0])
	}
	return err
}
