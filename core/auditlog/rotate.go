package auditlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbox/core/internal/userfile"
)

// rotatedPath names a rotated file. Numbers only rise, so a rotation is one rename and a crash can't leave half of one.
func (l *Log) rotatedPath(number int) string {
	extension := filepath.Ext(l.path)
	return fmt.Sprintf("%s.%06d%s", strings.TrimSuffix(l.path, extension), number, extension)
}

// numbers lists the rotated files, oldest first, and gives the number that the live file will get.
func (l *Log) numbers() (rotated []int, live int, err error) {
	entries, err := os.ReadDir(filepath.Dir(l.path))
	if errors.Is(err, fs.ErrNotExist) {
		err = userfile.CheckLinks(filepath.Dir(l.path))
	}
	live = 1
	for _, entry := range entries {
		stem := strings.TrimSuffix(entry.Name(), filepath.Ext(l.path))
		number, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(stem), "."))
		if err == nil && entry.Name() == filepath.Base(l.rotatedPath(number)) {
			rotated, live = append(rotated, number), max(live, number+1)
		}
	}
	slices.Sort(rotated)
	return rotated, live, err
}

// rotate renames the live file and drops the oldest. The caller holds the lock. What fails is tried again later
// and costs no record: Windows refuses these steps while any program reads the file.
func (l *Log) rotate(keep int) {
	rotated, live, err := l.numbers()
	if err != nil || os.Rename(l.path, l.rotatedPath(live)) != nil {
		return
	}
	for _, number := range rotated[:max(0, len(rotated)+1-keep)] {
		if os.Remove(l.rotatedPath(number)) != nil {
			return // dropping a later one would leave a gap
		}
	}
}

// openRotated opens the rotated files from a number on, and gives the live file's number.
func (l *Log) openRotated(from int) (opened segments, live int, err error) {
	rotated, live, err := l.numbers()
	if err != nil {
		return nil, 0, err
	}
	first, _ := slices.BinarySearch(rotated, from)
	for _, number := range rotated[first:] {
		file, err := openSegment(l.rotatedPath(number), number)
		if err != nil {
			opened.close()
			return nil, 0, err
		}
		opened = append(opened, file)
	}
	return opened, live, nil
}

// snapshot opens the log as it is between two records. Writers wait only while the files are opened.
func (l *Log) snapshot(from int) (segments, error) {
	// A log with no lock file has had no writer here, and reading it should make nothing.
	if _, err := os.Stat(l.path + ".lock"); err == nil {
		lock, err := acquire(l.path+".lock", time.Now().Add(l.lockWait))
		if err != nil {
			return nil, l.readError(err)
		}
		defer lock.Close()
	}
	opened, number, err := l.openRotated(from)
	if err != nil {
		return nil, l.readError(err)
	}
	live, err := openSegment(l.path, number)
	if errors.Is(err, fs.ErrNotExist) {
		live, err = segment{number: number}, userfile.CheckLinks(l.path)
	}
	if err != nil {
		opened.close()
		return nil, l.readError(err)
	}
	return append(opened, live), nil
}

func (l *Log) readError(err error) error {
	return fmt.Errorf("can't read the audit log %s (%w): %s", l.path, err, fixHint(err))
}
