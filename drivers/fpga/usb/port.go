package usb

import (
	"errors"
	"fmt"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
)

const (
	// An idle chip ends one read each millisecond with its status bytes alone. So
	// this many reads listen for 32 ms, while the host's thread may be elsewhere.
	reads, readSize = 32, 16 * packetSize
	// Each unanswered command can have a write of its own, so none ever waits for one.
	writes, writeSize = board.MaxCommands + 8, 16 * packetSize
)

// A port is one channel of an FTDI chip, as a board.Link. Reads are always in
// flight, since the chip stops taking data when it cannot give any.
type port struct {
	device  *libusb.Device
	channel int
	meter   *board.Meter

	in, out          pipe
	unsent, unfilled board.Segments
	used             int // bytes of the oldest read that have been passed on
}

// A pipe is the transfers of one endpoint, which are used in a circle.
type pipe struct {
	endpoint    uint8
	transfers   []*libusb.Transfer // the circle twice, so that any run of them is a slice
	first, busy int                // the oldest that was submitted, and how many were
	halted      bool
}

func (p *pipe) size() int { return len(p.transfers) / 2 }

// submitted returns the transfers that have not been retired, oldest first.
func (p *pipe) submitted() []*libusb.Transfer { return p.transfers[p.first : p.first+p.busy] }

func (p *pipe) next() *libusb.Transfer { return p.transfers[p.first+p.busy] }

// finished reports whether there is a transfer to retire.
func (p *pipe) finished() bool { return p.busy > 0 && !p.transfers[p.first].InFlight() }

func (p *pipe) retire() { p.first, p.busy = (p.first+1)%p.size(), p.busy-1 }

// newPort claims a channel and resets it. It lives until the device is closed.
func newPort(d *libusb.Device, channel int, meter *board.Meter) (*port, error) {
	if err := d.Claim(channel); err != nil {
		return nil, fmt.Errorf("claim channel %c: %w", 'A'+channel, err)
	}
	p := &port{device: d, channel: channel, meter: meter}
	if err := errors.Join(p.in.make(d, 0x81+2*channel, reads, readSize), p.out.make(d, 0x02+2*channel, writes, writeSize)); err != nil {
		return nil, err
	}
	return p, p.set(setting{request: requestReset, value: resetPort}, setting{request: requestLatency, value: latency})
}

func (p *pipe) make(d *libusb.Device, endpoint, count, size int) error {
	p.endpoint = uint8(endpoint)
	for range count {
		t, err := d.NewTransfer(p.endpoint, size)
		if err != nil {
			return err
		}
		p.transfers = append(p.transfers, t)
	}
	p.transfers = append(p.transfers, p.transfers...)
	return nil
}

func (p *port) Traits() board.Traits { return board.Traits{} }

// Send starts a transfer at once if the bus is idle. Otherwise it lets small
// frames gather into one.
func (p *port) Send(segments [][]byte) error {
	if p.unsent.Push(segments); p.out.busy > 0 && p.unsent.Len() < writeSize/2 {
		return nil
	}
	return p.write()
}

func (p *port) Expect(segments [][]byte) error {
	p.unfilled.Push(segments)
	return nil
}

func (p *port) Wait(timeout time.Duration) (int, error) {
	began := time.Now()
	for waited := false; ; waited = true {
		stored, err := p.read()
		if err == nil {
			err = p.write()
		}
		left := timeout - time.Since(began)
		if stored > 0 || err != nil || waited && left <= 0 {
			return stored, err
		}
		full := p.out.busy == writes && p.unsent.Len() > 0
		if err := p.device.Wait(left); err != nil {
			return 0, fmt.Errorf("wait for USB: %w", err)
		}
		if full && !p.out.submitted()[writes-1].InFlight() {
			p.meter.Dry.Add(1)
		}
	}
}

