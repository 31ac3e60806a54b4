package core

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	maxContexts = 32
	// maxWaitingCells bounds those of one context, which have no place in the server's queue.
	maxWaitingCells = 32
)

// cellContext is a context of a live session.
type cellContext struct {
	CellContext
	language    Language
	interpreter Interpreter
	isDefault   bool
	// turn is full while a cell runs.
	turn    chan struct{}
	cells   atomic.Int32
	removed atomic.Bool
}

// addContext gives the default context that there is, if one is asked for.
func (s *awakeSession) addContext(live *liveAwake, language Language, dir string, isDefault bool) (*cellContext, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := language.Describe().Name
	if i := slices.IndexFunc(live.contexts, func(c *cellContext) bool { return c.isDefault && c.Language == name }); isDefault && i >= 0 {
		return live.contexts[i], nil
	}
	if len(live.contexts) >= maxContexts {
		return nil, Errorf(ErrBadRequest, "the session has the most contexts allowed (%d): remove one", maxContexts)
	}
	interpreter, err := live.box.Interpreter(language, dir)
	if err != nil {
		return nil, err
	}
	c := &cellContext{
		CellContext: CellContext{ID: NewID(), Language: name, Dir: dir},
		language:    language, interpreter: interpreter, isDefault: isDefault, turn: make(chan struct{}, 1),
	}
	live.contexts = append(live.contexts, c)
	return c, nil
}

func (s *awakeSession) findContext(live *liveAwake, id string) (*cellContext, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(live.contexts, func(c *cellContext) bool { return c.ID == id }); i >= 0 {
		return live.contexts[i], nil
	}
	return nil, noContext(id)
}

func noContext(id string) error {
	return Errorf(ErrNotFound, "the session has no context %.80q: it was removed, or was lost with the session's processes", id)
}

func (s *awakeSession) cellLanguage(ctx context.Context, name string) (Language, error) {
	return s.engine.Languages.Lookup(ctx, cmp.Or(strings.ToLower(strings.TrimSpace(name)), defaultCellLanguage))
}

// CreateContext implements [AwakeCells]. It makes the folder if that is not there.
func (s *awakeSession) CreateContext(ctx context.Context, name, dir string) (CellContext, error) {
	live, err := s.running()
	if err != nil {
		return CellContext{}, err
	}
	language, err := s.cellLanguage(ctx, name)
	if err == nil {
		dir, err = awakePath(dir)
	}
	if err != nil {
		return CellContext{}, err
	}
	if info, problem := live.box.Stat(ctx, dir); problem != nil || !info.Mode.IsDir() {
		if _, err := s.MakeDir(ctx, dir); err != nil {
			return CellContext{}, err
		}
	}
	if err := s.record("add context", ""); err != nil {
		return CellContext{}, err
	}
	c, err := s.addContext(live, language, dir, false)
	if err != nil {
		return CellContext{}, err
	}
	return c.CellContext, nil
}

// Contexts implements [AwakeCells].
func (s *awakeSession) Contexts() ([]CellContext, error) {
	live, err := s.running()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	contexts := []CellContext{}
	for _, c := range live.contexts {
		contexts = append(contexts, c.CellContext)
	}
	return contexts, nil
}

// changeContext finds a context, and records what is about to be done to it.
func (s *awakeSession) changeContext(id, event string) (live *liveAwake, c *cellContext, err error) {
	if live, err = s.running(); err != nil {
		return nil, nil, err
	}
	if c, err = s.findContext(live, id); err != nil {
		return nil, nil, err
	}
	return live, c, s.record(event, "")
}

// RestartContext implements [AwakeCells].
func (s *awakeSession) RestartContext(_ context.Context, id string) error {
	_, c, err := s.changeContext(id, "restart context")
	if err == nil {
		c.interpreter.Stop()
	}
	return err
}

// RemoveContext implements [AwakeCells].
func (s *awakeSession) RemoveContext(_ context.Context, id string) error {
	live, c, err := s.changeContext(id, "remove context")
	if err != nil {
		return err
	}
	s.mu.Lock()
	live.contexts = slices.DeleteFunc(live.contexts, func(other *cellContext) bool { return other == c })
	s.mu.Unlock()
	c.removed.Store(true)
	c.interpreter.Stop()
	// A cell that was about to start may have made another process.
	go func() {
		c.turn <- struct{}{}
		c.interpreter.Close()
		<-c.turn
	}()
	return nil
}

