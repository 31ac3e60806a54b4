package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

// writeEmbedConfig tells the compiler which files a package's //go:embed patterns stand for.
func writeEmbedConfig(name string, u unit) error {
	config := struct {
		Patterns map[string][]string
		Files    map[string]string
	}{map[string][]string{}, map[string]string{}}
	for _, pattern := range u.Embeds {
		files, err := embedded(os.DirFS(u.Dir), pattern)
		if err != nil {
			return fmt.Errorf("go:embed %s: %w", pattern, err)
		}
		if len(files) == 0 {
			return fmt.Errorf("go:embed %s: no matching files found: send them with the request", pattern)
		}
		config.Patterns[pattern] = files
		for _, file := range files {
			config.Files[file] = path.Join(u.Dir, file)
		}
	}
	encoded, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(name, encoded, 0o644)
}

// embedded follows package embed's rule: within a folder, names that start with . or _ count only after "all:".
func embedded(folder fs.FS, pattern string) (files []string, err error) {
	glob := strings.TrimPrefix(pattern, "all:")
	matches, err := fs.Glob(folder, glob)
	for i := 0; i < len(matches) && err == nil; i++ {
		err = fs.WalkDir(folder, matches[i], func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			hidden := glob == pattern && name != matches[i] && strings.ContainsAny(entry.Name()[:1], "._")
			if hidden && entry.IsDir() {
				return fs.SkipDir
			}
			if !hidden && !entry.IsDir() {
				files = append(files, name)
			}
			return nil
		})
	}
	return files, err
}
