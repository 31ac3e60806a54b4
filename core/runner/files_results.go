package runner

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

// maxReturnedWithSink bounds the content in an outcome when a sink has all of the files anyway.
const maxReturnedWithSink = 8 * core.MiB

// results passes what a run made to the job's sink, and keeps the small files for its outcome.
type results struct {
	sink core.FileSink
	keep bool
	room core.Size

	files   []core.Blob
	saved   []core.SavedFile
	leftOut wire.Collected
}

func newResults(job core.Job) *results {
	r := &results{sink: job.Sink, keep: job.KeepFiles, room: core.MaxReturned}
	if job.Sink != nil {
		r.room = maxReturnedWithSink
	}
	return r
}

// withoutSpecialBits keeps code from making a set-user-ID program on the host.
func withoutSpecialBits(mode fs.FileMode) fs.FileMode { return mode & (fs.ModePerm | fs.ModeType) }

// add fails only if the content can't be read.
func (r *results) add(entry core.Entry, content io.Reader) error {
	entry.Mode = withoutSpecialBits(entry.Mode)
	switch {
	case !entry.Mode.IsRegular():
		content = nil
	case r.keep && len(r.files) < core.MaxFiles && entry.Size <= r.room:
		data := make([]byte, entry.Size)
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		r.files, r.room, content = append(r.files, core.Blob{Path: entry.Path, Data: data}), r.room-entry.Size, bytes.NewReader(data)
	case r.sink == nil:
		r.leftOut.Skip(entry.Path, fmt.Sprintf("is past the limit of %d files and %s that come back", core.MaxFiles, core.MaxReturned))
	}
	if r.sink == nil {
		return nil
	}
	savedAt, err := r.sink.Save(entry, content)
	if err != nil {
		r.leftOut.Skip(entry.Path, fmt.Sprintf("could not be saved (%v)", err))
	} else if entry.Mode.IsRegular() {
		r.saved = append(r.saved, core.SavedFile{Path: entry.Path, SavedAt: savedAt, Size: entry.Size})
	}
	return nil
}

// addTo completes a report. The heading starts the note that names what was left out.
func (r *results) addTo(report *report, heading string) {
	report.Files, report.Saved = r.files, r.saved
	if r.leftOut.SkippedCount > 0 {
		report.Notes = append(report.Notes, heading+": "+link.ListSkipped(r.leftOut)+".")
	}
}

// addSurvey bounds the guest's lists again, because the host does not trust it.
func (s *instance) addSurvey(outcome *core.Outcome, survey wire.Survey) {
	bounded := func(names []string) []string { return names[:min(len(names), wire.MaxSurveyed)] }
	outcome.Strays = bounded(survey.Strays)
	if survey.Listed {
		files := slices.DeleteFunc(bounded(survey.Files), func(name string) bool { return name == s.sourceName })
		outcome.Listing = &core.Listing{Files: files, Partial: survey.Partial}
	}
}
