package arith

import (
	"bytes"
	little "encoding/binary"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	// A register holds the values of one instruction for a chunk of a tile. A
	// few of them fit in the first cache.
	registerBytes = 4096
	// Registers lie a little further apart, or they would share cache sets.
	registerPitch = registerBytes + 128
)

// A machine runs each instruction in turn over a chunk of samples.
//
// Scratch holds a register for each input and one for the output, for chunks
// that do not lie in one piece, then the other registers, then the walk.
type machine struct {
	call      *task.Call
	steps     []step
	chunk     int // in lanes
	registers int
	scratch   int
}

type step struct {
	run  routine
	out  int
	args [3]place
}

// A place is a constant, if it has one, or else a register.
type place struct {
	register int
	constant []byte
}

func newMachine(call *task.Call, routines func(form) routine) (*machine, error) {
	c, err := compile(call)
	if err != nil {
		return nil, err
	}
	m := &machine{call: call, chunk: registerBytes / call.Out[0].Elem.WithLanes(1).Size(), registers: len(call.In) + 1}
	lastUse := make([]int, len(c.list))
	for i, in := range c.list {
		m.chunk = min(m.chunk, registerBytes/in.to.size())
		for _, arg := range in.args[:in.arity] {
			lastUse[arg] = i
		}
	}
	for _, in := range call.In {
		m.chunk = min(m.chunk, registerBytes*8/in.Elem.Bits)
	}
	places := make([]place, len(c.list))
	var holds []int // the instruction in each of the other registers
	for i, in := range c.list {
		switch {
		case in.op == opInput:
			places[i].register = int(in.bits)
			continue
		case in.op == opConstant:
			places[i].constant = bytes.Repeat(little.LittleEndian.AppendUint64(nil, in.bits)[:in.to.size()], m.chunk)
			continue
		case i == len(c.list)-1:
			places[i].register = len(call.In)
		default:
			free := 0
			for free < len(holds) && lastUse[holds[free]] >= i {
				free++
			}
			if free == len(holds) {
				holds = append(holds, i)
			}
			holds[free], places[i].register = i, m.registers+free
		}
		m.steps = append(m.steps, step{routines(in.form), places[i].register, [3]place{places[in.args[0]], places[in.args[1]], places[in.args[2]]}})
	}
	m.registers += len(holds)
	m.scratch = m.registers*registerPitch + walkBytes(call)
	return m, nil
}

func (m *machine) run(t *task.Tile) error {
	w := newWalk(m.call, t, t.Scratch[m.registers*registerPitch:])
	output := len(t.In)
	var ports [expr.MaxInputs + 1][]byte
	register := func(r int) []byte { return t.Scratch[r*registerPitch:][:registerPitch] }
	memory := func(r int) []byte {
		if r <= output {
			return ports[r]
		}
		return register(r)
	}
	operand := func(p *place) []byte {
		if p.constant != nil {
			return p.constant
		}
		return memory(p.register)
	}
	w.chunks(m.chunk, func(c piece) {
		n := c.width * c.rows
		over := -n & (unit - 1)
		for i := range t.In {
			if data, ok := w.whole(i, c); ok && over*w.size(i) <= stream.Slack {
				ports[i] = data
			} else {
				ports[i] = register(i)
				w.gather(ports[i], i, c)
			}
		}
		data, direct := w.whole(output, c)
		if direct = direct && over == 0; !direct {
			data = register(output)
		}
		ports[output] = data
		for i := range m.steps {
			s := &m.steps[i]
			s.run(memory(s.out), operand(&s.args[0]), operand(&s.args[1]), operand(&s.args[2]), n)
		}
		if !direct {
			w.scatter(data, c)
		}
	})
	return nil
}
