package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Notebook is code cells to run in order, in one session. Each is admitted and recorded like any call, and the first
// that fails ends the run. If any needs approval, a person is asked once, about all of them, before the first runs.
type Notebook struct {
	Cells []string
	// Ran, if set, hears how each cell ended. Blank cells are passed over. An error that it returns ends the run.
	Ran func(index int, result Result, err error) error
}

// notebookApproval lets the cells that a person was shown run, each once.
type notebookApproval struct {
	approval Approval
	// session is the caller's name for the session, which the binding has in place of a temporary one.
	session, binding string
}

func (n *notebookApproval) covers(t *task) bool {
	return n != nil && t.cell(n.session).binding() == n.binding
}

// cell leaves out of a task what only differs with how its notebook is run and printed.
func (t *task) cell(session string) *task {
	cell := *t
	cell.Session, cell.source.Path, cell.limits.Output = session, "", 0
	return &cell
}

// eachCell visits the call for each cell that has code, until visit returns false.
func eachCell(call Call, visit func(index int, cell Call) bool) {
	cells := call.Notebook.Cells
	call.Notebook, call.ID, call.Answer, call.Ticket = nil, "", nil, nil
	for i, source := range cells {
		if strings.TrimSpace(source) == "" {
			continue
		}
		if call.Code = source; !visit(i, call) {
			return
		}
		// Sent again, they would undo what a cell did to them.
		call.Files = nil
	}
}

func cellName(index int) string { return fmt.Sprint("code cell ", index+1) }

// notebookAdmission is what the policy says of the cells that could run.
type notebookAdmission struct {
	// whole is the first cell's task, with the text of all as its source.
	whole    *task
	facts    Facts
	decision Decision
	bindings map[int]string
	// packages are the call's, and those that the cells install.
	packages []string
}

// admitNotebook stops at a cell that is refused, which reports that itself when its turn comes.
func (e *Engine) admitNotebook(ctx context.Context, call Call) notebookAdmission {
	n := notebookAdmission{facts: Facts{Findings: []Finding{}}, decision: Decision{Verdict: Allow}, bindings: map[int]string{}}
	var text, bindings strings.Builder
	eachCell(call, func(i int, cell Call) bool {
		t, err := e.validate(ctx, cell)
		if err != nil {
			return false
		}
		facts, decision, err := e.decide(ctx, t)
		if err != nil || decision.Verdict == Deny {
			return false
		}
		t, n.packages = t.cell(call.Session), sortedUnion(n.packages, t.Packages)
		n.whole, n.bindings[i] = cmp.Or(n.whole, t), t.binding()
		bindings.WriteString(n.bindings[i])
		fmt.Fprintf(&text, "--- %s ---\n%s\n", cellName(i), strings.TrimRight(string(t.source.Data), "\n"))
		n.facts.Findings = append(n.facts.Findings, findingsIn(cellName(i), facts.Findings)...)
		for _, reason := range decision.Reasons {
			if !slices.Contains(n.decision.Reasons, reason) {
				n.decision.Reasons = append(n.decision.Reasons, reason)
			}
		}
		if decision.Verdict == Ask {
			n.decision.Verdict = Ask
		}
		return true
	})
	if n.whole != nil {
		// The text alone does not tell where one cell ends and the next begins.
		n.whole.ID, n.whole.source.Data, n.whole.Origin = call.ID, []byte(text.String()), call.Origin+bindings.String()
		n.facts.Findings = sampleFindings(n.facts.Findings)
	}
	return n
}

func (r *run) attemptNotebook(ctx context.Context) (Result, error) {
	n := r.engine.admitNotebook(ctx, r.call)
	if slices.ContainsFunc(n.packages, func(name string) bool { return !slices.Contains(r.call.Packages, name) }) {
		// Every cell gets them, because a session loses its variables when its packages change.
		r.call.Packages = n.packages
		n = r.engine.admitNotebook(ctx, r.call)
	}
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case n.whole != nil && (n.decision.Verdict == Ask || r.saidNo()):
		r.result.Language = n.whole.language.Describe().Name
		return r.enforce(ctx, n.whole, n.facts, n.decision, func(Record) (Result, error) { return r.runCells(ctx, n.bindings) })
	case r.saidNo():
		return Result{}, Errorf(ErrBadRequest, "the notebook was not run, because the answer was no")
	case !r.call.Ticket.Next():
		return Result{}, errRetry
	}
	r.abandon(ctx)
	return r.runCells(ctx, nil)
}

// runCells gives the result of the last cell that it ran. The approved are the bindings that the run's approval covers.
func (r *run) runCells(ctx context.Context, approved map[int]string) (result Result, err error) {
	e, call := r.engine, r.call
	if call.Session == "" {
		call.Session = "notebook-" + NewID()[:10]
		defer func() {
			if problem := e.CloseSession(context.WithoutCancel(ctx), call.Caller, call.Session); problem != nil && !errors.Is(problem, ErrNotFound) {
				err = errors.Join(err, fmt.Errorf("the notebook's session %s could not be closed (%w): see `sandbox sessions`", call.Session, problem))
			}
		}()
	}
	result = r.result
	result.Status = StatusOK
	eachCell(call, func(i int, call Call) bool {
		cell := e.newRun(call)
		if binding, ok := approved[i]; ok {
			cell.cover = &notebookApproval{approval: r.approval, session: r.call.Session, binding: binding}
		}
		result, err = cell.finish(ctx)
		r.started = r.started || cell.started
		if ran := r.call.Notebook.Ran; ran != nil {
			err = cmp.Or(ran(i, result, err), err)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", cellName(i), err)
		}
		return err == nil && result.Status == StatusOK
	})
	return result, err
}

// checkNotebook gives the strictest verdict on any cell, and says which cell each remark is about.
func (e *Engine) checkNotebook(ctx context.Context, call Call) (all Assessment, err error) {
	all = Assessment{Verdict: Allow, Reasons: []string{}, Warnings: []string{}, Findings: []Finding{}, SyntaxErrors: []SyntaxError{}}
	eachCell(call, func(i int, cell Call) bool {
		var one Assessment
		if one, err = e.Check(ctx, cell); err != nil {
			err = fmt.Errorf("%s: %w", cellName(i), err)
			return false
		}
		all.add(one, cellName(i))
		return true
	})
	if err == nil && all.Language == "" {
		err = Errorf(ErrBadRequest, "the notebook has no code to check: add a code cell")
	}
	return all, err
}

func (a *Assessment) add(one Assessment, place string) {
	a.Language, a.Mode = one.Language, one.Mode
	if a.Verdict == Allow || one.Verdict == Deny {
		a.Verdict = one.Verdict
	}
	for _, reason := range one.Reasons {
		a.Reasons = append(a.Reasons, place+": "+reason)
	}
	for _, warning := range one.Warnings {
		a.Warnings = append(a.Warnings, place+": "+warning)
	}
	a.Findings = append(a.Findings, findingsIn(place, one.Findings)...)
	for _, source := range one.Uninspected {
		source.File = cmp.Or(source.File, place)
		a.Uninspected = append(a.Uninspected, source)
	}
	for _, syntaxError := range one.SyntaxErrors {
		syntaxError.File = cmp.Or(syntaxError.File, place)
		a.SyntaxErrors = append(a.SyntaxErrors, syntaxError)
	}
}

func findingsIn(place string, findings []Finding) []Finding {
	placed := slices.Clone(findings)
	for i := range placed {
		placed[i].File = cmp.Or(placed[i].File, place)
	}
	return placed
}
