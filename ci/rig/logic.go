package rig

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/accelnode/accelnode/ci/rig/ftdi"
	"github.com/accelnode/accelnode/ci/rig/xdma"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
)

// The card's type, and the core that it boots with.
const cardType, cardCore = "litefury", "search"

// logic is what the rig knows of its FPGAs.
type logic struct {
	mu     sync.Mutex
	loaded []*image.Image
	sent   int // bytes that any FPGA has been sent
	due    int // when to call then
	then   func()
}

// Loaded returns the shipped images that have reached the iCE40, byte for byte.
// Anything else that reaches it is a fault.
func (r *Rig) Loaded() []*image.Image {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.loaded)
}

// Sent returns how many bytes have reached the pins of the FPGAs' links.
func (r *Rig) Sent() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sent
}

// After calls f once, when so many more bytes have been sent. It replaces any earlier f.
func (r *Rig) After(bytes int, f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due, r.then = r.sent+bytes, f
}

// configure starts the simulator of the shipped image that has these bits.
func (r *Rig) configure(bits []byte) (*ftdi.Logic, error) {
	shipped, err := image.AllShipped()
	i := slices.IndexFunc(shipped, func(im *image.Image) bool { return bytes.Equal(im.Bits, bits) })
	if i < 0 {
		return nil, errors.Join(errors.New("they are no shipped image"), err)
	}
	r.mu.Lock()
	r.loaded = append(r.loaded, shipped[i])
	r.mu.Unlock()
	p, err := sim.Start(r.t.Context(), shipped[i], "")
	return &ftdi.Logic{Pins: tap{p, r}, Baud: shipped[i].Baud}, err
}

// buildSimulators does what a load from the guest has no time for.
func buildSimulators(t testing.TB) {
	shipped, err := image.AllShipped()
	if err != nil {
		t.Fatal(err)
	}
	for _, im := range shipped {
		p, err := sim.Start(t.Context(), im, "")
		if err == nil {
			err = p.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// cardLogic starts a simulator for each of the card's channels.
func (r *Rig) cardLogic(t testing.TB) (channels []xdma.Pins) {
	board, err1 := image.FindBoard(cardType)
	core, err2 := image.BuiltinCore(cardCore)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	design, err := image.Design(board, image.AXIS, core)
	if err != nil {
		t.Fatal(err)
	}
	for range design.Channels {
		p, err := sim.Start(t.Context(), design, "")
		if err != nil {
			t.Fatal(err)
		}
		channels = append(channels, tap{p, r})
	}
	return channels
}

// A tap counts what is sent to a simulator.
type tap struct {
	*sim.Process
	rig *Rig
}

func (t tap) Write(data []byte) (int, error) {
	r, then := t.rig, func() {}
	r.mu.Lock()
	if r.sent += len(data); r.then != nil && r.sent >= r.due {
		then, r.then = r.then, nil
	}
	r.mu.Unlock()
	then()
	return t.Process.Write(data)
}
