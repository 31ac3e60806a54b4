// Package scaffold writes the source of a new language plugin.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sandbox/core/pluginhost"
	"sandbox/core/sdk"
)

// template is a working plugin for a language of the name placeholder.
//
//go:embed template
var template embed.FS

const (
	placeholder = "mylang"
	sdkModule   = "sandbox/core/sdk"
)

// Write makes a folder in the current one, named like the plugin's executable, and returns that name.
func Write(language string) (dir string, err error) {
	name := strings.ToLower(language)
	name = strings.TrimPrefix(name, pluginhost.Prefix)
	if !regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`).MatchString(name) {
		return "", fmt.Errorf("%.60q can't name a plugin: give a letter and up to 39 more letters, digits, - or _", language)
	}
	dir = pluginhost.Prefix + name
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s is there already, and nothing was written: move it away, or pick another name", dir)
	} else if err != nil {
		return "", fmt.Errorf("can't make the plugin's folder (%w): run this in a folder that you can write to", err)
	}
	if err := fill(dir, name); err != nil {
		return "", errors.Join(fmt.Errorf("can't write the plugin: %w", err), os.RemoveAll(dir))
	}
	return dir, nil
}

func fill(dir, name string) error {
	// The SDK's module path can't be fetched, so its source goes with the plugin.
	if err := os.CopyFS(filepath.Join(dir, "sdk"), sdk.Source); err != nil {
		return err
	}
	rename := func(text string) string { return strings.ReplaceAll(text, placeholder, name) }
	for _, file := range []struct {
		from  embed.FS
		path  string
		adapt func(string) string
	}{
		{template, "template/main.go", rename},
		{template, "template/main_test.go", rename},
		{sdk.Source, "go.sum", strings.Clone},
		{sdk.Source, "go.mod", func(text string) string { return moduleFile(dir, text) }},
	} {
		content, err := file.from.ReadFile(file.path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(file.path)), []byte(file.adapt(string(content))), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// moduleFile turns the SDK's go.mod into that of a module which needs only the SDK.
func moduleFile(module, ofSDK string) string {
	text := strings.Replace(ofSDK, "module "+sdkModule, "module "+module, 1)
	text = regexp.MustCompile(`(?m)^\t\S+ \S+$`).ReplaceAllString(text, "$0 // indirect")
	return fmt.Sprintf("%s\nrequire %s v0.0.0\n\nreplace %[2]s => ./sdk\n", text, sdkModule)
}
