package textfile

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do: a new file gets its access rights from its folder.
func keepOwner(*os.File, fs.FileInfo) {}
