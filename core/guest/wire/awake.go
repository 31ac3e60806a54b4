package wire

import "io/fs"

// An awake session's box has HomesDir on its disk, and AwakeUser's folder in that is its working folder.
const (
	HomesDir  = "/home"
	AwakeUser = "user"
)

// Frames of an awake session. After [KindAwake] the host opens a stream for each [Request], so that no request waits for
// another. The guest sends a [Reply], and then whatever else the operation has.
const (
	// KindAwake holds the names of the box's layers, as a JSON list.
	KindAwake Kind = iota + 128
	// KindWorkspace holds a [Workspace].
	KindWorkspace
	KindRequest
	KindReply
	// KindEntry holds a [FileInfo], and KindEvent a [FileEvent].
	KindEntry
	KindEvent
)

// Workspace says where the paths of later files and collections start.
type Workspace struct {
	// Homes chooses [HomesDir] in place of the box's root. With Forget, its next collection has every file.
	Homes, Forget bool
}

// Op names what a [Request] asks for.
type Op string

// The operations.
const (
	// OpStart is followed by the process's output, an Exit for each answer of an interpreter, and its last Exit.
	OpStart      Op = "start"
	OpInput      Op = "input"
	OpCloseInput Op = "close input"
	// OpMessage passes Data to an interpreter.
	OpMessage Op = "message"
	OpSignal  Op = "signal"
	OpResize  Op = "resize"
	OpFreeze  Op = "freeze"
	OpThaw    Op = "thaw"
	OpKillAll Op = "kill all"
	OpUsage   Op = "usage"

	// OpRead is followed by the file's bytes.
	OpRead Op = "read"
	// OpWrite has a first reply once the file is open, and a second after [KindContent] frames and a [KindTreeEnd].
	OpWrite Op = "write"
	OpStat  Op = "stat"
	// OpList is followed by entries, and a second reply.
	OpList    Op = "list"
	OpMakeDir Op = "make"
	OpMove    Op = "move"
	OpRemove  Op = "remove"
	// OpWatch is followed by events until the host closes the stream, or by a second reply if the watch fails.
	OpWatch Op = "watch"
)

// Request is one operation. Paths are absolute.
type Request struct {
	Op        Op
	Start     *Start     `json:",omitempty"`
	PID       int        `json:",omitempty"`
	Data      []byte     `json:",omitempty"`
	Size      WindowSize `json:",omitzero"`
	Path, To  []byte     `json:",omitempty"`
	Depth     int        `json:",omitempty"`
	Recursive bool       `json:",omitempty"`
}

// Reply answers a [Request].
type Reply struct {
	// Problem is set for a failure. Errno is then the name of its cause, such as "ENOENT", if that is known.
	Problem, Errno string `json:",omitempty"`

	PID  int      `json:",omitempty"`
	File FileInfo `json:",omitzero"`
	// Used is the memory that the box's processes and files take. Hidden says that a process could not be measured.
	Used   int64 `json:",omitempty"`
	Hidden bool  `json:",omitempty"`
}

// FileInfo describes an entry. Its path is set only in a list, where it is relative to the listed folder.
type FileInfo struct {
	Path, Target  []byte `json:",omitempty"`
	Mode          fs.FileMode
	Size, ModTime int64
	// Owned is true for what belongs to the box's user.
	Owned bool `json:",omitempty"`
}

// FileEvent is a change beneath a watched folder.
type FileEvent struct {
	Path []byte
	Kind string
}

// MaxListed bounds the entries of one list.
const MaxListed = 50_000

// Account gives the name and the home of the user that code runs as.
func Account(boxRoot string, awake bool) (name, home string) {
	if awake {
		return AwakeUser, HomesDir + "/" + AwakeUser
	}
	return UserName, boxRoot + "/" + HomeDir
}
