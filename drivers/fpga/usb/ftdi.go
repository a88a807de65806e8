package usb

import (
	"encoding/binary"
	"fmt"
	"time"
)

// FTDI's vendor requests and their values, as in libftdi's ftdi.h. Those that
// write or erase the EEPROM are left out on purpose.
const (
	vendorOut, vendorIn = 0x40, 0xC0

	requestReset      = 0x00
	requestFlow       = 0x02
	requestBaud       = 0x03
	requestLine       = 0x04
	requestLatency    = 0x09
	requestMode       = 0x0B
	requestReadEEPROM = 0x90

	resetPort     = 0
	purgeToChip   = 1
	purgeFromChip = 2

	line8N1 = 8

	modeSerial = 0x0000 // or whatever else the EEPROM selects
	modeMPSSE  = 0x0200 // with every pin an input
	modeFIFO   = 0x40FF

	// latency is how many milliseconds the chip holds a part-filled packet.
	latency = 1

	packetSize  = 512 // at high speed
	statusBytes = 2   // open every packet from the chip

	controlLimit = 5 * time.Second
)

// The channels of a chip, which are its USB interfaces.
const (
	channelA = 0
	channelB = 1
)

// A setting is one request to a channel. high is the upper byte of its index.
type setting struct {
	request uint8
	value   uint16
	high    uint8
}

var purge = []setting{{request: requestReset, value: purgeToChip}, {request: requestReset, value: purgeFromChip}}

func mode(value uint16) setting { return setting{request: requestMode, value: value} }

func (p *port) set(settings ...setting) error {
	for _, s := range settings {
		p.meter.Transfers.Add(1)
		if err := p.device.Control(vendorOut, s.request, s.value, uint16(s.high)<<8|uint16(p.channel+1), nil, controlLimit); err != nil {
			return fmt.Errorf("FTDI request %#02x: %w", s.request, err)
		}
	}
	return nil
}

// baudSetting encodes a baud rate as a divisor of 12 MHz in eighths (FTDI's AN_120).
func baudSetting(baud int) (setting, error) {
	const clock, fastClock = 12_000_000, 1 << 1
	eighths := (8*clock + baud/2) / max(baud, 1)
	code := eighths>>3 | [8]int{0, 3, 2, 4, 1, 5, 6, 7}[eighths&7]<<14
	switch {
	case eighths == 8:
		code = 0
	case eighths == 12:
		code = 1
	case eighths < 16 || eighths >= 1<<17:
		code = -1
	}
	if miss := eighths*baud - 8*clock; code < 0 || max(miss, -miss) > 8*clock/50 {
		return setting{}, fmt.Errorf("an FT2232H cannot come within 2%% of %d baud; use 12, 8, 6, 4 or 3 million", baud)
	}
	return setting{requestBaud, uint16(code), uint8(code>>16) | fastClock}, nil
}

// startUART makes the port a serial line with no flow control: the protocol's credit does that.
func (p *port) startUART(baud int) error {
	rate, err := baudSetting(baud)
	if err != nil {
		return err
	}
	if err := p.set(mode(modeSerial), rate, setting{request: requestLine, value: line8N1}, setting{request: requestFlow}); err != nil {
		return err
	}
	return p.Reset()
}

// startFIFO makes the port a synchronous FIFO, which also starts its 60 MHz clock.
func (p *port) startFIFO() error {
	const typeMask, typeFIFO = 0xF, 1
	var word [2]byte
	p.meter.Transfers.Add(1)
	if err := p.device.Control(vendorIn, requestReadEEPROM, 0, 0, word[:], controlLimit); err != nil {
		return fmt.Errorf("read the FT232H's EEPROM: %w", err)
	}
	if first := binary.LittleEndian.Uint16(word[:]); first&typeMask != typeFIFO {
		return fmt.Errorf("the FT232H's EEPROM starts with %#04x, which does not select 245 FIFO; set that once, as docs/boards.md shows", first)
	}
	if err := p.set(mode(modeSerial)); err != nil {
		return err
	}
	if err := p.Reset(); err != nil {
		return err
	}
	return p.set(mode(modeFIFO))
}
