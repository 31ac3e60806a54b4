package wire

import "encoding/binary"

// ProcessID names a process of a box. The host chooses it, counting from 1. Zero is the guest itself.
type ProcessID uint32

// Frames about a box's processes.
const (
	// KindProcess goes in both directions, and holds the ID of the process that the next frame is about.
	KindProcess Kind = iota + 64
	// KindEnded tells the host that an interpreter, whose ID it holds, has ended while it was not running a call.
	KindEnded
	// KindCheck holds a folder's path, or nothing. The guest answers with an Exit of its own.
	KindCheck
	// KindReserve holds a number of bytes, as JSON, that the guest keeps free on the disk in place of the last such number.
	KindReserve
	// KindSignal holds the name of a signal, such as SIGTERM, for the process's group.
	KindSignal
	// KindExpire holds the name of a signal for the process alone. However it then ends, it counts as killed.
	KindExpire
	// KindResize holds the new WindowSize of the process's terminal.
	KindResize
)

// WindowSize is the size of a terminal, in characters.
type WindowSize struct {
	Rows, Columns uint16
}

// AppendID adds a frame that holds a process's ID.
func AppendID(buf []byte, kind Kind, id ProcessID) []byte {
	return Append(buf, kind, binary.BigEndian.AppendUint32(nil, uint32(id)))
}

// ParseID reads what [AppendID] wrote. It gives zero for anything else.
func ParseID(payload []byte) ProcessID {
	if len(payload) != 4 {
		return 0
	}
	return ProcessID(binary.BigEndian.Uint32(payload))
}
