// Package board speaks the protocol of docs/fpga.md to the shell of an FPGA.
// A Bus is the way to one board, a Link carries the bytes of one of its
// channels, and a Client turns commands into frames on a Link.
//
// A Client hides damaged and lost frames. Any error that it does return is
// final: close the bus and connect again. One goroutine uses each at a time.
package board

import (
	"errors"
	"time"
)

// A Link carries a byte stream to and from one shell. It queues work in both
// directions and blocks only in Wait and Reset. No method keeps the outer slice
// of its segments, and none allocates once its queues have grown.
//
// The segments themselves stay valid, and those of Send unchanged, until the
// board has answered or Reset or Close has returned. So a link may give a DMA
// engine those that lie in the host memory of Bus.Open. The rest are on Go's heap.
type Link interface {
	Traits() Traits
	// Send queues bytes for the board. It may hold them back until the next Wait.
	// At most MaxCredit bytes are unanswered, in at most MaxCommands calls.
	Send(segments [][]byte) error
	// Expect says where the next bytes from the board go, after those of earlier
	// calls. Each call is one packet as AXI-Stream marks them: a reply's header, or
	// its payload and CRC. After a Reset the calls fit no packets until the client
	// has found its place again, but their segments are then on the heap.
	Expect(segments [][]byte) error
	// Wait starts all that is queued, and returns how many more of the expected
	// bytes have been stored, as soon as there are any, be it only part of a
	// packet. It returns 0 and no error after the timeout, which may be 0.
	Wait(timeout time.Duration) (int, error)
	// Reset forgets all that is queued, and clears a fault of the bus. When it
	// returns, no segment is touched any more. Bytes under way may be lost or not.
	Reset() error
}

// ErrGlitch is wrapped in an error of Send, Expect or Wait to say that bytes may
// have been lost, but that Reset should mend the link. Other errors are final.
var ErrGlitch = errors.New("the link lost data")

// Traits tell a client how to use a link.
type Traits struct {
	// Patience is the silence after which a frame counts as lost; 0 means a second.
	// Too little only costs time.
	Patience time.Duration
	// Timeout is how long the board may finish no command; 0 means 10 seconds.
	Timeout time.Duration
	// Granule, if set, is what the length of a segment must be a multiple of to be
	// received in place, unless it ends its packet. A read then ends its packet
	// after each row that is longer than a granule and no multiple of one.
	Granule int
}

// Limits on what a client has under way.
const (
	MaxPayload  = 1024     // bytes of a frame
	MaxCommands = 96       // unanswered; each has one Send, and one Expect or two
	MaxCredit   = 32 << 10 // bytes of unanswered commands
)
