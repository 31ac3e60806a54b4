package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core"
)

// addFiles gives a call what --file names. A path inside the current folder is kept, so that code finds the file where it
// would outside a box.
func addFiles(call *core.Call, paths, excluded []string) error {
	patterns, err := parseExcluded(excluded)
	if err != nil {
		return err
	}
	// A folder sent with --file often holds the source too.
	sourceName, hasSource := call.SourceName, false
	room := core.MaxInputSize
	for _, given := range paths {
		absolute, err := filepath.Abs(given)
		if err != nil {
			return err
		}
		name := filepath.Clean(given)
		if !filepath.IsLocal(name) {
			name = filepath.Base(absolute)
		}
		if name == "." && sourceName != "" {
			code, err := readCodeFile(sourceName)
			hasSource = err == nil && code == call.Code
		}
		file, err := readFile(absolute, filepath.ToSlash(name), &room, len(call.Files) < core.MaxFiles)
		if errors.Is(err, core.ErrBadRequest) {
			return err
		} else if err != nil {
			return fmt.Errorf("can't read --file %s (%w): check the path", given, err)
		}
		if file.Path != sourceName || file.Content != call.Code {
			call.Files = append(call.Files, file)
		}
	}
	call.Exclude = func(name string) bool {
		return hasSource && name == sourceName || slices.ContainsFunc(patterns, func(pattern string) bool { return matchesEnd(pattern, name) })
	}
	return nil
}

// readFile leaves folders and large files to the engine. It reads the rest, which may be a pipe that can be read only once.
func readFile(absolute, name string, room *core.Size, mayRead bool) (core.File, error) {
	info, err := os.Stat(absolute)
	if err != nil {
		return core.File{}, err
	}
	if info.IsDir() || info.Mode().IsRegular() && (!mayRead || core.Size(info.Size()) > *room) {
		return core.File{Path: name, From: absolute}, nil
	}
	file, err := os.Open(absolute)
	if err != nil {
		return core.File{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(*room)+1))
	if *room -= core.Size(len(data)); *room < 0 {
		return core.File{}, core.Errorf(core.ErrBadRequest, "--file %s is a stream that is larger than the limit of %s: save it as a file first, or pass it as stdin", name, core.MaxInputSize)
	}
	return core.NewFile(name, data), err
}

func parseExcluded(excluded []string) (patterns []string, err error) {
	for _, text := range excluded {
		pattern := strings.TrimPrefix(path.Clean(filepath.ToSlash(text)), "**/")
		if _, err := path.Match(pattern, ""); err != nil || !filepath.IsLocal(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)) || strings.Contains(pattern, "**") {
			return nil, fmt.Errorf("--exclude %q is not a pattern for a name: write one such as node_modules, '*.log' or data/raw", text)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// matchesEnd matches a pattern against as many of a path's last elements as the pattern has.
func matchesEnd(pattern, name string) bool {
	parts := strings.Split(name, "/")
	matched, _ := path.Match(pattern, strings.Join(parts[max(0, len(parts)-1-strings.Count(pattern, "/")):], "/"))
	return matched
}
