package core

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes.
type Size int64

// Units of [Size].
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// Bounds on a request and its result that no setting moves.
const (
	MaxCodeSize  = 1 * MiB
	MaxInputSize = 32 * MiB // stdin and files together
	MaxArgsSize  = 100 * KiB
	MaxFiles     = 1000     // sent, and again returned
	MaxReturned  = 32 * MiB // returned files together
	// MaxOutputSize is the most that a request may ask to keep of a stream, unless the configured limit is higher.
	MaxOutputSize = 16 * MiB
)

// ParseSize reads "512MiB", "1.5 GB" or a plain number of bytes.
func ParseSize(text string) (Size, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64/8 {
		return 0, fmt.Errorf("%q is not a size: write one above zero, such as 64KiB or 512MiB", text)
	}
	return Size(n), nil
}

// RequestedSize is a [Size] that JSON gives as a number of bytes, or as text such as "2GiB". Zero means the default.
type RequestedSize Size

// UnmarshalJSON implements [json.Unmarshaler].
func (s *RequestedSize) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	if text == "" || text == "0" {
		return nil
	}
	size, err := ParseSize(strings.TrimSpace(text))
	if err != nil {
		return Errorf(ErrBadRequest, `%.40q is not a size: give memory, disk and max_output as a number of bytes, or as text such as "2GiB"`, text)
	}
	*s = RequestedSize(size)
	return nil
}

func (s Size) String() string {
	return strings.Replace(humanize.IBytes(uint64(max(s, 0))), ".0 ", " ", 1)
}

// ParseDuration reads "30s", "2m" or a plain number of seconds.
func ParseDuration(text string) (time.Duration, error) {
	withUnit := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		withUnit += "s"
	}
	d, err := time.ParseDuration(strings.ToLower(withUnit))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a length of time: write one above zero, such as 30s or 2m", text)
	}
	return d, nil
}

// Limits bound one run.
type Limits struct {
	Timeout time.Duration
	Output  Size // for each of stdout and stderr
	Build   BuildLimits
	Resources
}

// BuildLimits bound a compiler. What it uses is not taken from the program.
type BuildLimits struct {
	Timeout time.Duration
	Memory  Size
}

// Resources are the limits that a box is made with.
type Resources struct {
	Memory    Size
	Disk      Size
	CPUs      int
	Processes int // threads count too
}

// DefaultMaxTimeout is the longest timeout that a request may ask for, unless config says otherwise.
const DefaultMaxTimeout = 10 * time.Minute

// DefaultLimits apply where config sets none.
func DefaultLimits() Limits {
	return Limits{
		Timeout:   30 * time.Second,
		Output:    64 * KiB,
		Build:     BuildLimits{Timeout: time.Minute, Memory: 2 * GiB},
		Resources: Resources{Memory: 512 * MiB, Disk: 256 * MiB, CPUs: 2, Processes: 128},
	}
}
