package core

import "context"

// Rationale is a decision with all that went into it.
type Rationale struct {
	Decision Decision
	// Question is "code" or "tool".
	Question string
	// Input is the [CodeQuery] or [ToolQuery] that the policy was given.
	Input any
}

// ExplainTool says how [Engine.AdmitTool] would decide, and records nothing.
func (e *Engine) ExplainTool(ctx context.Context, call ToolCall) (Rationale, error) {
	query, _, err := e.toolQuery(call)
	if err != nil {
		return Rationale{}, err
	}
	decision, err := e.Policy.DecideTool(ctx, query)
	return Rationale{Decision: decision, Question: "tool", Input: query}, err
}

// ExplainCode says how [Engine.Run] would decide. Nothing runs, and nothing is recorded.
func (e *Engine) ExplainCode(ctx context.Context, call Call) (Rationale, error) {
	seen, watched := &policySpy{Policy: e.Policy}, *e
	watched.Policy = seen
	if _, err := watched.Check(ctx, call); err != nil {
		return Rationale{}, err
	}
	return seen.rationale, seen.err
}

// policySpy keeps the question that a policy was asked about code, and its answer.
type policySpy struct {
	Policy
	rationale Rationale
	err       error
}

func (w *policySpy) DecideCode(ctx context.Context, query CodeQuery) (Decision, error) {
	decision, err := w.Policy.DecideCode(ctx, query)
	w.rationale, w.err = Rationale{Decision: decision, Question: "code", Input: query}, err
	return decision, err
}
