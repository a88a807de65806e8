package drivers

import (
	"errors"
	"time"

	"github.com/accelnode/accelnode/host/task"
)

// A Board is what is special about an FPGA. It holds one core at a time. Its
// memory is too small for a tile, so operands stay in host memory, and each row of
// applications slides through the Config.Memory bytes that a lane may use of it.
type Board struct {
	Link     string  `json:"link"`
	Memory   int     `json:"memory"` // bytes for each lane
	ClockMHz float64 `json:"clock_mhz"`
	Rate     int     `json:"rate"` // bytes a second that a lane's link should carry
	// LoadTime is about how long it takes to change the core.
	LoadTime  time.Duration `json:"-"`
	Simulated bool          `json:"simulated,omitempty"`

	// Check says why the board cannot run a core as it is wanted, if it cannot. It
	// asks a board that keeps its image which that is. Suits never touches the board.
	Check, Suits func(*task.Core) error `json:"-"`
	// Traffic is nil unless the bus is a real one.
	Traffic func() Traffic `json:"-"`
}

// Simulated reports whether the device is a simulated board.
func (i Info) Simulated() bool { return i.Board != nil && i.Board.Simulated }

// ErrSilent means that a board is there, but does not answer.
var ErrSilent = errors.New("the board does not answer")

// Project returns the least time that one lane could take for each application
// of a program with a core: that of the core or of the link, whichever is slower.
func (b *Board) Project(p *task.Program) (seconds float64) {
	t := p.Traffic()
	return max(float64(max(p.Core.Cycles, t.In, t.Out))/(b.ClockMHz*1e6), float64(t.In+t.Out)/float64(b.Rate))
}

// Counters are a board's own counts of its work, and its driver's.
type Counters struct {
	Cycles    uint64 `json:"cycles"`
	Busy      uint64 `json:"busy_cycles"` // in which the core's processing elements worked
	Starts    uint64 `json:"starts"`      // one for each row of applications
	BytesIn   uint64 `json:"bytes_in"`    // to the board, with framing
	BytesOut  uint64 `json:"bytes_out"`
	BadFrames uint64 `json:"bad_frames"`
	Resyncs   uint64 `json:"resyncs"` // recoveries from damaged or lost frames
	Swaps     uint64 `json:"swaps"`   // of the core, between batches
}

// Add counts more work.
func (c *Counters) Add(more Counters) {
	c.Cycles += more.Cycles
	c.Busy += more.Busy
	c.Starts += more.Starts
	c.BytesIn += more.BytesIn
	c.BytesOut += more.BytesOut
	c.BadFrames += more.BadFrames
	c.Resyncs += more.Resyncs
	c.Swaps += more.Swaps
}

// Traffic is what a real bus has done since it was made.
type Traffic struct {
	// Transfers are USB's control and bulk transfers, or DMA descriptors.
	Transfers  int64 `json:"transfers"`
	Interrupts int64 `json:"interrupts"` // that PCIe took
	// InPlace bytes of the job's memory moved by DMA alone, and Copied ones through
	// a buffer of the driver. Only PCIe counts them; USB copies everything.
	InPlace int64 `json:"bytes_in_place"`
	Copied  int64 `json:"bytes_copied"`
	// Dry counts the times that a queue was found empty while the driver held work for it.
	Dry int64 `json:"ran_dry"`
	// Late counts the times that the host came back to USB with replies still due, and all its reads used up.
	Late   int64 `json:"late_reads"`
	Faults int64 `json:"faults"` // stalls and DMA errors
}
