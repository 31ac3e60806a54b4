package runner

import (
	"context"
	"io"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/gateway"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

// guestFootprint is about what a guest and its namespaces hold.
const guestFootprint = 6 * core.MiB

// station is a box with the host's link to its guest.
type station struct {
	box  core.Box
	link *link.Link
	// gateway is nil where nothing is granted.
	gateway *gateway.Gateway

	backend    string
	resources  core.Resources
	executable string
	// identity is the toolchain's.
	identity   string
	sourceName string
	// footprint is about what the box holds while it waits.
	footprint core.Size
	inSession bool
}

// open starts a box.
func (p placement) open(ctx context.Context, spec core.BoxSpec, grants *gateway.Gateway) (s *station, err error) {
	s = &station{gateway: grants, footprint: guestFootprint, backend: p.backend.Name(), resources: spec.Resources, executable: p.toolchain.Executable, identity: p.toolchain.Identity}
	spec.Toolchain, spec.Loopback = p.toolchain, grants != nil
	if s.box, err = p.backend.Start(ctx, spec); err != nil {
		return nil, err
	}
	if s.link, err = link.Open(s.box); err != nil {
		s.Close()
		return nil, err
	}
	if grants != nil {
		go grants.Serve(s.link.Listen(grants.Addresses()))
	}
	return s, nil
}

func (s *station) Alive() bool { return s.link.Alive() }

func (s *station) Close() { _ = s.box.Close() }

// start fills a step's placeholders. The user's arguments come after that, and so stay as they are.
func (s *station) start(step core.Step, args []string, control bool) wire.Start {
	cpus := strconv.Itoa(s.resources.CPUs)
	variables := map[string]string{
		"HOME": path.Join(s.box.Root(), wire.HomeDir), "USER": wire.UserName, "LOGNAME": wire.UserName, "LANG": "C.UTF-8",
		// Numeric libraries would start a thread for each of the host's cores, and try to pin it.
		"OMP_NUM_THREADS": cpus, "OPENBLAS_NUM_THREADS": cpus, "MKL_NUM_THREADS": cpus, "KMP_AFFINITY": "disabled",
	}
	maps.Copy(variables, s.box.Variables())
	if s.gateway != nil {
		maps.Copy(variables, s.gateway.Variables())
	}
	for name, value := range step.Variables {
		variables[name] = s.expand(value)[0]
	}
	return wire.Start{Command: append(s.expand(step.Command...), args...), Variables: variables, Control: control}
}

func (s *station) expand(templates ...string) []string {
	placeholders := strings.NewReplacer("${BOX}", s.box.Root(), "${TOOLCHAIN}", s.executable, "${SOURCE}", s.sourceName)
	words := make([]string, len(templates))
	for i, template := range templates {
		words[i] = placeholders.Replace(template)
	}
	return words
}

// runQuietly runs a step that has no input, and whose two streams are one.
func (s *station) runQuietly(ctx context.Context, start wire.Start, timeout time.Duration, output io.Writer) (ending, error) {
	s.link.Start(start)
	if err := s.link.Feed(nil); err != nil {
		return ending{}, err
	}
	return s.supervise(ctx, timeout, output, output)
}
