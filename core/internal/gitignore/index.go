package gitignore

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"
)

const (
	maxIndexSize = 1 << 30
	headerSize   = 12
	statSize     = 40
	extendedFlag = 0x4000
)

// readIndex lists the tracked paths. Of a split index it lists both parts, so it may have a few that were removed since.
func readIndex(gitDir string, hashSize int) []string {
	names, extensions := parseIndex(readFile(filepath.Join(gitDir, "index"), maxIndexSize), hashSize)
	for len(extensions) >= 8+hashSize {
		if string(extensions[:4]) == "link" {
			file := filepath.Join(gitDir, "sharedindex."+hex.EncodeToString(extensions[8:8+hashSize]))
			shared, _ := parseIndex(readFile(file, maxIndexSize), hashSize)
			return append(names, shared...)
		}
		extensions = extensions[min(uint64(len(extensions)), 8+uint64(binary.BigEndian.Uint32(extensions[4:]))):]
	}
	return names
}

// parseIndex reads versions 2 to 4, as gitformat-index(5) describes them, and stops at the first damage.
func parseIndex(data []byte, hashSize int) (names []string, extensions []byte) {
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return nil, nil
	}
	compressed, count := binary.BigEndian.Uint32(data[4:]) == 4, binary.BigEndian.Uint32(data[8:])
	data = data[headerSize:]
	var name string
	for range count {
		at := statSize + hashSize + 2
		if len(data) < at+2 {
			return names, nil
		}
		if binary.BigEndian.Uint16(data[at-2:])&extendedFlag != 0 {
			at += 2
		}
		shared := 0
		if compressed {
			dropped := -1
			for more := true; more && at < len(data) && dropped <= len(name); at++ {
				dropped, more = (dropped+1)<<7|int(data[at]&0x7f), data[at]&0x80 != 0
			}
			shared = len(name) - dropped
		}
		length := bytes.IndexByte(data[at:], 0)
		if length < 0 || shared < 0 || shared > len(name) {
			return names, nil
		}
		name = name[:shared] + string(data[at:at+length])
		names = append(names, name)
		if at += length + 1; !compressed {
			at = (at + 7) &^ 7
		}
		data = data[min(at, len(data)):]
	}
	return names, data
}
