package runner

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/gateway"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

// guestFootprint is roughly the memory that a guest and its namespaces use.
const guestFootprint = 6 * core.MiB

// usualRoot is the folder with a box's own files, where the backend can choose it.
const usualRoot = "/sandbox"

// instance is a box with the host's link to its guest.
type instance struct {
	box  core.Box
	link *link.Link
	// afterClose is set for a forked box.
	afterClose func()
	// gateway is nil where nothing is granted.
	gateway *gateway.Gateway

	backend   string
	resources core.Resources
	timeZone  string
	// executable and identity are those of the current job's toolchain.
	executable string
	identity   string
	sourceName string
	// footprint is roughly the memory that the box uses while it waits.
	footprint core.Size
	layers    []core.Layer
	folder    workFolder
	// installed has the box's toolchains and interpreters its running ones, by plugin.
	installed    map[string]installation
	interpreters map[string]*interpreter
	// The next job's build is in either built or sealed.
	built  []core.Blob
	sealed []sealedFile
	// processes counts those that were started, and peakMemory is the highest use that was reported for the box.
	processes  int
	peakMemory core.Size
	// clock is set from when a step with a limit on its CPU time is queued, until it is supervised.
	clock *clock
	// spare is true while an interpreter is started that no call is waiting for.
	spare bool
	// inSession is true if the box serves the calls of a session.
	inSession bool
	// awake is set if that is an awake session.
	awake *awakeBox

	// looked is when the latest look at the mounts' folders began. The box shows all that the host had done by then.
	mounts   []core.HostMount
	looked   time.Time
	arrivals *arrivals
	// views are those of the edit mounts. Once viewsRestored is set, they show the session's changes at viewsRevision.
	views         []*view
	viewsRestored bool
	viewsRevision string
	// hasUnstored is true if the views have files that only this box has.
	hasUnstored bool
}

