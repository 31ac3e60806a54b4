package main

import (
	"bytes"
	"context"
	_ "embed"

	"mvdan.cc/sh/v3/syntax"

	"sandbox/core/sdk"
)

//go:embed box/start.sh
var startScript []byte

//go:embed box/python.sh
var pythonScript []byte

const (
	pythonPath = sdk.SupportDir + "bash/bin/python"
	startPath  = sdk.SupportDir + "bash/start.sh"
	// copyDir has the script that Bash really reads, for the reason that box/start.sh gives.
	copyDir = sdk.SupportDir + "bash/copy/"
)

// Plan passes the script as a file, which leaves stdin to the program. Scripts that came with it are written as they were
// inspected, because Bash would read other commands from a file that has CR or CRLF line ends.
func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	source := req.GetSource()
	files := []*sdk.File{sdk.InWorkDir(source)}
	for _, script := range req.GetSiblings() {
		files = append(files, sdk.InWorkDir(script))
	}
	// Bash would quote a faulty first line with the added call, so such a script runs from its own file.
	if !hasErrorOnFirstLine(source.GetContent()) {
		files = append(files, &sdk.File{Path: copyDir + source.GetPath(), Content: append([]byte("sandbox_start; "), source.GetContent()...)})
	}
	return &sdk.RunPlan{Files: append(files, &sdk.File{Path: startPath, Content: startScript}, &sdk.File{Path: pythonPath, Content: pythonScript}), Run: &sdk.Step{
		Command: []string{sdk.Executable, "--", sdk.SourceName}, Variables: map[string]string{"BASH_ENV": sdk.BoxRoot + "/" + startPath},
	}}, nil
}

func hasErrorOnFirstLine(script []byte) bool {
	line, _, _ := bytes.Cut(script, []byte("\n"))
	if len(line) > safeBytes {
		return false
	}
	_, err := syntax.NewParser().Parse(bytes.NewReader(line), "")
	return err != nil && !syntax.IsIncomplete(err) && !bytes.Contains(line, []byte("<<"))
}
