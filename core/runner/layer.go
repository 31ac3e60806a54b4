package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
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

// layer finds a layer's folder, and for an admitted job has fill make it if there is none.
func (r *Runner) layer(ctx context.Context, layer core.Layer, job *core.Job, fill func(*os.Root) error) ([]core.Layer, error) {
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
	var fillErr, err error
	layer.Dir, err = r.options.Layers.Make(ctx, layer.Key, func(into *os.Root) error {
		fillErr = fill(into)
		return fillErr
	})
	if err != nil && fillErr == nil {
		err = jobError{err} // the cache is the same for every backend
	}
	// The caller may have left. Were the failure not kept, each retry would start the work anew, and be told to retry.
	if err != nil && ctx.Err() == nil && job.Patience > 0 && time.Since(began) > job.Patience/2 {
		r.unheard.Store(layer.Key, err)
		time.AfterFunc(keepFailure, func() { r.unheard.Delete(layer.Key) })
	}
	return []core.Layer{layer}, err
}

// announce tells the user of work that is not over in a moment.
func (r *Runner) announce(work string) (done func()) {
	notice := time.AfterFunc(noticeAfter, func() { r.options.Notice(work) })
	return func() { notice.Stop() }
}

// hostFailure explains an error of runTool's that is no fault of the tool or of what it was asked for, and gives nil for
// any other.
func hostFailure(what string, err error) error {
	if _, inCache := errors.AsType[*fs.PathError](err); inCache {
		return core.FileError(what, "the cache", err)
	}
	if errors.Is(err, link.ErrLost) {
		return core.Errorf(core.ErrUnavailable, "%s: %w", what, err)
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
		return fmt.Errorf("it ended as %s, with exit code %d: %s", outcome.Status, outcome.ExitCode, cmp.Or(ending.Unmetered, said, "it printed nothing"))
	}
	s.link.SetDeadline(time.Now().Add(toolTimeout))
	notes, err := s.link.Collect()
	if err == nil && len(notes) > 0 {
		err = errors.New(notes[0])
	}
	return err
}
