package toolchain

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"sandbox/core"
)

// Registry returns the user's settings for a language's package registry, as the JSON object that its installer reads.
func (f *Finder) Registry(ctx context.Context, language *core.Description, configured []string) ([]byte, error) {
	urls := configured
	if len(urls) == 0 {
		urls = language.Installer.DefaultURLs
		found, err := f.resolve(ctx, language)
		if errors.Is(err, errNoAnswer) {
			// The public registry may have a stranger's package under a private one's name.
			return nil, err
		}
		// With the docker backend the host need have no toolchain, and then has no settings either.
		if err == nil && len(language.Installer.RegistryArgs) > 0 {
			lines, err := probe(ctx, found.Executable, language.Installer.RegistryArgs)
			if err != nil {
				return nil, core.Errorf(core.ErrUnavailable, "can't read your settings for the %s registry (%w): correct them, or set registry under [languages.%s] in config.toml",
					language.Name, err, language.Plugin)
			}
			return []byte(strings.Join(lines, "\n")), nil
		}
	}
	return json.Marshal(map[string]any{"urls": urls})
}
