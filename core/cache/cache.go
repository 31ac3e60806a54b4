// Package cache stores the results of slow look-ups on disk, for all processes to share. Every result can be computed
// again, so a missing, stale or damaged entry is just a miss.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"sandbox/core/internal/smallfile"
)

// maxEntries bounds the folder. It is emptied when full, which costs each answer one more look-up.
const maxEntries = 256

// Dir is a folder of answers. It is safe for concurrent use.
type Dir string

func (d Dir) file(key string) string {
	return filepath.Join(string(d), fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))))
}

// checksum starts each entry, so that a damaged one is never mistaken for an answer.
func checksum(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

// Load reports whether it found an answer for the key.
func (d Dir) Load(key string, answer any) bool {
	data, found := d.LoadBytes(key)
	return found && json.Unmarshal(data, answer) == nil
}

// LoadBytes is [Dir.Load] for an answer with an encoding of its own.
func (d Dir) LoadBytes(key string) (data []byte, found bool) {
	entry, _ := smallfile.Read(d.file(key)) // a missing entry has no checksum
	sum, data, _ := bytes.Cut(entry, []byte("\n"))
	return data, string(sum) == checksum(data)
}

// Store saves an answer. It ignores errors.
func (d Dir) Store(key string, answer any) {
	if data, err := json.Marshal(answer); err == nil {
		d.StoreBytes(key, data)
	}
}

// StoreBytes is [Dir.Store] for an answer with an encoding of its own.
func (d Dir) StoreBytes(key string, data []byte) {
	if entries, _ := os.ReadDir(string(d)); len(entries) >= maxEntries {
		_ = os.RemoveAll(string(d))
	}
	// A reader that sees half a file finds a wrong checksum, so the write need not be atomic.
	if os.MkdirAll(string(d), 0o700) == nil {
		_ = os.WriteFile(d.file(key), append([]byte(checksum(data)+"\n"), data...), 0o600)
	}
}

// Stamp returns a string for use in a key. It changes when the file at path is replaced or modified.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano(), " ", info.Mode())
}
