package runner

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

//go:embed awake_shell.sh
var awakeShell string

const (
	// awakeVariable asks an interpreter for errorFile, and for the data of tables.
	awakeVariable = "SANDBOX_AWAKE"
	errorFile     = "error.json"
	shellCell     = wire.SupportDir + "/cell"
	// interrupts is how often a cell is interrupted, a second apart, before its interpreter is killed.
	interrupts = 5
)

// awakeInterpreter implements [core.Interpreter]. It has a folder that is laid out as a box's root is, with a link to its
// working folder, so that several of one plugin can run at once.
type awakeInterpreter struct {
	box      *awakeBox
	language core.Language
	// folder is its root beneath the box's, and dir its working folder.
	folder, dir string

	// Only Run uses these. The process started with defaults, and its last cell had variables on top of those.
	cells               int
	defaults, variables map[string]string
	takesContext        bool

	// mu guards current.
	mu      sync.Mutex
	current *interpreterProcess
}

// interpreterProcess is one life of an interpreter.
type interpreterProcess struct {
	*link.AwakeProcess
	answers chan []string
	// ended is closed once exit and err are set.
	ended chan struct{}
	exit  wire.Exit
	err   error

	// mu guards the streams, which are nil between cells, and is held during a write.
	mu             sync.Mutex
	stdout, stderr io.Writer
	// broken is signalled when a write fails.
	broken chan struct{}
}

// Interpreter implements [core.AwakeBox].
func (b *awakeBox) Interpreter(language core.Language, dir string) (core.Interpreter, error) {
	description := language.Describe()
	if !hasCells(description) && description.Name != core.ShellLanguage {
		return nil, core.Errorf(core.ErrBadRequest, "%s keeps no variables between cells: run it with a command", description.Name)
	}
	if in := b.booted.Load(); in != nil && in.dir == dir && in.language.Describe().Name == description.Name && b.booted.CompareAndSwap(in, nil) {
		return in, nil
	}
	_, err := b.toolchain(description)
	return b.newInterpreter(language, dir), err
}

func (b *awakeBox) newInterpreter(language core.Language, dir string) *awakeInterpreter {
	return &awakeInterpreter{box: b, language: language, dir: dir, folder: fmt.Sprint("context-", b.contexts.Add(1))}
}

func (in *awakeInterpreter) root() string { return path.Join(in.box.instance.box.Root(), in.folder) }

func (in *awakeInterpreter) isShell() bool { return !hasCells(in.language.Describe()) }

func (in *awakeInterpreter) put(ctx context.Context, links map[string]string, files []core.Blob) error {
	in.box.mu.Lock()
	defer in.box.mu.Unlock()
	return in.box.put(ctx, in.folder, links, files)
}

// prepare sends the interpreter's files, and says how to start it.
func (in *awakeInterpreter) prepare(ctx context.Context, cell core.Cell) (start wire.Start, err error) {
	b, description := in.box, in.language.Describe()
	start = wire.Start{Dir: in.dir, Control: true}
	if in.isShell() {
		var executable string
		executable, start.Variables, err = b.shell(ctx, in.language)
		start.Command = []string{executable, "--norc", "-c", awakeShell, path.Base(executable)}
		return start, err
	}
	expand, err := b.expander(description, in.root())
	if err != nil {
		return start, err
	}
	for _, word := range description.Worker.Step.Command {
		start.Command = append(start.Command, expand(word))
	}
	// Some variables count only at a start. The interpreter needs its step's own, and gets the session's for those later.
	start.Variables = b.baseVariables()
	for name, value := range b.variables {
		if cell.Env[name] == value { // a value that the cell replaces has not been admitted
			start.Variables[name] = value
		}
	}
	if start.Variables["PYTHONUSERBASE"] == "" && description.Plugin == "python" {
		// Python would run the .pth files beneath the home, which nobody has inspected. The plugin adds that folder without them.
		start.Variables["PYTHONNOUSERSITE"] = awakeVariable
	}
	for name, value := range description.Worker.Step.Variables {
		start.Variables[name] = expand(value)
	}
	if start.Variables[awakeVariable] = "1"; len(b.preload) > 0 {
		start.Variables["SANDBOX_PRELOAD"] = strings.Join(b.preload, ",")
	}
	links := map[string]string{wire.WorkDir: in.dir}
	for _, layer := range b.instance.layers {
		links[layer.Name] = path.Join(b.instance.box.Root(), layer.Name)
	}
	return start, in.put(ctx, links, description.Worker.Files)
}

