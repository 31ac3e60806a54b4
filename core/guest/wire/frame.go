// Package wire defines the protocol between the host and the guest.
//
// The guest reads its [Setup] from its command line and answers with [Hello]. From then on the stream is multiplexed.
// The host opens one stream for a conversation of frames, and one more for each run that has input.
// The guest opens one for each connection to a granted address.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/hashicorp/yamux"
)

// Hello is the guest's first line. It changes with the protocol.
const Hello = "sandbox-guest 2\n"

// Kind says what a frame holds.
type Kind byte

// Frames in both directions.
const (
	KindFile   Kind = iota + 1 // a FileHeader; the file's bytes follow the frame
	KindRemove                 // the path of a file to delete, or that was deleted
)

// Frames from the host.
const (
	KindStart            Kind = iota + 16 // a Start
	KindInput                             // stdin is on the next stream that the host opens
	KindNoInput                           // stdin is empty
	KindKill                              // end the process and all that it started
	KindCollectAfterExit                  // a list of Collect, to answer right after the next exit
	KindRun                               // a message to the interpreter, which answers by exiting
	KindCell                              // a message to the interpreter, which answers with one and is then stopped
	KindInterrupt                         // send the cell SIGINT
	KindListen                            // addresses whose connections go to the host, as a JSON list
)

// KindThen is the former name of [KindCollectAfterExit].
const KindThen = KindCollectAfterExit

// Frames from the guest.
const (
	KindStdout Kind = iota + 32
	KindStderr
	KindExit       // an Exit, after all the output that came before it
	KindCollected  // a Collected, after the last file
	KindFailure    // why the guest gives up, as text
	KindConnection // starts a stream that carries a connection, with the address that it was made to
)

// MaxPayload limits the size of a frame, so that neither side can make the other allocate a large buffer.
const MaxPayload = 1 << 20

// MaxConnections bounds the connections that a box has open at once. More of them wait.
const MaxConnections = 64

const headerSize = 5

// Append adds a frame to buf, so that several can go in one write.
func Append(buf []byte, kind Kind, payload []byte) []byte {
	buf = binary.BigEndian.AppendUint32(append(buf, byte(kind)), uint32(len(payload)))
	return append(buf, payload...)
}

// AppendJSON adds a frame that holds one of this package's messages.
func AppendJSON(buf []byte, kind Kind, message any) []byte {
	payload, err := json.Marshal(message)
	if err != nil {
		panic(err) // the messages hold only strings and numbers
	}
	return Append(buf, kind, payload)
}

// Reader reads frames, and as an [io.Reader] the bytes that follow a file's header.
type Reader struct {
	io.Reader
	buf []byte
}

// Next gives the next frame. Its payload is good until the next call.
func (r *Reader) Next() (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxPayload {
		return 0, nil, fmt.Errorf("a frame of %d bytes is too large", size)
	}
	if int(size) > cap(r.buf) {
		r.buf = make([]byte, size)
	}
	_, err := io.ReadFull(r, r.buf[:size])
	return Kind(header[0]), r.buf[:size], err
}

// Multiplexing is both sides' yamux configuration: silent, and without timers that would wake an idle box.
func Multiplexing() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.AcceptBacklog = 64
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	config.ConnectionWriteTimeout = time.Hour // the run's own deadline comes first
	config.LogOutput, config.Logger = nil, log.New(io.Discard, "", 0)
	return config
}
