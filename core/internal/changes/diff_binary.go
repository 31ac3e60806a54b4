package changes

import (
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
)

const (
	noGitID      = "0000000000000000000000000000000000000000"
	bytesPerLine = 52
	lineLengths  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	base85Digits = "0123456789" + lineLengths + "!#$%&()*+-;<=>?@^_`{|}~"
)

// binary writes the whole new content. It lacks the optional half that would let git reverse the patch.
func (p *patchWriter) binary(e entry) error {
	fmt.Fprintf(p, "index %s..%s\nGIT binary patch\nliteral %d\n", cmp.Or(e.Old.GitID, noGitID), cmp.Or(e.New.GitID, noGitID), e.New.Size)
	lines := &base85Writer{w: p}
	compressed, _ := zlib.NewWriterLevel(lines, zlib.BestSpeed) // Only an invalid level fails.
	if e.New.Type == regular {
		if err := p.store.copyBlob(compressed, p.set, e.New.content); err != nil {
			return err
		}
	}
	return cmp.Or(compressed.Close(), lines.flush(), p.WriteByte('\n'))
}

// base85Writer writes git's lines: a letter for the number of bytes, and five digits for each four of them.
type base85Writer struct {
	w       io.Writer
	pending [bytesPerLine]byte
	n       int
}

func (b *base85Writer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		copied := copy(b.pending[b.n:], rest)
		if b.n, rest = b.n+copied, rest[copied:]; b.n == bytesPerLine {
			if err := b.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (b *base85Writer) flush() error {
	if b.n == 0 {
		return nil
	}
	clear(b.pending[b.n:])
	line := append(make([]byte, 0, 2+bytesPerLine/4*5), lineLengths[b.n-1])
	for i := 0; i < b.n; i += 4 {
		group := binary.BigEndian.Uint32(b.pending[i:])
		for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
			line = append(line, base85Digits[group/unit%85])
		}
	}
	b.n = 0
	_, err := b.w.Write(append(line, '\n'))
	return err
}
