package usb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
)

// Commands of the MPSSE, the serial engine of channel A (FTDI's AN_108).
const (
	mpsseWrite      = 0x11 // bytes, high bit first, changing on the falling edge
	mpsseSetPins    = 0x80 // takes their values, then which are outputs
	mpsseReadPins   = 0x81
	mpsseDivisor    = 0x86
	mpsseAnswerNow  = 0x87
	mpsseSlowClock  = 0x8B // 6 MHz at a divisor of 0
	mpsseClockBytes = 0x8F // without data
	mpsseMaxWrite   = 1 << 16
)

// Channel A's pins on Lattice's boards. Select and reset have pull-ups, so they
// are only ever driven low or let go.
const (
	pinsSPI   = 1<<0 | 1<<1 // the clock, and data to the FPGA
	pinSelect = 1 << 4
	pinDone   = 1 << 6
	pinReset  = 1 << 7
)

const (
	// clearing is how long an iCE40 needs after a reset, at least 1.2 ms.
	clearing = 2 * time.Millisecond
	// wakeBytes of clocks, at least 49 in all, start its pins after the image.
	wakeBytes = 7
	loadLimit = 30 * time.Second
)

// checkBitstream makes sure that bits are for an iCE40. That also keeps them from
// a flash chip on a board whose jumpers lead there: select falls only once, a
// flash obeys only the first byte after that, and neither 0xFF nor 0x7E writes.
func checkBitstream(bits []byte) error {
	start := []byte{0x7E, 0xAA, 0x99, 0x7E}
	if comment := []byte{0xFF, 0x00}; bytes.HasPrefix(bits, start) || bytes.HasPrefix(bits, comment) && bytes.Contains(bits, start) {
		return nil
	}
	return errors.New("the image is no iCE40 bitstream")
}

// load writes a bitstream to the FPGA's SRAM, and confirms that it has started.
func (p *port) load(ctx context.Context, bits []byte) error {
	defer p.leave()
	if err := p.set(mode(modeSerial), mode(modeMPSSE)); err != nil {
		return err
	}
	if err := p.Reset(); err != nil {
		return err
	}
	// An iCE40 listens for an image if select is low when reset rises. Each step
	// waits for an answer, which takes longer than the 200 ns that reset needs.
	if _, err := p.run(ctx, []byte{mpsseSlowClock, mpsseDivisor, 0, 0}, pullLow(pinSelect|pinReset)); err != nil {
		return err
	}
	if done, err := p.run(ctx, pullLow(pinSelect)); err != nil {
		return err
	} else if done {
		return errors.New("CDONE stays high in reset, so channel A does not lead to an iCE40")
	}
	time.Sleep(clearing)
	var commands [][]byte
	for part := range slices.Chunk(bits, mpsseMaxWrite) {
		commands = append(commands, []byte{mpsseWrite, byte(len(part) - 1), byte((len(part) - 1) >> 8)}, part)
	}
	done, err := p.run(ctx, append(commands, []byte{mpsseClockBytes, wakeBytes - 1, 0}, pullLow(0))...)
	if err == nil && !done {
		return errors.New("CDONE stays low, so the FPGA did not take the image; set the jumpers for SRAM: on the HX8K breakout, J6 on 1-2 and 3-4, and J7 off")
	}
	return err
}

func pullLow(pins byte) []byte { return []byte{mpsseSetPins, 0, pinsSPI | pins} }

// run waits until the MPSSE has obeyed some commands, and then reads CDONE.
func (p *port) run(ctx context.Context, commands ...[]byte) (done bool, err error) {
	pins := make([]byte, 1)
	p.unfilled.Push([][]byte{pins})
	p.unsent.Push(append(commands, []byte{mpsseReadPins, mpsseAnswerNow}))
	for began := time.Now(); time.Since(began) < loadLimit && ctx.Err() == nil; {
		if n, err := p.Wait(50 * time.Millisecond); n > 0 || err != nil {
			return pins[0]&pinDone != 0, err
		}
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	return false, fmt.Errorf("channel A: %w", libusb.ErrTimeout)
}
