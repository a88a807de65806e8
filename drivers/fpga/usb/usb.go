// Package usb reaches an iCE40 board through FTDI chips. Channel A of the board's
// FT2232H loads the FPGA's SRAM. Data goes over its channel B as a serial line,
// or over the synchronous FIFO of an FT232H.
//
// FTDI chips sit in many unrelated devices, so only chips that the user has named
// are opened; the others are known from sysfs alone. No flash or EEPROM is written.
// The driver is tested on emulated hardware only.
//
// One goroutine uses a Bus and its link at a time. Neither starts any.
package usb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
)

// loadTime is that of an HX8K's image at 6 MHz, and of opening the chips.
const loadTime = 250 * time.Millisecond

// ErrNoLibrary marks a machine without libusb.
var ErrNoLibrary = errors.New("USB boards need libusb (sudo apt install libusb-1.0-0)")

// Config names a board's chips, each by serial number or by port.
type Config struct {
	Board *image.Board
	Chip  string // the FT2232H
	FIFO  string // the FT232H, or "" to use the UART
	Root  string // of /sys and /dev
}

// A Bus is a board.Bus over USB. From Load or Open until Close, no other program
// can load the board or talk to it.
type Bus struct {
	board.Meter
	config Config
	baud   int

	chip, fifo   *libusb.Device
	loader, link *port
}

// New returns the bus of a board, and touches nothing.
func New(c Config) *Bus { return &Bus{config: c, baud: c.Board.Links[image.UART].Baud} }

// Describe implements board.Bus.
func (b *Bus) Describe() board.Description {
	name := b.config.Board.Name
	d := board.Description{Name: "fpga:usb:" + b.config.Chip, Model: name + " over the USB UART", Board: name, Link: image.UART, Channels: 1, LoadTime: loadTime}
	if b.config.FIFO != "" {
		d.Name, d.Model, d.Link = d.Name+":fifo", name+" over the USB FIFO", image.FIFO
	}
	return d
}

// Type describes the circuit board.
func (b *Bus) Type() *image.Board { return b.config.Board }

// Check says what would keep the bus from opening. It sends nothing to any chip.
func (b *Bus) Check() error {
	if _, err := find(b.config.Root, FT2232H, b.config.Chip); err != nil {
		return err
	}
	if b.config.FIFO != "" {
		if _, err := find(b.config.Root, FT232H, b.config.FIFO); err != nil {
			return err
		}
	}
	if err := libusb.Load(); err != nil {
		return fmt.Errorf("%w: %w", ErrNoLibrary, err)
	}
	return nil
}

// claim takes the FT2232H's channel A, which serves as the board's lock.
func (b *Bus) claim() (err error) {
	if b.loader != nil {
		return nil
	}
	if err = b.Check(); err == nil {
		b.chip, err = open(b.config.Root, FT2232H, b.config.Chip)
	}
	if err == nil {
		b.loader, err = newPort(b.chip, channelA, &b.Meter)
	}
	if err != nil {
		return errors.Join(lost(err), b.Close())
	}
	return nil
}

// Load implements board.Bus.
func (b *Bus) Load(ctx context.Context, im *image.Image) error {
	if err := checkBitstream(im.Bits); err != nil {
		return err
	}
	if err := b.claim(); err != nil {
		return err
	}
	if err := b.loader.load(ctx, im.Bits); err != nil {
		return fmt.Errorf("load the FPGA: %w", lost(err))
	}
	b.baud = cmp.Or(im.Baud, b.baud)
	return nil
}

// Open implements board.Bus.
func (b *Bus) Open(context.Context, []byte) ([]board.Link, error) {
	if err := b.claim(); err != nil {
		return nil, err
	}
	if err := b.openLink(); err != nil {
		return nil, errors.Join(lost(err), b.Close())
	}
	return []board.Link{b.link}, nil
}

func (b *Bus) openLink() (err error) {
	if b.config.FIFO == "" {
		if b.link, err = newPort(b.chip, channelB, &b.Meter); err != nil {
			return err
		}
		return b.link.startUART(b.baud)
	}
	if b.fifo, err = open(b.config.Root, FT232H, b.config.FIFO); err != nil {
		return err
	}
	if b.link, err = newPort(b.fifo, channelA, &b.Meter); err != nil {
		return err
	}
	return b.link.startFIFO()
}

// Close implements board.Bus. The FPGA keeps its image.
func (b *Bus) Close() (err error) {
	if b.link != nil {
		b.link.leave()
	}
	for _, d := range []*libusb.Device{b.fifo, b.chip} {
		if d != nil {
			err = errors.Join(err, d.Close())
		}
	}
	b.chip, b.fifo, b.loader, b.link = nil, nil, nil, nil
	return err
}
