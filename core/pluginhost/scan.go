package pluginhost

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/cache"
)

func findIn(dirs []string) (paths []string, err error) {
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir) // a folder need not exist
		if short := core.AsShortage("can't look for plugins", err); short != nil {
			return nil, short
		}
		first, written := len(paths), map[string]time.Time{}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if _, named := (Executable{Path: path}).Name(); !named || entry.IsDir() {
				continue
			}
			if info, err := entry.Info(); err == nil {
				paths, written[path] = append(paths, path), info.ModTime()
			}
		}
		slices.SortStableFunc(paths[first:], func(a, b string) int { return written[a].Compare(written[b]) })
	}
	return paths, nil
}

// Executable returns the file at an absolute path with the checksum that is pinned for its name.
func (h *Host) Executable(path string) (Executable, error) {
	pins, err := h.pins()
	return pinned(path, pins), err
}

func pinned(path string, pins map[string]string) Executable {
	name, _ := Executable{Path: path}.Name()
	return Executable{Path: path, SHA256: pins[name]}
}

// scan brings the set of plugins up to date with the folders and the pins.
func (h *Host) scan() ([]*plugin, error) {
	select {
	case h.scanned <- struct{}{}:
	default:
	}
	pins, err := h.pins()
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, core.Errorf(core.ErrUnavailable, "sandbox is shutting down: try again once it has restarted")
	}
	paths, err := h.find()
	if err != nil {
		return nil, err
	}
	var found []*plugin
	for _, path := range paths {
		file := pinned(path, pins)
		p, revision := h.plugins[path], cache.Stamp(path)+file.SHA256
		if p == nil || p.revision != revision {
			p = &plugin{Executable: file, revision: revision, cache: h.cache}
			p.name, _ = file.Name()
		}
		found = append(found, p)
	}
	for path, p := range h.plugins {
		if !slices.Contains(found, p) {
			delete(h.plugins, path)
			h.closing.Go(p.close)
		}
	}
	for _, p := range found {
		h.plugins[p.Path] = p
	}
	return found, nil
}
