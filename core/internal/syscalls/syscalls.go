// Package syscalls describes system calls as data, for a forked interpreter to make. The plugin protocol defines the text.
package syscalls

import (
	"encoding/binary"
	"fmt"
)

// Call is one system call.
type Call struct {
	// Purpose names it in a message.
	Purpose string
	Number  uintptr
	// Args are each an int, a string, a []byte or a [Filter].
	Args    []any
	MayFail bool
}

// Filter is a seccomp program, which is passed as a sock_fprog.
type Filter []byte

// Head is the part of the sock_fprog before its pointer.
func (f Filter) Head() []byte {
	const instructionSize = 8
	return Struct(uint16(len(f)/instructionSize), [6]byte{})
}

// New makes a call that must succeed.
func New(purpose string, number uintptr, args ...any) Call {
	return Call{Purpose: purpose, Number: number, Args: args}
}

// Optional returns the same call, whose failure is then passed over.
func (c Call) Optional() Call {
	c.MayFail = true
	return c
}

// Struct lays out fixed-size values as the kernel reads them, with no padding.
func Struct(fields ...any) (data []byte) {
	for _, field := range fields {
		var err error
		if data, err = binary.Append(data, binary.NativeEndian, field); err != nil {
			panic(err) // the field has no fixed size
		}
	}
	return data
}

// Encode writes a line for each call, and an empty line between the lists.
func Encode(lists ...[]Call) (text []byte) {
	for i, calls := range lists {
		if i > 0 {
			text = append(text, '\n')
		}
		for _, call := range calls {
			text = call.append(text)
		}
	}
	return text
}

func (c Call) append(text []byte) []byte {
	if c.MayFail {
		text = append(text, '?')
	}
	text = fmt.Appendf(text, "%d", c.Number)
	for _, arg := range c.Args {
		switch arg := arg.(type) {
		case int:
			text = fmt.Appendf(text, " %d", arg)
		case string:
			text = fmt.Appendf(text, " x%x00", arg)
		case []byte:
			text = fmt.Appendf(text, " x%x", arg)
		case Filter:
			text = fmt.Appendf(text, " x%x&%x", arg.Head(), []byte(arg))
		default:
			panic(fmt.Sprintf("a system call can't take a %T", arg))
		}
	}
	return fmt.Appendf(text, " #%s\n", c.Purpose)
}
