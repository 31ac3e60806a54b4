package toolchain

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core/hostfs"
)

type avoidKey struct{}

// Avoid has [Finder.Find] pass over the parts of PATH that lie in the given folders, whose programs are not trusted.
func Avoid(ctx context.Context, folders []string) context.Context {
	return context.WithValue(ctx, avoidKey{}, folders)
}

func searchPath(ctx context.Context) []string {
	folders, _ := ctx.Value(avoidKey{}).([]string)
	return hostfs.SearchPathWithout(os.Getenv("PATH"), folders)
}

// avoided names the parts of PATH that are passed over.
func avoided(ctx context.Context) string {
	kept := searchPath(ctx)
	return strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return slices.Contains(kept, dir) }), "\x00")
}

// lookPath is [exec.LookPath] on the search path.
func lookPath(ctx context.Context, name string) (string, error) {
	if filepath.Base(name) != name {
		return exec.LookPath(name)
	}
	for _, dir := range searchPath(ctx) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}
