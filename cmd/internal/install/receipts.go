package install

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"sandbox/cmd/internal/textfile"
	"sandbox/core"
)

// receipt records what an installation changed in a settings file, so that uninstall can undo exactly that.
type receipt struct {
	Client  string `json:"client"`
	Program string `json:"program"`
	// Created and AddedRule say that the file and [Rule] were not there before.
	Created   bool `json:"created,omitempty"`
	AddedRule bool `json:"added_rule,omitempty"`
	// DeniedBash says the same of the rule that denies Bash.
	DeniedBash bool `json:"denied_bash,omitempty"`
	// Empty has the lists and objects that were there with nothing in them, each with the space between its brackets.
	Empty map[string]string `json:"empty,omitempty"`
}

// receipts are those of one home folder, by settings file.
type receipts struct {
	file *textfile.File
	of   map[string]receipt
}

func readReceipts(home string) (*receipts, error) {
	file, err := textfile.Read(filepath.Join(home, "installs.json"))
	if err != nil {
		return nil, err
	}
	var saved map[string]receipt
	if file.Exists() {
		if err := json.Unmarshal(file.Text, &saved); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w): delete it, and run `sandbox install` again", file.Path, err)
		}
	}
	r := &receipts{file, map[string]receipt{}}
	maps.Copy(r.of, saved)
	return r, nil
}

func (r *receipts) finish() (*textfile.File, error) {
	text, err := json.MarshalIndent(r.of, "", "  ")
	r.file.Text, r.file.Remove = slices.Concat(text, []byte("\n")), len(r.of) == 0
	return r.file, err
}

// FixedMode is a mode that a client's settings pass to sandbox.
type FixedMode struct {
	Client string    `json:"client"`
	File   string    `json:"file"`
	Mode   core.Mode `json:"mode"`
}

// FixedModes reads the modes that are fixed by the installations for a home folder. It skips files that don't parse.
func FixedModes(home string) ([]FixedMode, error) {
	r, err := readReceipts(home)
	if err != nil {
		return nil, err
	}
	modes := []FixedMode{}
	for _, path := range slices.Sorted(maps.Keys(r.of)) {
		if s, err := openSettings(path, r.of[path]); err == nil && s.fixedMode(home) != "" {
			modes = append(modes, FixedMode{r.of[path].Client, path, s.fixedMode(home)})
		}
	}
	return modes, nil
}
