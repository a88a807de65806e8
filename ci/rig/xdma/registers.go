package xdma

// The blocks of the BAR, which are 4 KiB apart.
const (
	blockH2C = iota
	blockC2H
	blockIRQ
	blockConfig
	blockH2CList
	blockC2HList
	blockCommon
)

// common holds the registers that belong to no one engine.
type common struct {
	userEnable, channelEnable uint32
	userVectors               [4]uint32
	vectors                   [2]uint32
	halt, creditMode          uint32
	requested                 uint32 // the engines' requests, when last looked at
}

// An access is a read or write of one register. The methods below each stand
// for a type of register, and return whether the access suits it.
type access struct {
	offset uint32
	write  bool
	value  uint32
}

func (a *access) readOnly(value uint32) bool {
	a.value = value
	return !a.write
}

func (a *access) plain(r *uint32, bits uint32) bool {
	if !a.write {
		return a.readOnly(*r)
	}
	*r = a.value & bits
	return a.value&^bits == 0
}

// triple is a register at base, with words after it that set and clear bits.
func (a *access) triple(base uint32, r *uint32, bits uint32) bool {
	switch {
	case a.offset == base:
		return a.plain(r, bits)
	case !a.write:
		return a.readOnly(*r)
	case a.offset == base+4:
		*r |= a.value & bits
		return a.value&^bits == 0
	}
	*r &^= a.value
	return true
}

// access reads or writes a register of the BAR.
func (c *Card) access(at uint32, write bool, value uint32) uint32 {
	const subsystem, stream, version = 0x1FC << 20, 1 << 15, 6
	a := &access{at & 0xFF, write, value}
	block, channel, channels := at>>12, int(at>>8&15), len(c.engines)/2
	identifier := subsystem | block<<16 | at&0xF00 | version
	ofEngine := block <= blockC2H || block == blockH2CList || block == blockC2HList
	ok := false
	switch {
	case ofEngine && channel >= channels: // drivers count channels by their identifiers
		ok = a.offset == 0 && channel < 4 && a.readOnly(0)
	case ofEngine && a.offset == 0:
		ok = a.readOnly(identifier | stream)
	case block <= blockC2H:
		ok = c.engines[int(block)*channels+channel].channelRegister(a)
	case ofEngine:
		ok = c.engines[int(block-blockH2CList)*channels+channel].listRegister(a)
	case block > blockCommon || channel != 0:
	case a.offset == 0:
		ok = a.readOnly(identifier)
	default:
		ok = c.commonRegister(block, a)
	}
	switch {
	case !ok && write:
		c.fault("a wrong write of %#08x to register %#04x", value, at)
	case !ok:
		c.fault("a read of register %#04x, which does not exist", at)
	}
	return a.value
}

func (c *Card) commonRegister(block uint32, a *access) bool {
	const vectorBits, engineBits = 0x1F1F1F1F, 0x000F000F
	switch block<<12 | a.offset {
	case 0x2004, 0x2008, 0x200C:
		return a.triple(0x04, &c.userEnable, 0xFFFF)
	case 0x2010, 0x2014, 0x2018:
		return a.triple(0x10, &c.channelEnable, 0xFF)
	case 0x2040, 0x2048: // the logic has no interrupts of its own
		return a.readOnly(0)
	case 0x2044:
		return a.readOnly(c.pending() & c.channelEnable)
	case 0x204C:
		return a.readOnly(c.pending())
	case 0x2080, 0x2084, 0x2088, 0x208C:
		return a.plain(&c.userVectors[a.offset/4%4], vectorBits)
	case 0x20A0, 0x20A4:
		return a.plain(&c.vectors[a.offset/4%2], vectorBits)
	case 0x3014:
		return a.readOnly(c.config.read(cfgMSI+2, 1) & 1)
	case 0x6010, 0x6014, 0x6018:
		return a.triple(0x10, &c.halt, engineBits)
	case 0x6020, 0x6024, 0x6028:
		return a.triple(0x20, &c.creditMode, engineBits)
	}
	return false
}

func (e *engine) channelRegister(a *access) bool {
	switch a.offset {
	case 0x04, 0x08, 0x0C:
		defer e.controlChanged(e.control)
		return a.triple(0x04, &e.control, controlBits)
	case 0x40:
		if a.write {
			e.status &^= a.value
			return true
		}
		return a.readOnly(e.status | e.busyBit())
	case 0x44:
		status := e.status
		e.status = 0
		return a.readOnly(status | e.busyBit())
	case 0x48:
		return a.readOnly(e.completed)
	case 0x4C: // any alignment, any length, 64 address bits
		return a.readOnly(1<<16 | 1<<8 | 64)
	case 0x88, 0x8C:
		return a.plain(&e.pollAddress[a.offset/4%2], 0xFFFFFFFF)
	case 0x90, 0x94, 0x98:
		return a.triple(0x90, &e.mask, statusBits)
	}
	return false
}

func (e *engine) listRegister(a *access) bool {
	if a.write && a.offset != 0x8C && e.busyBit() != 0 {
		e.fault("its list was changed while it was busy")
	}
	switch a.offset {
	case 0x80, 0x84:
		return a.plain(&e.first[a.offset/4%2], 0xFFFFFFFF)
	case 0x88:
		return a.plain(&e.firstAdjacent, 63)
	case 0x8C:
		if !a.write {
			return a.readOnly(e.credits)
		}
		e.credits += a.value
		return e.credits <= 1023 && e.has(e.card.creditMode)
	}
	return false
}
