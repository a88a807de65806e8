package ftdi

import "time"

// FTDI's requests.
const (
	reqReset       = 0x00
	reqModemLines  = 0x01
	reqFlowControl = 0x02
	reqBaudRate    = 0x03
	reqLineFormat  = 0x04
	reqModemStatus = 0x05
	reqEventChar   = 0x06
	reqErrorChar   = 0x07
	reqSetLatency  = 0x09
	reqGetLatency  = 0x0A
	reqBitMode     = 0x0B
	reqReadEEPROM  = 0x90
	reqWriteEEPROM = 0x91
	reqEraseEEPROM = 0x92
)

// The bit modes that the board's wiring allows.
const (
	modeReset    = 0x00
	modeMPSSE    = 0x02
	modeSyncFIFO = 0x40
)

const (
	format8N1 = 0x0008
)

func (c *Chip) vendorRequest(s setup) (reply []byte, ok bool) {
	index := int(s.index & 0xFF)
	switch {
	case s.request == reqWriteEEPROM || s.request == reqEraseEEPROM:
		c.fault("its EEPROM was written")
		return nil, true
	case s.request == reqReadEEPROM:
		word := []byte{0, 0}
		if s.index == 0 && c.fifo {
			word[0] = 1
		}
		return word, s.kind&toHost != 0 && s.value == 0 && s.index < 128
	case index == 0 && len(c.ports) == 1: // as Linux's serial driver addresses such a chip
		index = 1
	case index == 0 || index > len(c.ports):
		return nil, false
	}
	p := c.ports[index-1]
	if s.kind&toHost == 0 {
		defer p.step()
		return nil, p.set(s.request, s.value, byte(s.index>>8))
	}
	switch s.request {
	case reqGetLatency:
		return []byte{byte(p.latency / time.Millisecond)}, true
	case reqModemStatus:
		return p.status(), true
	}
	return nil, false
}

// set carries out a request that changes the port, and says whether it is valid.
// high is the high byte of its index.
func (p *port) set(request byte, value uint16, high byte) bool {
	switch request {
	case reqFlowControl:
		p.flow = high
		return high&(high-1) == 0 && high <= 4
	case reqBaudRate:
		p.baud = baudRate(value, high)
		return high <= 3
	case reqReset:
		if value != 2 {
			p.outgoing = nil
		}
		if value != 1 {
			p.incoming = nil
		}
		if value == 0 {
			p.flow = 0
		}
		return value <= 2 && high == 0
	case reqLineFormat:
		p.format = value
	case reqSetLatency:
		p.latency = time.Duration(max(value, 1)) * time.Millisecond
		return value >= 1 && value <= 255 && high == 0
	case reqBitMode:
		return p.setMode(byte(value>>8)) && high == 0
	case reqModemLines, reqEventChar, reqErrorChar:
	default:
		return false
	}
	return high == 0
}

func (p *port) setMode(mode byte) bool {
	switch {
	case mode == modeMPSSE && p.mpsse != nil:
	case mode == modeSyncFIFO && p.chip.fifo && p.mode != modeMPSSE:
	case mode != modeReset:
		return false
	}
	p.mode = mode
	if p.mpsse != nil {
		p.mpsse.reset()
	}
	return true
}

// baudRate decodes a divisor: 14 whole bits, and 3 bits that choose eighths.
func baudRate(value uint16, high byte) int {
	clock := 3_000_000
	if high&2 != 0 {
		clock = 12_000_000
	}
	eighths := 8*int(value&0x3FFF) + []int{0, 4, 2, 1, 3, 5, 6, 7}[value>>14|uint16(high&1)<<2]
	switch eighths {
	case 0:
		eighths = 8
	case 8:
		eighths = 12
	}
	return 8 * clock / eighths
}