// process gives the running interpreter, and starts one if there is none. What a start prints goes to the cell.
func (in *awakeInterpreter) process(ctx context.Context, cell core.Cell) (p *interpreterProcess, ready bool, err error) {
	in.mu.Lock()
	p = in.current
	in.mu.Unlock()
	if p != nil {
		select {
		case <-p.ended:
			_, _ = io.WriteString(cell.Stderr, "sandbox: the context's interpreter ended after its last cell, so its variables are lost\n")
		default:
			return p, true, nil
		}
	}
	start, err := in.prepare(ctx, cell)
	if err != nil {
		return nil, false, err
	}
	p = &interpreterProcess{answers: make(chan []string, 1), ended: make(chan struct{}), broken: make(chan struct{}, 1), stdout: cell.Stdout, stderr: cell.Stderr}
	if p.AwakeProcess, err = in.box.start(ctx, start, false); err != nil {
		return nil, false, err
	}
	go p.read()
	in.mu.Lock()
	in.current = p
	in.mu.Unlock()
	in.cells, in.defaults, in.variables = 0, start.Variables, nil
	answer := p.await(ctx, in.box, nil)
	in.takesContext = slices.Contains(answer, "context")
	return p, answer != nil, nil
}

func (p *interpreterProcess) read() {
	defer close(p.ended)
	forward := func(to *io.Writer) io.Writer {
		return writerFunc(func(data []byte) (int, error) {
			p.mu.Lock()
			if *to == nil {
				p.mu.Unlock()
				time.Sleep(core.UnreadOutputPause)
				return len(data), nil
			}
			defer p.mu.Unlock()
			_, err := (*to).Write(data)
			if err != nil {
				offer(p.broken, struct{}{})
			}
			return len(data), err
		})
	}
	stdout, stderr := forward(&p.stdout), forward(&p.stderr)
	for {
		if p.exit, p.err = p.Next(stdout, stderr); p.err != nil || len(p.exit.Answer) == 0 {
			return
		}
		if len(p.answers) > 0 { // code can send any number
			time.Sleep(core.UnreadOutputPause)
		}
		offer(p.answers, p.exit.Answer)
	}
}

// offer drops a value for which the channel has no room.
func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (p *interpreterProcess) connect(stdout, stderr io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stdout, p.stderr = stdout, stderr
}

// await gives the next answer, or nil if the interpreter has ended. It is interrupted once ctx ends or its reader has gone.
func (p *interpreterProcess) await(ctx context.Context, box *awakeBox, send func() error) []string {
	defer p.connect(nil, nil)
	if send != nil && send() != nil {
		p.kill()
	}
	var again <-chan time.Time
	for cancelled, broken, sent := ctx.Done(), p.broken, 0; ; again = time.After(time.Second) {
		select {
		case answer := <-p.answers:
			return answer
		case <-p.ended:
			return nil
		case <-cancelled:
		case <-broken:
		case <-again:
		}
		switch cancelled, broken = nil, nil; {
		case box.frozen.Load():
		case sent < interrupts:
			sent++
			_ = p.Signal(context.WithoutCancel(ctx), "SIGINT") // its end is awaited in any case
		default:
			p.kill()
		}
	}
}

func (p *interpreterProcess) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), killGrace)
	defer cancel()
	_ = p.Signal(ctx, "SIGKILL") // it may have ended
	select {
	case <-p.ended:
	case <-ctx.Done():
		p.Abandon()
	}
}

// Run implements [core.Interpreter].
func (in *awakeInterpreter) Run(ctx context.Context, cell core.Cell) (result core.CellResult, err error) {
	p, ready, err := in.process(ctx, cell)
	if err != nil {
		return result, err
	}
	var answer []string
	if ready {
		files, message, problems, err := in.plan(ctx, cell)
		if err != nil || len(problems) > 0 {
			return core.CellResult{Error: core.SyntaxCellError(problems)}, err
		}
		if err := cmp.Or(in.put(ctx, nil, files), ctx.Err()); err != nil {
			return result, err
		}
		in.cells, in.variables = in.cells+1, cell.Env
		result.Count = in.cells
		for len(p.answers) > 0 || len(p.broken) > 0 { // code can send an answer at any time
			select {
			case <-p.answers:
			case <-p.broken:
			}
		}
		p.connect(cell.Stdout, cell.Stderr)
		answer = p.await(ctx, in.box, func() error { return p.Send(context.WithoutCancel(ctx), message) })
	}
	if answer == nil {
		in.take(p)
		if !in.box.instance.link.Alive() {
			return result, p.err
		}
	}
	if result.Outputs, result.Error, err = in.collect(cell.Stderr); answer == nil {
		result.Error = in.lossError(p.exit)
	} else if code, _ := strconv.Atoi(answer[len(answer)-1]); code != 0 && result.Error == nil {
		result.Error = &core.CellError{Name: "ExitCode", Value: strconv.Itoa(code & 0xff), Traceback: core.ExitMessage(code & 0xff)}
	}
	return result, err
}

