package launcher

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"sandbox/core/internal/syscalls"
)

// rawCall is a [syscalls.Call] in the launcher's memory.
type rawCall struct {
	number  uintptr
	args    [6]uintptr
	mayFail uintptr
}

// header comes first in a list. The calls follow it, and then all that they point to.
type header struct{ size, count uintptr }

const (
	wordSize   = int(unsafe.Sizeof(uintptr(0)))
	headerSize = int(unsafe.Sizeof(header{}))
	callSize   = int(unsafe.Sizeof(rawCall{}))
)

// list is calls as they must lie in memory at the address base.
type list struct {
	base uintptr
	data []byte
}

// layOut takes the arguments that [syscalls.Call] names, and also a []string, which becomes an array as execve takes it.
func layOut(base uintptr, calls []syscalls.Call) []byte {
	l := &list{base: base, data: make([]byte, headerSize+callSize*len(calls))}
	for i, call := range calls {
		raw := rawCall{number: call.Number}
		for j, arg := range call.Args {
			raw.args[j] = l.value(arg)
		}
		if call.MayFail {
			raw.mayFail = 1
		}
		copy(l.data[headerSize+callSize*i:], bytesOf(&raw))
	}
	l.align()
	copy(l.data, bytesOf(&header{uintptr(len(l.data)), uintptr(len(calls))}))
	return l.data
}

func (l *list) value(arg any) uintptr {
	switch arg := arg.(type) {
	case int:
		return uintptr(arg)
	case string:
		return l.add(append([]byte(arg), 0))
	case []byte:
		return l.add(arg)
	case []string:
		var pointers []byte
		for _, text := range arg {
			pointers = binary.NativeEndian.AppendUint64(pointers, uint64(l.value(text)))
		}
		return l.add(append(pointers, make([]byte, wordSize)...))
	case syscalls.Filter:
		return l.add(binary.NativeEndian.AppendUint64(arg.Head(), uint64(l.add(arg))))
	}
	panic(fmt.Sprintf("a system call can't take a %T", arg))
}

func (l *list) add(data []byte) (address uintptr) {
	l.align()
	address = l.base + uintptr(len(l.data))
	l.data = append(l.data, data...)
	return address
}

func (l *list) align() { l.data = append(l.data, make([]byte, -len(l.data)&(wordSize-1))...) }

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
