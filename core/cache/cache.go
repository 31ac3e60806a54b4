// Package cache remembers small answers that are slow to get, across processes. Whatever it holds can be found out
// again, so a missing, stale or damaged entry is just a miss.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// maxEntries bounds the folder. It is emptied when full, which costs each answer one more look-up.
const maxEntries = 256

// Dir is a folder of answers. It is safe for concurrent use.
type Dir string

func (d Dir) file(key string) string {
	return filepath.Join(string(d), fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))))
}

// seal starts each entry, so that a damaged one is never taken for an answer.
func seal(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

// Load reports whether it found an answer for the key.
func (d Dir) Load(key string, answer any) bool {
	entry, _ := os.ReadFile(d.file(key)) // a missing entry has no seal
	sum, data, _ := bytes.Cut(entry, []byte("\n"))
	return string(sum) == seal(data) && json.Unmarshal(data, answer) == nil
}

// Store keeps an answer if it can.
func (d Dir) Store(key string, answer any) {
	data, err := json.Marshal(answer)
	if err != nil {
		return
	}
	if entries, _ := os.ReadDir(string(d)); len(entries) >= maxEntries {
		_ = os.RemoveAll(string(d))
	}
	// A reader that meets half a file finds the seal wrong, so the write need not be atomic.
	if os.MkdirAll(string(d), 0o700) == nil {
		_ = os.WriteFile(d.file(key), append([]byte(seal(data)+"\n"), data...), 0o600)
	}
}

// Stamp differs once the file at path is replaced or changed, for use in a key.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano(), " ", info.Mode())
}