func (in *awakeInterpreter) lossError(exit wire.Exit) *core.CellError {
	text := fmt.Sprintf("The interpreter ended with exit code %d, so its variables are lost.", exit.Code)
	if exit.Signal == "killed" {
		text = fmt.Sprintf("The interpreter was killed, so its variables are lost. It was restarted, ignored an interrupt, or passed the memory limit of %s.", in.box.instance.resources.Memory)
	}
	return &core.CellError{Name: "InterpreterEnded", Value: text, Traceback: text}
}

// plan gives the files and the message that have the interpreter run a cell.
func (in *awakeInterpreter) plan(ctx context.Context, cell core.Cell) (files []core.Blob, message string, problems []core.SyntaxError, err error) {
	changes := variableChanges(in.variables, cell.Env, in.defaults)
	if in.isShell() {
		var script []byte
		for _, change := range changes {
			// Bash would run commands that are in the value of an integer or an array, such as OPTIND, until that is unset.
			name, _, isSet := strings.Cut(change, "=")
			if script = fmt.Appendln(script, "builtin unset -v", core.ShellQuote(name)); isSet {
				script = fmt.Appendln(script, "builtin export", core.ShellQuote(change))
			}
		}
		return []core.Blob{{Path: shellCell, Data: []byte(cell.Code)}, {Path: shellCell + ".env", Data: script}}, path.Join(in.root(), shellCell), nil, nil
	}
	description := in.language.Describe()
	var fields []string
	if len(changes) > 0 && !in.takesContext {
		return nil, "", nil, core.Errorf(core.ErrUnsuited, "a %s context takes no environment variables: leave them out", description.Name)
	} else if len(changes) > 0 {
		fields = append([]string{"context", "", strconv.Itoa(len(changes))}, changes...)
	}
	plan, err := in.language.Plan(ctx, core.Blob{Path: "main" + description.Extensions[0], Data: []byte(cell.Code)}, nil, in.cells+1)
	expand, _ := in.box.expander(description, in.root()) // the interpreter has started
	fields = append(fields, "cell")
	for _, field := range plan.Handoff {
		fields = append(fields, expand(field))
	}
	return plan.Files, strings.Join(fields, "\x00"), plan.Errors, err
}

// variableChanges gives NAME=VALUE for each variable to set, and NAME for each to remove.
func variableChanges(had, want, defaults map[string]string) (changes []string) {
	for name := range had {
		if _, stays := want[name]; stays {
			continue
		}
		if value, has := defaults[name]; has {
			name += "=" + value
		}
		changes = append(changes, name)
	}
	for name, value := range want {
		if old, has := had[name]; !has || old != value {
			changes = append(changes, name+"="+value)
		}
	}
	return changes
}

// collect takes what the cell has left in the outputs folder.
func (in *awakeInterpreter) collect(notices io.Writer) (outputs []core.Output, failure *core.CellError, err error) {
	if in.isShell() {
		return nil, nil, nil
	}
	var files []core.Blob
	in.box.mu.Lock()
	notes, err := in.box.collect(link.Folder{Dir: in.folder + "/" + wire.OutputsDir, Files: maxDisplays, Bytes: maxDisplayed, Sink: link.Keep(&files), Empty: true})
	in.box.mu.Unlock()
	for _, note := range notes {
		_, _ = fmt.Fprintln(notices, "sandbox:", note)
	}
	files = slices.DeleteFunc(files, func(file core.Blob) bool {
		if file.Path == errorFile && json.Unmarshal(file.Data, &failure) != nil {
			// The interpreter could not finish the file, and has printed the error instead.
			text := fmt.Sprintf("The cell failed, and its error is in stderr because the disk of %s is full: delete some files.", in.box.instance.resources.Disk)
			failure = &core.CellError{Name: "DiskFull", Value: text, Traceback: text}
		}
		return file.Path == errorFile
	})
	return core.CellOutputs(files), failure, err
}

// take forgets the current process, if that is p or p is nil, and returns it.
func (in *awakeInterpreter) take(p *interpreterProcess) *interpreterProcess {
	in.mu.Lock()
	defer in.mu.Unlock()
	if p != nil && p != in.current {
		return nil
	}
	p, in.current = in.current, nil
	return p
}

// Stop implements [core.Interpreter].
func (in *awakeInterpreter) Stop() {
	if p := in.take(nil); p != nil {
		p.kill()
	}
}

// Close implements [core.Interpreter].
func (in *awakeInterpreter) Close() {
	in.Stop()
	in.box.mu.Lock()
	defer in.box.mu.Unlock()
	tree := in.box.instance.link.WriteTree(".")
	_ = cmp.Or(tree.Remove(in.folder), tree.Close()) // what is left only takes some of the box's disk
}
