package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/pool"
)

// bootTimeout bounds the start of an interpreter. It is not part of a run's time.
const bootTimeout = time.Minute

// station is a box that is ready for a job: its guest answers, and its worker, if the language has one, waits for code.
type station struct {
	box     core.Box
	link    *link.Link
	backend string
	shape   core.Shape
	expand  *strings.Replacer
}

func (s *station) Close() { _ = s.box.Close() }

func (r *Runner) boot(shape core.Shape) pool.Boot[*station] {
	return func(ctx context.Context) (*station, error) {
		language := shape.Language.Describe()
		s := &station{shape: shape}
		var toolchain core.Toolchain
		err := r.firstWorking(ctx, func(backend core.Backend) (err error) {
			if toolchain, err = backend.Toolchain(ctx, language); err != nil {
				return core.Errorf(errUnsuited, "%w", err)
			}
			s.backend = backend.Name()
			s.box, err = backend.Start(ctx, core.BoxSpec{Toolchain: toolchain, Resources: shape.Resources})
			return err
		})
		if err != nil {
			return nil, err
		}
		s.expand = strings.NewReplacer("${BOX}", s.box.Root(), "${TOOLCHAIN}", toolchain.Executable, "${SOURCE}", shape.SourceName)
		if s.link, err = link.Open(s.box); err == nil && language.Worker != nil {
			err = s.bootWorker(ctx, language.Worker)
		}
		if err != nil {
			s.Close()
			return nil, core.Errorf(core.ErrUnavailable, "%s did not start in its box (%w): run `sandbox doctor`", toolchain.Executable, err)
		}
		return s, nil
	}
}

func (s *station) bootWorker(ctx context.Context, worker *core.Worker) error {
	s.link.Put("", worker.Files)
	s.link.Start(s.start(worker.Step, nil, true))
	complaints := core.NewCapture(core.KiB)
	ending, err := s.supervise(ctx, bootTimeout, complaints, complaints)
	switch {
	case err != nil:
		return err
	case ending.Message != nil:
		return nil
	case ending.OutOfMemory:
		return fmt.Errorf("it needs more than the memory limit of %s", s.shape.Resources.Memory)
	case ending.stoppedAs != "":
		return errors.New("it was not ready in time")
	}
	return fmt.Errorf("exit code %d: %s", ending.Exit.Code, core.Printable(strings.TrimSpace(complaints.String())))
}

// start fills a step's placeholders. The user's arguments come after that, and so stay as they are.
func (s *station) start(step core.Step, args []string, control bool) wire.Start {
	cpus := strconv.Itoa(s.shape.Resources.CPUs)
	variables := map[string]string{
		"HOME": path.Join(s.box.Root(), wire.HomeDir), "USER": wire.UserName, "LOGNAME": wire.UserName, "LANG": "C.UTF-8",
		// Numeric libraries would start a thread for each of the host's cores, and try to pin it.
		"OMP_NUM_THREADS": cpus, "OPENBLAS_NUM_THREADS": cpus, "MKL_NUM_THREADS": cpus, "KMP_AFFINITY": "disabled",
	}
	maps.Copy(variables, s.box.Variables())
	for name, value := range step.Variables {
		variables[name] = s.expand.Replace(value)
	}
	return wire.Start{Command: append(s.expandAll(step.Command), args...), Variables: variables, Control: control}
}

func (s *station) expandAll(templates []string) []string {
	words := make([]string, len(templates))
	for i, template := range templates {
		words[i] = s.expand.Replace(template)
	}
	return words
}
