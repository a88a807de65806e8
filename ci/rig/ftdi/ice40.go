package ftdi

import "time"

const (
	clearing    = 1200 * time.Microsecond // after reset, before the first bit
	startClocks = 49                      // after the last bit, before the design runs
)

// An ice40 is the FPGA's configuration port, as a slave on SPI. The board's
// flash shares its lines.
type ice40 struct {
	board *Board

	selected, inReset bool
	listening         bool      // it left reset with CS low
	ready             time.Time // when it has cleared its memory
	bits              []byte
	clocks            int // since the last bit
	done              bool
}

// drive follows the CS and CRESET lines.
func (f *ice40) drive(selected, inReset bool) {
	switch {
	case inReset:
		f.clear()
	case f.inReset:
		f.listening, f.ready = selected && !f.board.flash, time.Now().Add(clearing)
	}
	f.selected, f.inReset = selected, inReset
}

func (f *ice40) clear() {
	*f = ice40{board: f.board}
	f.board.stop()
}

// shift takes bytes at the given period a bit.
func (f *ice40) shift(data []byte, period time.Duration) {
	switch {
	case !f.selected:
		f.idle(8*len(data), period)
	case f.board.flash && !f.inReset:
	case !f.listening:
		f.board.Loader.fault("bytes were sent that only the flash would take: % x", data[:min(len(data), 8)])
	case time.Now().Before(f.ready):
		f.board.Loader.fault("the image came %v before the FPGA had cleared its memory", time.Until(f.ready))
	default:
		f.bits, f.clocks = append(f.bits, data...), 0
	}
}

// idle takes clocks that carry no data.
func (f *ice40) idle(clocks int, period time.Duration) {
	f.ready = f.ready.Add(-time.Duration(clocks) * period) // they take no time here
	if f.clocks += clocks; f.listening && len(f.bits) > 0 && f.clocks >= startClocks {
		f.listening, f.done = false, f.board.start(f.bits)
	}
}
