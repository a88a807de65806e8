package xdma

import "encoding/binary"

var le = binary.LittleEndian

// Places in configuration space.
const (
	cfgCommand    = 0x04
	cfgBAR        = 0x10
	cfgMSI        = 0x48
	cfgExpress    = 0x60
	cfgDevControl = cfgExpress + 8

	barSize = 64 << 10
)

// config is the function's configuration space.
type config struct{ value, writable [256]byte }

func newConfig() (c config) {
	for _, r := range []struct{ at, value, writable uint32 }{
		{0x00, 0x7011_10EE, 0},
		{cfgCommand, 0x0010_0000, 0x0546},
		{0x08, 0x0580_0000, 0}, // a memory controller
		{0x0C, 0, 0xFF},
		{cfgBAR, 0, 1<<32 - barSize},
		{0x2C, 0x0007_10EE, 0},
		{0x34, cfgMSI, 0},
		{0x3C, 0, 0xFF},
		{cfgMSI, 0x0080_0005 | cfgExpress<<8, 0x0071_0000}, // one vector, with a 64-bit address
		{cfgMSI + 4, 0, 0xFFFF_FFFC},
		{cfgMSI + 8, 0, 0xFFFF_FFFF},
		{cfgMSI + 12, 0, 0xFFFF},
		{cfgExpress, 0x0002_0010, 0},
		{cfgExpress + 4, 1<<28 | 2, 0}, // it has a function-level reset
		{cfgDevControl, 0x2810, 0x7FFF},
		{cfgExpress + 12, 0x42, 0}, // four lanes of the second generation
		{cfgExpress + 16, 0x0042_0000, 0x00CB},
	} {
		le.PutUint32(c.value[r.at:], r.value)
		le.PutUint32(c.writable[r.at:], r.writable)
	}
	return c
}

func (c *config) read(at, size uint32) (value uint32) {
	for i := range size {
		if at+i < 256 {
			value |= uint32(c.value[at+i]) << (8 * i)
		}
	}
	return value
}

// write says whether it asks for a reset.
func (c *config) write(at, size, value uint32) (reset bool) {
	for i := at; i < min(at+size, 256); i, value = i+1, value>>8 {
		c.value[i] = c.value[i]&^c.writable[i] | byte(value)&c.writable[i]
		reset = reset || i == cfgDevControl+1 && value&0x80 != 0
	}
	return reset
}

// master says whether the function may start transfers.
func (c *config) master() bool { return c.value[cfgCommand]&4 != 0 }

func (c *config) msi() (address uint64, data uint32, on bool) {
	return le.Uint64(c.value[cfgMSI+4:]), c.read(cfgMSI+12, 2), c.value[cfgMSI+2]&1 != 0
}
