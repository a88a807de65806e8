// Package pcie reaches a board through Xilinx's XDMA core, from user space. Each
// AXI-Stream channel leads to a shell of its own. The job's memory is mapped into
// the IOMMU, and scatter-gather descriptors move rows from and to it in place.
//
// The user binds the card to vfio-pci, and it keeps the image that it booted with.
// The driver is tested on emulated hardware only.
//
// Each link may be used by a goroutine of its own. An open Bus has one more, which
// passes interrupts on; Close waits for it.
package pcie

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
)

// Xilinx is the vendor that an XDMA core names by default.
const Xilinx = 0x10EE

// ErrAbsent marks an address at which there is no card.
var ErrAbsent = errors.New("there is no Xilinx card")

// Config names a board.
type Config struct {
	Board   *image.Board
	Address string // such as 0000:03:00.0
	Root    string // of /sys and /dev
}

// A Bus is a board.Bus over PCIe. From Open until Close, no other program can use the card.
type Bus struct {
	board.Meter
	config Config

	device    *vfio.Device
	regs      registers
	interrupt *vfio.Interrupt
	links     []*link
	listener  sync.WaitGroup
}

// New returns the bus of a board, and touches nothing.
func New(c Config) *Bus { return &Bus{config: c} }

// Describe implements board.Bus.
func (b *Bus) Describe() board.Description {
	name := b.config.Board.Name
	return board.Description{
		Name: "fpga:pcie:" + b.config.Address, Model: name + " over PCIe", Board: name,
		Link: image.AXIS, Channels: b.config.Board.Links[image.AXIS].Channels, Fixed: true,
	}
}

// Type describes the circuit board.
func (b *Bus) Type() *image.Board { return b.config.Board }

// Check says what would keep the bus from opening, and does not touch the card.
func (b *Bus) Check() error {
	_, err := b.find()
	return err
}

func (b *Bus) find() (vfio.Function, error) {
	functions := vfio.Functions(b.config.Root)
	i := slices.IndexFunc(functions, func(f vfio.Function) bool { return f.Address == b.config.Address })
	if i < 0 {
		return vfio.Function{}, fmt.Errorf("%w at %s; accelnode doctor lists those there are", ErrAbsent, b.config.Address)
	} else if f := functions[i]; f.Vendor != Xilinx { // opening it would reset it
		return f, fmt.Errorf("%w at %s, only the device %04x:%04x; accelnode doctor lists those there are", ErrAbsent, f.Address, f.Vendor, f.Device)
	} else if err := f.Check(); err != nil {
		return f, fmt.Errorf("%w; accelnode doctor says what to do", err)
	}
	return functions[i], nil
}

// Load implements board.Bus, and always fails.
func (b *Bus) Load(context.Context, *image.Image) error {
	return errors.New("a PCIe card boots its image from flash, which accelnode never writes; docs/boards.md says how to")
}

// Open implements board.Bus.
func (b *Bus) Open(_ context.Context, host []byte) ([]board.Link, error) {
	f, err := b.find()
	if err != nil {
		return nil, err
	}
	if b.device, err = vfio.Open(f); err != nil {
		return nil, err
	}
	if err := b.start(host); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	links := make([]board.Link, len(b.links))
	for i, l := range b.links {
		links[i] = l
	}
	return links, nil
}

// findRegisters returns the BAR of the DMA engines, which may follow one for user logic.
func findRegisters(d *vfio.Device) (registers, error) {
	for i := range 3 {
		bar, err := d.BAR(i)
		if err != nil {
			return nil, err
		} else if len(bar)*4 >= barSize && isBlock(bar, blockIRQ) && isBlock(bar, blockConfig) {
			return bar, nil
		}
	}
	return nil, errors.New("no XDMA core answers there; a card that was loaded after the machine started needs a reboot")
}

func (b *Bus) start(memory []byte) (err error) {
	if b.regs, err = findRegisters(b.device); err != nil {
		return err
	}
	host, err := newHostMap(b.device, memory)
	if err != nil {
		return err
	}
	if b.interrupt, err = b.device.Interrupt(); err != nil {
		return err
	}
	if b.links, err = startLinks(b.device, b.regs, b.Describe().Channels, host, &b.Meter); err != nil {
		return err
	}
	b.listener.Go(b.listen)
	return nil
}

// startLinks starts the first channels of a card whose bus mastering is off.
func startLinks(c card, regs registers, channels int, host *hostMap, meter *board.Meter) ([]*link, error) {
	toCard, err := countEngines(regs, blockH2C)
	if err != nil {
		return nil, err
	}
	toHost, err := countEngines(regs, blockC2H)
	if err != nil {
		return nil, err
	} else if min(toCard, toHost) < channels {
		return nil, fmt.Errorf("its XDMA has %d channels to the card and %d back, but the board's description has %d", toCard, toHost, channels)
	}
	// A program that was killed may have left engines running, on a card that has no reset.
	for block, n := range map[int]int{blockH2C: toCard, blockC2H: toHost} {
		for i := range n {
			e := engine{regs: regs, base: block + i*channelStep}
			e.halt()
			if err := e.await(nil); err != nil {
				return nil, fmt.Errorf("%w; switch the machine off and on", err)
			}
		}
	}
	links := make([]*link, channels)
	for i := range links {
		if links[i], err = newLink(c, regs, i, host, meter); err != nil {
			return nil, err
		}
	}
	if err := c.SetMaster(true); err != nil {
		return nil, err
	}
	used := uint32(1)<<channels - 1
	regs.Write(regHalt, 0)
	regs.Write(regCredited, used|used<<16)
	regs.Write(regIRQVector, 0)
	regs.Write(regIRQVector+4, 0)
	regs.Write(regIRQEnable, used|used<<toCard)
	for _, l := range links {
		l.rx.start()
		l.tx.start()
	}
	return links, nil
}

// listen wakes every link at each interrupt, until Close. All engines share one
// vector, which is all that many hosts grant.
func (b *Bus) listen() {
	for {
		n, err := b.interrupt.Wait()
		if err != nil {
			return
		}
		b.Interrupts.Add(int64(n))
		for _, l := range b.links {
			select {
			case l.wake <- struct{}{}:
			default:
			}
		}
	}
}

// Close implements board.Bus.
func (b *Bus) Close() error {
	if b.device == nil {
		return nil
	}
	if b.links != nil {
		b.regs.Write(regIRQEnable, 0)
		for _, l := range b.links {
			_ = l.stop() // if it fails, closing the device still ends all DMA
		}
		_ = b.interrupt.SetDeadline(time.Now()) // an eventfd has deadlines
		b.listener.Wait()
	}
	err := b.device.Close()
	b.device, b.regs, b.interrupt, b.links = nil, nil, nil, nil
	return err
}
