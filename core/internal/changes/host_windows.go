package changes

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// permissions are the same for all files, because Windows has none that a box could change.
func permissions(mode fs.FileMode) fs.FileMode {
	if mode.IsDir() {
		return 0o755
	}
	return 0o644
}

func hostAllowsName(name string) bool { return windowsAllowsName(name) }

// inherit has nothing to do: a new file gets its folder's access list.
func inherit(*hostDir, string, fs.FileInfo, fs.FileInfo) error { return nil }

func syncFolder(*os.File) error { return nil }

func identity(dir *os.File) (string, error) {
	var info syscall.ByHandleFileInformation
	err := syscall.GetFileInformationByHandle(syscall.Handle(dir.Fd()), &info)
	return fmt.Sprintf("%d/%d.%d", info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow), err
}

// changeTime is the later of the two times that Windows reports without opening the file.
func changeTime(info fs.FileInfo) time.Time {
	data := info.Sys().(*syscall.Win32FileAttributeData)
	return time.Unix(0, max(data.CreationTime.Nanoseconds(), data.LastWriteTime.Nanoseconds()))
}

const clockLag = 16 * time.Millisecond

func chmodFolder(*os.File, fs.FileMode) error { return nil }

func renameNew(dir *hostDir, from, to string) error { return checkAndRename(dir, from, to) }