func (s *awakeSession) contextOf(ctx context.Context, live *liveAwake, cell Cell) (*cellContext, error) {
	if cell.Context != "" {
		return s.findContext(live, cell.Context)
	}
	language, err := s.cellLanguage(ctx, cell.Language)
	if err != nil {
		return nil, err
	}
	return s.addContext(live, language, AwakeHome, true)
}

// RunCell implements [AwakeCells].
func (s *awakeSession) RunCell(ctx context.Context, cell Cell) (result CellResult, err error) {
	live, err := s.running()
	if err != nil {
		return result, err
	}
	if Size(len(cell.Code)) > MaxCodeSize {
		return result, Errorf(ErrBadRequest, "the code is larger than the limit of %s: send its data as files instead", MaxCodeSize)
	}
	c, err := s.contextOf(ctx, live, cell)
	if err != nil {
		return result, err
	}
	defer c.cells.Add(-1)
	if c.cells.Add(1) > maxWaitingCells {
		return result, Errorf(ErrBusy, "the context has %d cells waiting: try again when some have run", maxWaitingCells)
	}
	a := &awakeCall{session: s, live: live, language: c.language, source: CleanText([]byte(cell.Code)), env: cell.Env, dir: c.Dir}
	if c.Language == "python" {
		a.source = dedent(a.source)
	}
	a.execute = func(ctx context.Context, t *task) (_ int, err error) {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if c.removed.Load() {
			return 0, noContext(c.ID)
		}
		if err := s.stillRunning(live); err != nil {
			return 0, err
		}
		a.start(cell.Admission)
		cell.Code, cell.Env = string(t.source.Data), t.Env
		cell.Stdout, cell.Stderr = cmp.Or(cell.Stdout, io.Discard), cmp.Or(cell.Stderr, io.Discard)
		if lacking := slices.DeleteFunc(slices.Clone(t.Packages), func(name string) bool { return slices.Contains(t.packages, name) }); len(lacking) > 0 {
			_, _ = fmt.Fprintf(cell.Stderr, "sandbox: an awake session can't add packages, so it uses what it already has of: %s\n", strings.Join(lacking, ", "))
		}
		if result, err = c.interpreter.Run(ctx, cell); result.Error != nil {
			return 1, err
		}
		return 0, err
	}
	outcome, err := a.admit(ctx, cell.Admission)
	switch {
	case err != nil || a.started:
		return result, cmp.Or(err, ctx.Err())
	case outcome.Status == StatusCompileError:
		a.start(cell.Admission)
		return CellResult{Error: &CellError{Name: "SyntaxError", Value: outcome.Message, Traceback: outcome.Stderr}}, nil
	}
	return result, refusal(ctx, outcome)
}

// firstIndent captures what comes before the first line that is neither blank nor a comment.
var firstIndent = regexp.MustCompile(`(?m)^([ \t]*)[^\s#]`)

// dedent takes a Python cell's first indentation off each line that has it, as IPython does. Apps indent cells with their own source.
func dedent(code []byte) []byte {
	first := firstIndent.FindSubmatch(code)
	if first == nil || len(first[1]) == 0 {
		return code
	}
	dedented := make([]byte, 0, len(code))
	for line := range bytes.Lines(code) {
		dedented = append(dedented, bytes.TrimPrefix(line, first[1])...)
	}
	return dedented
}

// SyntaxCellError is the error of a cell that does not parse. It is nil if there are no problems.
func SyntaxCellError(problems []SyntaxError) *CellError {
	if len(problems) == 0 {
		return nil
	}
	return &CellError{Name: "SyntaxError", Value: problems[0].String(), Traceback: FormatSyntaxErrors(problems)}
}

// CellOutputs reads the files of an interpreter's outputs folder.
func CellOutputs(files []Blob) []Output {
	outputs := []Output{}
	for _, file := range files {
		if bundle, isTable := strings.CutSuffix(file.Path, ".table"); isTable {
			data := strings.ToValidUTF8(string(file.Data), "\uFFFD")
			outputs = append(outputs, Output{MIMEType: MIMETable, Data: data, Bundle: bundle, IsResult: strings.HasSuffix(bundle, "-result")})
		} else {
			form, _ := richOutputs(Outcome{Displays: []Blob{file}})
			outputs = append(outputs, form...)
		}
	}
	return outputs
}
