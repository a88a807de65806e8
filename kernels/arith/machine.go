package arith

import (
	"bytes"
	little "encoding/binary"
	"slices"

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
	run    routine
	places [4]place // the result, then the operands
}

// A place is a constant, if it has one, or else a register.
type place struct {
	register int
	constant []byte
}

func newMachine(call *task.Call, routines func(form) routine, list []instruction) *machine {
	m := &machine{call: call, chunk: registerBytes, registers: len(call.In) + 1}
	last := len(list) - 1
	lastUse := make([]int, len(list)) // 0 for one that the result does not need
	lastUse[last] = last
	for i, in := range slices.Backward(list) {
		if lastUse[i] > 0 {
			m.chunk = min(m.chunk, registerBytes/in.to.size())
			for _, arg := range in.args[:in.arity] {
				lastUse[arg] = max(lastUse[arg], i)
			}
		}
	}
	for _, in := range call.In {
		m.chunk = min(m.chunk, registerBytes*8/in.Elem.Bits)
	}
	places := make([]place, len(list))
	var holds []int // the instruction in each of the other registers
	for i, in := range list {
		switch {
		case lastUse[i] == 0:
			continue
		case in.op == opInput:
			places[i].register = int(in.bits)
			continue
		case in.op == opConstant:
			places[i].constant = bytes.Repeat(little.LittleEndian.AppendUint64(nil, in.bits)[:in.to.size()], m.chunk)
			continue
		case i == last:
			places[i].register = len(call.In)
		default:
			free := slices.IndexFunc(holds, func(held int) bool { return lastUse[held] < i })
			if free < 0 {
				free, holds = len(holds), append(holds, i)
			}
			holds[free], places[i].register = i, m.registers+free
		}
		m.steps = append(m.steps, step{routines(in.form), [4]place{places[i], places[in.args[0]], places[in.args[1]], places[in.args[2]]}})
	}
	m.registers += len(holds)
	m.scratch = m.registers*registerPitch + walkBytes(call)
	return m
}

func (m *machine) run(t *task.Tile) error {
	w, output := newWalk(m.call, t, t.Scratch[m.registers*registerPitch:]), len(t.In)
	var ports [expr.MaxInputs + 1][]byte
	w.chunks(m.chunk, func(c piece) {
		n := c.width * c.rows
		over := -n & (unit - 1)
		for i := range t.In {
			var whole bool
			if ports[i], whole = w.whole(i, c); !whole || over*w.size(i) > stream.Slack {
				ports[i] = t.Scratch[i*registerPitch:]
				w.gather(ports[i], i, c)
			}
		}
		var direct bool
		if ports[output], direct = w.whole(output, c); direct && over == 0 {
			m.compute(ports[:output+1], t.Scratch, n)
			return
		}
		ports[output] = t.Scratch[output*registerPitch:]
		m.compute(ports[:output+1], t.Scratch, n)
		w.scatter(ports[output], c)
	})
	return nil
}

func (m *machine) compute(ports [][]byte, scratch []byte, n int) {
	for i := range m.steps {
		run, p := m.steps[i].run, &m.steps[i].places
		run(p[0].in(ports, scratch), p[1].in(ports, scratch), p[2].in(ports, scratch), p[3].in(ports, scratch), n)
	}
}

// in returns the memory of a place.
func (p *place) in(ports [][]byte, scratch []byte) []byte {
	switch {
	case p.constant != nil:
		return p.constant
	case p.register < len(ports):
		return ports[p.register]
	}
	return scratch[p.register*registerPitch:]
}
