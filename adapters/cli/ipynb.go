package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sandbox/core"
)

// maxNotebookSize is generous because old outputs make up most of a notebook.
const maxNotebookSize = 128 * core.MiB

// object is a JSON object. A notebook stays in this form so that what we don't know is written back as it was.
type object = map[string]any

// notebook is a file in Jupyter's nbformat 4.
type notebook struct {
	document object
	// cells are the code cells.
	cells []cell
}

type cell struct {
	fields object
	source string
}

func isNotebook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

func readNotebook(path string) (*notebook, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxNotebookSize)+1))
	if err != nil {
		return nil, err
	}
	if core.Size(len(data)) > maxNotebookSize {
		return nil, fmt.Errorf("%s is larger than the limit of %s: clear its outputs", path, maxNotebookSize)
	}
	n, err := parseNotebook(core.CleanText(data))
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return n, nil
}

// parseNotebook returns errors that are worded to follow the file's name.
func parseNotebook(data []byte) (*notebook, error) {
	const saveAgain = "open it in Jupyter and save it again"
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &struct{}{})); ok {
		return nil, fmt.Errorf("is not valid JSON (line %d: %w): fix that line, or restore the file", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	n := &notebook{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&n.document)
	version, hasVersion := n.document["nbformat"].(json.Number)
	cells, hasCells := n.document["cells"].([]any)
	switch {
	case hasVersion && version != "4":
		return nil, fmt.Errorf("is in nbformat %.10s, and only 4 can be read: convert it with `jupyter nbconvert --to notebook --nbformat 4`", version)
	case err != nil || !hasVersion || !hasCells:
		return nil, errors.New(`is not a notebook, as it lacks "nbformat" or a list of "cells": ` + saveAgain)
	}
	for i, item := range cells {
		fields, _ := item.(object)
		kind, hasKind := fields["cell_type"].(string)
		source, hasSource := joinLines(fields["source"])
		if !hasKind || (kind == "code" && !hasSource) {
			return nil, fmt.Errorf(`lacks "cell_type" or the text of "source" in entry %d of its cells: %s`, i+1, saveAgain)
		}
		switch kind {
		case "code":
			n.cells = append(n.cells, cell{fields, source})
		case "markdown", "raw":
		default:
			return nil, fmt.Errorf(`has the unknown "cell_type" %.40q in entry %d of its cells: make it "code", "markdown" or "raw"`, kind, i+1)
		}
	}
	return n, nil
}

// joinLines reads the format's text, which is a string or a list of them.
func joinLines(value any) (string, bool) {
	lines, isList := value.([]any)
	if !isList {
		lines = []any{value}
	}
	var text strings.Builder
	for _, item := range lines {
		line, ok := item.(string)
		if !ok {
			return "", false
		}
		text.WriteString(line)
	}
	return text.String(), true
}

func splitLines(text string) []string { return slices.AppendSeq([]string{}, strings.Lines(text)) }

// language is empty where the notebook names none.
func (n *notebook) language() string {
	metadata, _ := n.document["metadata"].(object)
	read := func(section, key string) string {
		fields, _ := metadata[section].(object)
		text, _ := fields[key].(string)
		return text
	}
	return cmp.Or(read("kernelspec", "language"), read("language_info", "name"))
}

// encode lays the file out as Jupyter does.
func (n *notebook) encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(n.document)
	return out.Bytes(), err
}

func (c cell) clear() { c.fields["execution_count"], c.fields["outputs"] = nil, []object{} }

// record puts a result in the cell. A failed cell's stderr is its traceback.
func (c cell) record(count int, result core.Result) {
	outputs := []object{}
	addStream := func(name, text string) {
		if text != "" {
			outputs = append(outputs, object{"output_type": "stream", "name": name, "text": splitLines(text)})
		}
	}
	addStream("stdout", result.Stdout)
	if result.Status == core.StatusOK {
		addStream("stderr", result.Stderr)
	}
	var bundle object
	for i, output := range result.Outputs {
		if i == 0 || output.Bundle != result.Outputs[i-1].Bundle {
			bundle = object{}
			value := object{"output_type": "display_data", "data": bundle, "metadata": object{}}
			if output.IsResult {
				value["output_type"], value["execution_count"] = "execute_result", count
			}
			outputs = append(outputs, value)
		}
		bundle[output.MIMEType] = mimeData(output)
	}
	if result.Status != core.StatusOK {
		outputs = append(outputs, errorOutput(result))
	}
	c.fields["execution_count"], c.fields["outputs"] = count, outputs
}

func mimeData(output core.Output) any {
	switch {
	case output.IsRaster():
		return output.Data
	case output.MIMEType == "application/json" && json.Valid([]byte(output.Data)):
		return json.RawMessage(output.Data)
	}
	return splitLines(output.Data)
}

// errorOutput takes the exception from the last line of stderr that looks like one. If there is none, it uses the
// result's status and message.
func errorOutput(result core.Result) object {
	name, value, traceback := string(result.Status), result.Message, result.Stderr
	thrown := regexp.MustCompile(`(?m)^(?:Uncaught )?([\w.]*(?:Error|Exception|Interrupt|Iteration))(?: \[\w+\])?(?:: (.*))?$`).FindAllStringSubmatch(result.Stderr, -1)
	if result.Status == core.StatusError && thrown != nil {
		name, value = thrown[len(thrown)-1][1], thrown[len(thrown)-1][2]
	}
	if traceback == "" || result.Message != core.ExitMessage(result.ExitCode) {
		traceback = strings.TrimSuffix(traceback, "\n") + "\n" + result.Message
	}
	return object{"output_type": "error", "ename": name, "evalue": value, "traceback": strings.Split(strings.Trim(traceback, "\n"), "\n")}
}
