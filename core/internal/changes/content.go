package changes

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"sync"

	"sandbox/core"
)

// content identifies the bytes of a regular file.
type content struct {
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// GitID is git's name for them, without which git takes no binary patch. Nothing else relies on it.
	GitID string `json:"git,omitempty"`
}

var (
	errWrongSize = errors.New("its size changed while it was being read")
	copyBuffers  = sync.Pool{New: func() any { return new([64 << 10]byte) }}
)

// copyContent copies what must be exactly size bytes.
func copyContent(w io.Writer, r io.Reader, size int64) (content, error) {
	sum, gitSum := sha256.New(), sha1.New()
	fmt.Fprintf(gitSum, "blob %d\x00", size)
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	n, err := io.CopyBuffer(io.MultiWriter(w, sum, gitSum), io.LimitReader(r, size+1), buffer[:])
	if err == nil && n != size {
		err = errWrongSize
	}
	return content{Size: size, SHA256: hex.EncodeToString(sum.Sum(nil)), GitID: hex.EncodeToString(gitSum.Sum(nil))}, err
}

// readBlob hands use a stored content. Reading it to its end fails if it is damaged.
func (s *Store) readBlob(m *manifest, c content, use func(io.Reader) error) error {
	file, err := os.Open(s.path("sets", m.Series, c.SHA256))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := s.load(m.id()); err != nil {
			return err // The set went while it was being read.
		}
		return damaged(m.Series)
	} else if err != nil {
		return core.FileError("can't read the change set", s.dir, err)
	}
	defer file.Close()
	return use(&checkedReader{rest: io.LimitedReader{R: file, N: c.Size}, sum: sha256.New(), want: c.SHA256, series: m.Series})
}

func (s *Store) copyBlob(w io.Writer, m *manifest, c content) error {
	return s.readBlob(m, c, func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// checkedReader withholds the last bytes of a damaged content, so that a reader who counts them notices too.
type checkedReader struct {
	rest         io.LimitedReader
	sum          hash.Hash
	want, series string
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.rest.Read(p)
	r.sum.Write(p[:n])
	if (r.rest.N == 0 || errors.Is(err, io.EOF)) && hex.EncodeToString(r.sum.Sum(nil)) != r.want {
		return 0, damaged(r.series)
	}
	return n, err
}
