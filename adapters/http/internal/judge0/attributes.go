package judge0

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"sandbox/adapters/http/internal/compat"
)

const maxCommandLine = 512

// faults has what is wrong with each attribute, as Judge0 answers with 422.
type faults map[string][]string

// reader takes attributes as Judge0's clients send them: null for none, and numbers and booleans also as text.
type reader struct {
	attributes object
	base64     bool
	faults     faults
}

func (r reader) refuse(name, format string, args ...any) {
	r.faults[name] = append(r.faults[name], fmt.Sprintf(format, args...))
}

// given reports whether an attribute has a value.
func (r reader) given(name string) bool { return r.attributes[name] != nil && r.attributes[name] != "" }

func (r reader) text(name string) string {
	switch value := r.attributes[name].(type) {
	case nil:
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case bool:
		return strconv.FormatBool(value)
	default:
		r.refuse(name, "must be a string")
	}
	return ""
}

// content is for the attributes that base64_encoded applies to. It is nil only for one that is absent.
func (r reader) content(name string) []byte {
	switch {
	case r.attributes[name] == nil:
		return nil
	case r.base64:
		return r.decoded(name)
	}
	return []byte(r.text(name))
}

func (r reader) decoded(name string) []byte {
	data, err := compat.DecodeBase64(r.text(name))
	if err != nil {
		r.refuse(name, "is not valid base64 (%v)", err)
	}
	return data
}

func (r reader) number(name string, fallback float64) float64 {
	if !r.given(name) {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(r.text(name)), 64)
	if err != nil || math.IsNaN(n) {
		r.refuse(name, "is not a number")
		return fallback
	}
	return n
}

// limit is a number above zero, with a ceiling that a key of config.toml raises.
func (r reader) limit(name string, fallback, most float64, key string) float64 {
	n := r.number(name, fallback)
	if n <= 0 {
		r.refuse(name, "must be greater than 0")
	} else if n > most {
		r.refuse(name, "must be less than or equal to %s, unless %s is raised in config.toml", strconv.FormatFloat(most, 'f', -1, 64), key)
	}
	return n
}

func (r reader) boolean(name string, fallback bool) bool {
	if !r.given(name) {
		return fallback
	}
	value, err := strconv.ParseBool(r.text(name))
	if err != nil {
		r.refuse(name, "must be true or false")
		return fallback
	}
	return value
}

// commandLine gives text that [words] can split.
func (r reader) commandLine(name string) string {
	line := r.text(name)
	if len(line) > maxCommandLine {
		r.refuse(name, "is too long (maximum is %d characters)", maxCommandLine)
	} else if _, err := shellquote.Split(line); err != nil {
		r.refuse(name, "can't be split into words (%v)", err)
	}
	return line
}

// words splits as a shell would, but expands nothing.
func words(line string) []string {
	all, _ := shellquote.Split(line) // commandLine checked it
	return all
}
