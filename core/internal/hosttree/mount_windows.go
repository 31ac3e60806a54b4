package hosttree

import (
	"io/fs"
	"os"
)

// isMount has nothing to find: Windows shows a mount point as an irregular file, which is never opened.
func isMount(*os.Root, *os.File, fs.FileInfo) (bool, error) { return false, nil }
