package wire

import (
	"errors"
	"strings"
)

// Mount is a host folder that a native box sees through an overlay.
type Mount struct {
	// Source is the folder on the host, without links, and At is where the box sees it.
	Source, At string
	// Inode and Device identify the folder that the host scanned. The guest mounts no other.
	Inode, Device uint64
	// FD, if set, is a mount of Source that the host cloned, without the mounts beneath it.
	FD int `json:",omitempty"`
	// MaskFD is a file with an encoded [Mask], which can be too long for an argument.
	MaskFD int
	// Edit makes the mount a [View]. With Copy, it is an empty folder and the source is not used.
	Edit bool `json:",omitempty"`
	Copy bool `json:",omitempty"`
}

// Mask says how a [Mount] differs from its source. Its paths are relative to the source.
type Mask struct {
	// Absent are the paths that the box must not see. None lies beneath another.
	Absent []string
	// Split are the folders that have a mount somewhere beneath them, which the kernel won't let a box uncover. Each is
	// rebuilt from its entries.
	Split []string
	// Foreign are entries of a [View] whose owner or group the box does not have, which an overlay refuses to change.
	Foreign []string
}

// Encode ends each path and each list with a zero byte. JSON would change a name that is not UTF-8, and so fail to hide it.
func (m Mask) Encode() (data []byte) {
	for _, list := range [][]string{m.Absent, m.Split, m.Foreign} {
		for _, path := range list {
			data = append(append(data, path...), 0)
		}
		data = append(data, 0)
	}
	return data
}

// DecodeMask is the reverse of [Mask.Encode].
func DecodeMask(data []byte) (mask Mask, err error) {
	rest := string(data)
	for _, list := range []*[]string{&mask.Absent, &mask.Split, &mask.Foreign} {
		for {
			path, after, ended := strings.Cut(rest, "\x00")
			if !ended {
				return Mask{}, errors.New("the list of hidden files is cut short")
			}
			if rest = after; path == "" {
				break
			}
			*list = append(*list, path)
		}
	}
	return mask, nil
}

// Parts of the guest's message when a [Mount] keeps a box from starting, and when the cause is its path in the box.
const (
	MountFailure      = "mount the folder"
	MountPointFailure = "make a folder at that path"
)
