package pluginhost

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sandbox/core"
)

// Prefix starts the name of every plugin's executable.
const Prefix = "sandbox-plugin-"

// Executable is a plugin's file. Its errors are clauses that follow the plugin's name.
type Executable struct {
	// Path is absolute.
	Path string
	// SHA256 is the checksum, in lower-case hexadecimal, that the file must have. Empty means any.
	SHA256 string
}

// Name returns what follows [Prefix] in the file's name, in lower case, and whether the prefix is there.
func (e Executable) Name() (string, bool) {
	return strings.CutPrefix(strings.TrimSuffix(strings.ToLower(filepath.Base(e.Path)), ".exe"), Prefix)
}

// seenFiles lets one look at the plugins examine each folder that they share only once.
type seenFiles map[string]fs.FileInfo

// Verify says why the file must not be run.
func (e Executable) Verify() error {
	if err := checkPermissions(e.Path, seenFiles{}); err != nil {
		return err
	}
	return e.checkPin()
}

func (e Executable) checkPin() error {
	if e.SHA256 == "" {
		return nil
	}
	hash := sha256.New()
	file, err := os.Open(e.Path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(hash, file)
	}
	if err != nil {
		const what = "can't be read for its checksum"
		return cmp.Or(core.AsShortage(what, err), fmt.Errorf("%s (%w): make it readable", what, err))
	}
	if found := hex.EncodeToString(hash.Sum(nil)); found != e.SHA256 {
		name, _ := e.Name()
		return fmt.Errorf("is refused, because its checksum %s is not the pinned one: put the right file back, or change plugins.%s.sha256 in config.toml", found, name)
	}
	return nil
}
