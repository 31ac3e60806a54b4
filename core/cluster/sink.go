package cluster

import (
	"bytes"
	"fmt"
	"time"

	"sandbox/core"
)

// saveFiles passes the files that a worker returned to the job's sink. The wire has no modes or times for them.
func saveFiles(sink core.FileSink, outcome *core.Outcome) {
	for _, file := range outcome.Files {
		entry := core.Entry{Path: file.Path, Mode: 0o644, ModTime: time.Now(), Size: core.Size(len(file.Data))}
		var savedAt string
		err := core.CheckPath(file.Path)
		if err == nil {
			savedAt, err = sink.Save(entry, bytes.NewReader(file.Data))
		}
		if err != nil {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("The file %.200q could not be saved: %v.", file.Path, err))
			continue
		}
		outcome.Saved = append(outcome.Saved, core.SavedFile{Path: file.Path, SavedAt: savedAt, Size: entry.Size})
	}
}