// open starts a box.
func (p placement) open(ctx context.Context, spec core.BoxSpec, grants *gateway.Gateway) (s *instance, err error) {
	s = &instance{interpreters: map[string]*interpreter{}, gateway: grants, layers: spec.Layers, footprint: guestFootprint, backend: p.backend.Name(), resources: spec.Resources, executable: p.toolchain.Executable, identity: p.toolchain.Identity}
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

// Alive is false for a box that has ended or is stale. The pool asks just before it hands a box out.
func (s *instance) Alive() bool {
	return s.link.Alive() && (len(s.mounts) > 0 && s.arrivals.coveredBy(s.looked) || !s.stale())
}

// stale reports whether the box's view of a mount is out of date. If not, the box shows the host's folders as they are now.
func (s *instance) stale() bool {
	now := s.arrivals.beginLook(s.mounts)
	if box, ok := s.box.(interface{ Stale() bool }); ok && box.Stale() || slices.ContainsFunc(s.views, (*view).hidesHostChange) {
		return true
	}
	s.looked = now
	for _, v := range s.views {
		if !v.copied {
			v.since = now
		}
	}
	return false
}

func (s *instance) Footprint() core.Size { return s.footprint }

func (s *instance) Close() {
	_ = s.box.Close()
	if s.afterClose != nil {
		s.afterClose()
	}
}

// use fills the placeholders of later steps for a job of the shape.
func (s *instance) use(shape core.Shape) {
	toolchain := s.installed[shape.Language.Describe().Plugin].toolchainOf(shape.Language.Describe())
	s.executable, s.identity, s.sourceName = toolchain.Executable, toolchain.Identity, shape.SourceName
}

// spawn queues the start of a process.
func (s *instance) spawn(start wire.Start) process {
	s.processes++
	return s.link.Spawn(start)
}

// check waits until the guest has handled all that is queued. If dir is set and can't be entered, problem says why.
func (s *instance) check(dir string) (problem string, err error) {
	s.link.SetDeadline(time.Now().Add(sendTimeout))
	defer s.link.SetDeadline(time.Time{})
	return s.link.Check(dir)
}

// start fills a step's placeholders. The user's arguments are added afterwards, so they are never expanded.
func (s *instance) start(step core.Step, args []string, control bool) wire.Start {
	cpus := strconv.Itoa(s.resources.CPUs)
	variables := map[string]string{
		"HOME": path.Join(s.box.Root(), wire.HomeDir), "USER": wire.UserName, "LOGNAME": wire.UserName, "LANG": "C.UTF-8",
		// Numeric libraries would start a thread for each of the host's cores, and try to bind it to that core.
		"OMP_NUM_THREADS": cpus, "OPENBLAS_NUM_THREADS": cpus, "MKL_NUM_THREADS": cpus, "KMP_AFFINITY": "disabled",
	}
	maps.Copy(variables, s.box.Variables())
	if s.timeZone != "" {
		variables["TZ"] = s.timeZone
	}
	if s.gateway != nil {
		maps.Copy(variables, s.gateway.Variables())
	}
	for name, value := range step.Variables {
		variables[name] = s.expand(value)[0]
	}
	return wire.Start{Command: append(s.expand(step.Command...), args...), Variables: variables, Control: control}
}

// startCode is start for a step that runs the job's code.
func (s *instance) startCode(step core.Step, args []string, control bool, shape core.Shape) wire.Start {
	step.Command = s.locateSource(step.Command, shape)
	start := s.start(step, args, control)
	start.Dir = s.workdir(shape)
	s.addProjectVariables(start.Variables, shape)
	maps.Copy(start.Variables, shape.Variables)
	return start
}

// workdir is the folder in which the shape's code starts. A request names it as a box with its own root has it, and a box
// that shares the host's root has its folders elsewhere.
func (s *instance) workdir(shape core.Shape) string {
	dir := cmp.Or(shape.Workdir, path.Join(usualRoot, wire.WorkDir))
	within := func(folder string) bool { return strings.HasPrefix(dir+"/", folder+"/") }
	switch {
	case s.box.Root() == usualRoot || slices.ContainsFunc(shape.Mounts, func(mount core.HostMount) bool { return within(mount.Path) }):
		return dir
	case within("/tmp"):
		return path.Join(s.box.Root(), dir)
	case within(usualRoot):
		return path.Join(s.box.Root(), strings.TrimPrefix(dir, usualRoot))
	}
	return dir
}

// locateSource makes the source's path absolute for code that starts outside the working folder.
func (s *instance) locateSource(words []string, shape core.Shape) []string {
	if s.workdir(shape) == path.Join(s.box.Root(), wire.WorkDir) {
		return words
	}
	const source = "${BOX}/" + wire.WorkDir + "/${SOURCE}"
	located := make([]string, len(words))
	for i, word := range words {
		if path.Clean(word) == shape.SourceName {
			word = "${SOURCE}"
		}
		located[i] = strings.NewReplacer(source, source, "./${SOURCE}", source, "${SOURCE}", source).Replace(word)
	}
	return located
}

func (s *instance) expand(templates ...string) []string {
	placeholders := strings.NewReplacer("${BOX}", s.box.Root(), "${TOOLCHAIN}", s.executable, "${SOURCE}", s.sourceName,
		"${MEMORY}", strconv.FormatInt(int64(s.resources.Memory), 10), "${SPARE}", strconv.FormatBool(s.spare))
	words := make([]string, len(templates))
	for i, template := range templates {
		words[i] = placeholders.Replace(template)
	}
	return words
}

// runStep runs a step without input, and writes both of its streams to output.
func (s *instance) runStep(ctx context.Context, start wire.Start, timeout time.Duration, output io.Writer) (stepResult, error) {
	p := s.spawn(start)
	if err := p.Feed(nil); err != nil {
		return stepResult{}, err
	}
	return s.supervise(ctx, p, false, timeout, output, output)
}
