package pcie

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
)

// glance is how often a waiting link looks at its engines anyway, and so what a
// lost interrupt costs.
const glance = 10 * time.Millisecond

// card is the part of a vfio.Device that links use.
type card interface {
	Alloc(size int, access vfio.Access) ([]byte, uint64, error)
	Reserve(size int) (uint64, error)
	Map(memory []byte, address uint64, access vfio.Access) error
	SetMaster(on bool) error
}

// A link is one XDMA channel, as a board.Link.
type link struct {
	card  card
	meter *board.Meter
	tx    sender
	rx    receiver
	wake  chan struct{} // has a value after an interrupt of any channel
	timer *time.Timer
}

// newLink returns the link of a channel, whose engines are not yet running.
func newLink(c card, regs registers, channel int, host *hostMap, meter *board.Meter) (*link, error) {
	l := &link{card: c, meter: meter, wake: make(chan struct{}, 1), timer: time.NewTimer(glance)}
	l.tx = sender{engine: engine{regs: regs, base: blockH2C + channel*channelStep, errors: errorsH2C}, host: host, meter: meter}
	l.rx = receiver{engine: engine{regs: regs, base: blockC2H + channel*channelStep, errors: errorsC2H}, host: host, meter: meter}
	for _, e := range l.engines() {
		memory, address, err := c.Alloc(int(unsafe.Sizeof(ring{})), vfio.Read|vfio.Write)
		if err != nil {
			return nil, err
		}
		e.ring, e.address = (*ring)(unsafe.Pointer(&memory[0])), address
	}
	return l, nil
}

func (l *link) engines() [2]*engine { return [2]*engine{&l.tx.engine, &l.rx.engine} }

func (l *link) Traits() board.Traits { return board.Traits{Granule: granule} }

func (l *link) Send(segments [][]byte) error {
	l.tx.unsent.Push(segments)
	if !l.tx.held { // else the ring is full, and Wait tops it up
		l.tx.send()
	}
	return nil
}

func (l *link) Expect(segments [][]byte) error {
	l.rx.expect(segments)
	return nil
}

func (l *link) Wait(timeout time.Duration) (int, error) {
	began := time.Now()
	for armed := false; ; armed = !armed {
		if l.tx.held {
			l.tx.send()
		}
		stored, err := l.rx.collect()
		if err != nil {
			return 0, l.fault(&l.rx.engine, err)
		} else if stored > 0 {
			return stored, nil
		}
		// What finishes after rearm interrupts, and what finished before it is
		// seen by one more look.
		if !armed {
			for _, e := range l.engines() {
				if err := e.rearm(); err != nil {
					return 0, l.fault(e, err)
				}
			}
			continue
		}
		left := timeout - time.Since(began)
		if left <= 0 {
			return 0, nil
		}
		l.timer.Reset(min(left, glance))
		select {
		case <-l.wake:
		case <-l.timer.C:
		}
	}
}

func (l *link) fault(e *engine, err error) error {
	if errors.Is(err, errGone) {
		return err
	}
	l.meter.Faults.Add(1)
	return fmt.Errorf("%w: %v: %w", board.ErrGlitch, e, err)
}

// Reset restarts both engines. If one does not stop, it forbids the whole card to
// touch memory, and the bus must be closed.
func (l *link) Reset() error {
	if err := l.restart(); err != nil {
		return errors.Join(err, l.card.SetMaster(false))
	}
	return nil
}

func (l *link) restart() error {
	l.tx.halt()
	l.rx.halt()
	if err := l.rx.await(nil); err != nil {
		return err
	}
	l.rx.forget()
	l.rx.start()
	// The shell takes no more bytes while it has a reply that nothing receives.
	if err := l.tx.await(l.rx.discard); err != nil {
		return err
	}
	l.tx.unsent.Clear()
	l.tx.held = false
	l.tx.start()
	return nil
}

// stop leaves both engines idle, if they can be.
func (l *link) stop() error {
	l.timer.Stop()
	err := l.restart()
	l.tx.halt()
	l.rx.halt()
	if err != nil {
		return err
	}
	return l.rx.await(nil)
}