// write retires the writes that have finished, and submits as many as it can.
func (p *port) write() error {
	for ; p.out.finished(); p.out.retire() {
		if _, err := p.out.submitted()[0].Result(); err != nil {
			return p.fault(&p.out, err)
		}
	}
	for p.unsent.Len() > 0 && p.out.busy < writes {
		if err := p.submit(&p.out, p.unsent.Take(p.out.next().Buffer)); err != nil {
			return err
		}
	}
	return nil
}

// read passes on the data of finished reads, and submits them again. Data that
// nothing expects yet stays in its transfer.
func (p *port) read() (stored int, err error) {
	// If even the newest read is back with data, the chip had nowhere to put more.
	starved := false
	if p.used == 0 && p.in.busy == reads && !p.in.submitted()[reads-1].InFlight() {
		data, _ := p.in.submitted()[reads-1].Result()
		starved = len(data) > statusBytes
	}
	for p.in.finished() {
		data, err := p.in.submitted()[0].Result()
		if err != nil {
			return 0, p.fault(&p.in, err)
		}
		for p.used < len(data) {
			start := p.used &^ (packetSize - 1)
			end := min(start+packetSize, len(data))
			from := min(max(p.used, start+statusBytes), end)
			n := p.unfilled.Fill(data[from:end])
			if p.used, stored = from+n, stored+n; p.used < end {
				return stored, nil
			}
		}
		p.used = 0
		p.in.retire()
		if err := p.submit(&p.in, readSize); err != nil {
			return 0, err
		}
	}
	if starved && p.unfilled.Len() > 0 {
		p.meter.Late.Add(1)
	}
	return stored, nil
}

func (p *port) submit(to *pipe, n int) error {
	if err := to.next().Submit(n); err != nil {
		return p.fault(to, err)
	}
	to.busy++
	p.meter.Transfers.Add(1)
	return nil
}

// fault describes the failure of a transfer, and says whether Reset may mend it.
func (p *port) fault(of *pipe, err error) error {
	if errors.Is(err, libusb.ErrStall) || errors.Is(err, libusb.ErrIO) || errors.Is(err, libusb.ErrOverflow) {
		of.halted, err = true, fmt.Errorf("%w: %w", board.ErrGlitch, err)
		p.meter.Faults.Add(1)
	} else {
		err = lost(err)
	}
	return fmt.Errorf("USB endpoint %#02x: %w", of.endpoint, err)
}

// lost marks the errors that pulling the cable can cause, so that a job goes on
// without the board and tries it again later.
func lost(err error) error {
	if !errors.Is(err, board.ErrSilent) && (errors.Is(err, libusb.ErrNoDevice) || errors.Is(err, libusb.ErrIO) || errors.Is(err, libusb.ErrTimeout)) {
		return fmt.Errorf("%w: %w", board.ErrSilent, err)
	}
	return err
}

func (p *port) Reset() error {
	if err := p.stop(); err != nil {
		return lost(err)
	}
	if err := p.set(purge...); err != nil {
		return lost(err)
	}
	for range reads {
		if err := p.submit(&p.in, readSize); err != nil {
			return err
		}
	}
	return nil
}

// stop ends all transfers, and clears the halt of an endpoint that has failed.
func (p *port) stop() error {
	p.unsent.Clear()
	p.unfilled.Clear()
	p.used = 0
	for _, pipe := range []*pipe{&p.out, &p.in} {
		if err := p.device.Cancel(pipe.submitted()); err != nil {
			return err
		}
		for ; pipe.busy > 0; pipe.retire() {
			if _, err := pipe.submitted()[0].Result(); errors.Is(err, libusb.ErrStall) {
				pipe.halted = true
			}
		}
		if pipe.halted {
			p.meter.Transfers.Add(1)
			if err := p.device.ClearHalt(pipe.endpoint); err != nil {
				return fmt.Errorf("restart USB endpoint %#02x: %w", pipe.endpoint, err)
			}
			pipe.halted = false
		}
	}
	return nil
}

// leave stops the port and returns its pins to their default use. It ignores
// errors, since the chip may be gone.
func (p *port) leave() {
	if p.stop() == nil {
		_ = p.set(mode(modeSerial))
	}
}
