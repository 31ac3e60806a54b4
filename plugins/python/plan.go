package main

import (
	"context"
	"strconv"

	"sandbox/core/sdk"
)

// cellPath is where box/_sandbox/cells.py reads each cell.
const cellPath = sdk.SupportDir + "cell.py"

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	if req.GetCell() == 0 {
		return &sdk.RunPlan{
			Files:   []*sdk.File{sdk.InWorkDir(req.GetSource())},
			Handoff: []string{lastValueMode(req.GetLastValue(), req.GetSource().GetContent())},
		}, nil
	}
	return &sdk.RunPlan{
		Files:   []*sdk.File{{Path: cellPath, Content: req.GetSource().GetContent()}},
		Handoff: []string{strconv.Itoa(int(req.GetCell()))},
	}, nil
}
