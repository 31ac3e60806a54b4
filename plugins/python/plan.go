package main

import (
	"bytes"
	"context"
	"strconv"

	"sandbox/core/sdk"
)

// cellPath is where box/_sandbox/cells.py reads each cell.
const cellPath = sdk.SupportDir + "cell.py"

// magicsPath tells the interpreter to load box/_sandbox/magics.py, which other code does without.
const magicsPath = sdk.SupportDir + "python-magics"

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	t := translate(req.GetSource().GetContent())
	if req.GetGraded() {
		t.refuseNotebookSyntax()
	}
	if refused := t.refused(); len(refused) > 0 {
		return &sdk.RunPlan{Errors: refused}, nil
	}
	plan := planPython(req, &sdk.File{Path: req.GetSource().GetPath(), Content: t.text})
	if t.changed() && bytes.Contains(t.text, []byte(runtime)) {
		plan.Files = append(plan.Files, &sdk.File{Path: magicsPath})
	}
	return plan, nil
}

func planPython(req *sdk.PlanRequest, source *sdk.File) *sdk.RunPlan {
	if req.GetCell() == 0 {
		return &sdk.RunPlan{
			Files:   []*sdk.File{sdk.InWorkDir(source)},
			Handoff: []string{lastValueMode(req.GetLastValue(), source.GetContent()), strconv.FormatBool(req.GetGraded())},
		}
	}
	return &sdk.RunPlan{
		Files:   []*sdk.File{{Path: cellPath, Content: source.GetContent()}},
		Handoff: []string{strconv.Itoa(int(req.GetCell()))},
	}
}
