package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// The inputs are made when a row first needs them, and every row's name starts with "Files".
const (
	csvBytes      = 200_000_000
	treeFiles     = 100_000
	treeFileBytes = 20_000
	// maxPeakMiB bounds sandbox's own process. The boxes have their own limits.
	maxPeakMiB = 150

	// cleanCSV keeps half of the rows. It takes the paths of its input and its output.
	cleanCSV = "import pandas as pd\nrows = pd.read_csv(%q)\nrows[rows.id %% 2 == 0].to_csv(%q, index=False)\nprint(1)"
	// writeFiles takes a number of files, and the megabytes in each.
	writeFiles = "import os\nblock = os.urandom(1_000_000)\nfor i in range(%d):\n    with open(f'file-{i}', 'wb') as f:\n" +
		"        for _ in range(%d): f.write(block)\n        f.write(str(i).encode())\nprint(1)"
)

// filesRows measures large data going in and out.
func (b *mcpBench) filesRows() []row {
	return slices.Concat(b.csvRows(), b.mountRows(), b.sessionRows(), []row{b.largeOutputRow()})
}

// filesServer has a share, an output folder, and room for the largest row.
func (b *mcpBench) filesServer(python command) (s *server, share, output string) {
	s = b.native("")
	share, output = s.home+"-share", s.home+"-output"
	s.config = fmt.Sprintf("shares = [%q]\noutput_folder = %q\n[limits]\nmax_memory = '3GiB'\nmax_disk = '3GiB'\n[languages.python]\nexecutable = %q",
		share, output, python[0])
	return s, share, output
}

// withPeak follows a row with one for the peak memory of its server, which also works when it is run alone.
func withPeak(timed row, s *server) []row {
	work, _, _ := strings.Cut(timed.name, ", compared")
	return []row{timed, peakRow(work+": sandbox's peak memory", s, timed.ours).needing(timed.missing)}
}

func peakRow(name string, s *server, work probe) row {
	return row{name: name, unit: "MiB", samples: 1, target: atMost(maxPeakMiB), done: s.stop, ours: func() (float64, error) {
		if _, err := work(); err != nil {
			return 0, err
		}
		return s.peak()
	}}
}

func (p probe) after(prepare func() error) probe {
	return func() (float64, error) {
		if err := prepare(); err != nil {
			return 0, err
		}
		return p()
	}
}

// producing checks that the work made a file of at least that size, and then removes it.
func (p probe) producing(file string, size int64) probe {
	return func() (float64, error) {
		value, err := p()
		info, statErr := os.Stat(file)
		if err = cmp.Or(err, statErr); err == nil && info.Size() < size {
			err = fmt.Errorf("%s has %d bytes instead of %d", file, info.Size(), size)
		}
		return value, cmp.Or(err, os.Remove(file))
	}
}

func (b *mcpBench) csvRows() []row {
	python := b.pandasPython()
	s, share, output := b.filesServer(python)
	input, bareOutput := filepath.Join(share, "in.csv"), s.home+"-bare.csv"
	prepare := sync.OnceValue(func() error { return writeCSV(input) })
	job := request{Language: "python", Code: fmt.Sprintf(cleanCSV, input, "out.csv"), Mounts: []mount{{share}}, Memory: "2GiB", Timeout: 300}
	bare := python.with("-c", fmt.Sprintf(cleanCSV, input, bareOutput))
	const atLeast = csvBytes / 2 * 99 / 100
	return withPeak(row{
		name: "Files: pandas, 200 MB in and 100 MB out, compared with bare Python", unit: "ms", samples: 3, target: timesAtMost(1.15), done: s.stop,
		ours:     s.roundTrip(job).after(prepare).producing(filepath.Join(output, "out.csv"), atLeast).thenWait(time.Second),
		baseline: probe(bare.milliseconds).producing(bareOutput, atLeast),
		missing:  works(python.with("-c", pandasOne), "a Python with pandas"),
	}, s)
}

func writeCSV(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	size, _ := out.WriteString("id,day,region,units,price,note\n") // Flush reports any error
	for id := 0; size < csvBytes && err == nil; id++ {
		var n int
		n, err = fmt.Fprintf(out, "%d,2026-%02d-%02d,region-%d,%d,%d.25,order %d was placed by customer %d through the web shop\n",
			id, id%12+1, id%28+1, id%7, id%499, id%997, id, id%50_021)
		size += n
	}
	return errors.Join(out.Flush(), file.Close())
}

// mountRows gives each kind of call a server of its own, so that neither takes the other's idle box.
func (b *mcpBench) mountRows() []row {
	s, share, _ := b.filesServer(b.python)
	plain, _, _ := b.filesServer(b.python)
	mounted := pythonOne
	mounted.Mounts = []mount{{share}}
	prepare := sync.OnceValue(func() error { return writeTree(share) })
	return withPeak(row{
		name: "Files: call with 2 GB in 100,000 files mounted, compared with none", unit: "ms", samples: 41, target: timesAtMost(1.2),
		ours: s.roundTrip(mounted).after(prepare).thenWait(time.Second / 2), baseline: plain.roundTrip(pythonOne).thenWait(time.Second / 2),
		done: func() { s.stop(); plain.stop() },
	}, s)
}

// writeTree makes sparse files, because the call reads none of them.
func writeTree(dir string) error {
	for i := range treeFiles {
		folder := filepath.Join(dir, fmt.Sprint(i/100))
		file := filepath.Join(folder, fmt.Sprint(i, ".dat"))
		if err := cmp.Or(os.MkdirAll(folder, 0o755), os.WriteFile(file, nil, 0o644), os.Truncate(file, treeFileBytes)); err != nil {
			return err
		}
	}
	return nil
}

func (b *mcpBench) sessionRows() []row {
	s, _, _ := b.filesServer(b.python)
	full, empty := pythonOne, pythonOne
	full.Session, empty.Session = "full", "empty"
	prepare := sync.OnceValue(func() error {
		_, err := s.callConcurrently(request{Language: "python", Code: fmt.Sprintf(writeFiles, 20, 10), Session: full.Session, Timeout: 300}, 1, 1)
		return err
	})
	return withPeak(row{
		name: "Files: call in a session with 200 MB, compared with an empty one", unit: "ms", samples: 101, target: timesAtMost(1.5), done: s.stop,
		ours: s.roundTrip(full).after(prepare).thenWait(idlePause), baseline: s.roundTrip(empty).thenWait(idlePause),
	}, s)
}

func (b *mcpBench) largeOutputRow() row {
	s, _, output := b.filesServer(b.python)
	job := request{Language: "python", Code: fmt.Sprintf(writeFiles, 1, 2000), Memory: "3GiB", Disk: "2200MiB", Timeout: 300}
	return peakRow("Files: 2 GB out: sandbox's peak memory", s, s.roundTrip(job).producing(filepath.Join(output, "file-0"), 2_000_000_000))
}
