package hook

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// targetsPlanFile reports whether the call's file_path is the file in which plan mode keeps this session's plan.
// It returns false when in doubt.
func (p payload) targetsPlanFile() bool {
	if p.PermissionMode != "plan" {
		return false
	}
	// A struct would also match a key in another letter case, which the client ignores.
	var input map[string]json.RawMessage
	var path string
	if json.Unmarshal(p.ToolInput, &input) != nil || json.Unmarshal(input["file_path"], &path) != nil {
		return false
	}
	// After a link, ".." leads to one place for the kernel and to another for a client that tidies the path first.
	if !filepath.IsAbs(path) || filepath.Clean(path) != filepath.FromSlash(path) || filepath.Ext(path) != ".md" {
		return false
	}
	info, err := os.Lstat(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if !isNew && (err != nil || !info.Mode().IsRegular()) {
		return false
	}
	plan, err := recordedPlan(p.Transcript)
	if err != nil {
		return false
	}
	if plan != "" {
		return filepath.Base(path) == filepath.Base(plan) && sameFolder(filepath.Dir(path), filepath.Dir(plan))
	}
	// The client writes its transcript late, or not at all with --no-session-persistence. A new plan replaces nothing.
	home, _ := os.UserHomeDir() // without one the path is relative, and matches nothing
	plans := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "plans")
	return isNew && sameFolder(filepath.Dir(path), plans)
}

// recordedPlan gives the plan file that the client last told the model to use, or "" if the transcript names none.
// What the model and its tools said is nested in other fields, so it can't pass for such a record.
func recordedPlan(transcript string) (string, error) {
	file, err := os.Open(transcript)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	var plan string
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		var record struct {
			Attachment struct {
				Type string `json:"type"`
				Path string `json:"planFilePath"`
			} `json:"attachment"`
		}
		if bytes.Contains(line, []byte(`"planFilePath"`)) && json.Unmarshal(line, &record) == nil && record.Attachment.Type == "plan_mode" {
			plan = record.Attachment.Path
		}
		if errors.Is(err, io.EOF) {
			return plan, nil
		}
		if err != nil {
			return "", err
		}
	}
}

// sameFolder follows links. Folders that are yet to be made are the same if they would be made in one place.
func sameFolder(a, b string) bool {
	if !filepath.IsAbs(a) || !filepath.IsAbs(b) {
		return false
	}
	_, errA := os.Lstat(a)
	_, errB := os.Lstat(b)
	if errors.Is(errA, fs.ErrNotExist) && errors.Is(errB, fs.ErrNotExist) && filepath.Dir(a) != a {
		return filepath.Base(a) == filepath.Base(b) && sameFolder(filepath.Dir(a), filepath.Dir(b))
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
