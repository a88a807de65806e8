package ftdi

import "time"

// The board's use of ADBUS.
const (
	pinSCK    = 0x01
	pinOut    = 0x02
	pinIn     = 0x04
	pinCS     = 0x10
	pinCDONE  = 0x40
	pinCRESET = 0x80
)

// The MPSSE's commands, from FTDI's AN_108.
const (
	opWriteBytes      = 0x11 // most significant bit first, changing on the falling edge
	opSetLow          = 0x80
	opGetLow          = 0x81
	opNoLoopback      = 0x85
	opDivisor         = 0x86
	opSendNow         = 0x87
	opFastClock       = 0x8A
	opSlowClock       = 0x8B
	opTwoPhase        = 0x8D
	opClockBits       = 0x8E
	opClockBytes      = 0x8F
	opNoAdaptive      = 0x97
	opBogus, opBogus2 = 0xAA, 0xAB // sent on purpose, to find the place in the stream
	answerBadCommand  = 0xFA
)

// operands gives the number of bytes that follow a command.
var operands = map[byte]int{opWriteBytes: 2, opSetLow: 2, opDivisor: 2, opClockBits: 1, opClockBytes: 2}

// An mpsse is the serial engine of the FT2232H's port A.
type mpsse struct {
	port *port
	fpga *ice40

	command          []byte // read so far
	left             int    // bytes of data that opWriteBytes still takes
	value, direction byte
	base, divisor    int
}

func (m *mpsse) reset() {
	*m = mpsse{port: m.port, fpga: m.fpga, base: 6_000_000}
	m.drive()
}

// levels returns ADBUS. Resistors pull up the lines that nothing drives.
func (m *mpsse) levels() byte {
	levels := m.value | ^m.direction
	if !m.fpga.done {
		levels &^= pinCDONE
	}
	return levels
}

func (m *mpsse) drive() {
	m.fpga.drive(m.levels()&pinCS == 0, m.levels()&pinCRESET == 0)
}

// run takes commands, which may be cut anywhere.
func (m *mpsse) run(data []byte) {
	for len(data) > 0 {
		if n := min(m.left, len(data)); n > 0 {
			m.fpga.shift(data[:n], m.period())
			m.left, data = m.left-n, data[n:]
			continue
		}
		m.command, data = append(m.command, data[0]), data[1:]
		if len(m.command) > operands[m.command[0]] {
			var c [3]byte
			copy(c[:], m.command)
			m.command = nil
			m.execute(c[0], c[1], c[2])
		}
	}
}

func (m *mpsse) execute(op, low, high byte) {
	p, count := m.port, int(low)|int(high)<<8
	switch op {
	case opWriteBytes:
		if m.left = count + 1; m.direction&pinOut == 0 || m.value&pinSCK != 0 {
			p.chip.fault("data is shifted out while ADBUS has value %#02x and direction %#02x", m.value, m.direction)
		}
	case opSetLow:
		if m.value, m.direction = low, high; high&(pinIn|pinCDONE) != 0 {
			p.chip.fault("direction %#02x drives a line that the FPGA drives", high)
		}
		m.drive()
	case opGetLow:
		p.incoming = append(p.incoming, m.levels())
	case opDivisor:
		m.divisor = count
	case opSendNow:
		p.flush = true
	case opFastClock:
		m.base = 30_000_000
	case opSlowClock:
		m.base = 6_000_000
	case opClockBits:
		m.fpga.idle(count&7+1, m.period())
	case opClockBytes:
		m.fpga.idle(8*(count+1), m.period())
	case opNoLoopback, opTwoPhase, opNoAdaptive:
	default:
		if p.incoming = append(p.incoming, answerBadCommand, op); op != opBogus && op != opBogus2 {
			p.chip.fault("MPSSE command %#02x is unknown, or does not suit the FPGA", op)
		}
	}
}

// period returns that of SCK, which is about to run.
func (m *mpsse) period() time.Duration {
	hz := m.base / (m.divisor + 1)
	if m.direction&pinSCK == 0 || hz < 1e6 || hz > 25e6 {
		m.port.chip.fault("SCK runs at %d Hz with direction %#02x; the FPGA needs it driven at 1 to 25 MHz", hz, m.direction)
	}
	return time.Second / time.Duration(hz)
}
