package task

import (
	"encoding/binary"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
)

// A Rate bounds how many elements each application gives to a variable-rate
// output. The runtime joins the pieces in the order of the applications,
// innermost dimension fastest, into one stream with the open dimension x.
//
// To a kernel, such an output is a slot of bytes for each application: the
// number of elements as a uint64, then the elements, then zeros up to Slot.
type Rate struct {
	Elem        stream.Elem
	Least, Most int
	// Loose leaves the rest of each slot undefined, which saves time where pieces
	// are far below their bound. It is for tasks that run only on the CPU.
	Loose bool
}

const countBytes = 8

// Slot returns the bytes that one application writes, a multiple of 8.
func (r Rate) Slot() int { return countBytes + stream.CeilDiv(r.Most*r.Elem.Size(), 8)*8 }

// Joined returns the type of the stream that the pieces make.
func (r Rate) Joined() stream.Type { return stream.Array(r.Elem, stream.Open) }

// Piece returns the elements in a slot, or an error if they break the bounds.
func (r Rate) Piece(slot []byte) ([]byte, error) {
	n := binary.LittleEndian.Uint64(slot)
	if n < uint64(r.Least) || n > uint64(r.Most) {
		return nil, fmt.Errorf("it gave %d elements, but declared %d to %d", n, r.Least, r.Most)
	}
	return slot[countBytes:][:int(n)*r.Elem.Size()], nil
}

// WriteBetween declares that the next output has a variable rate. There is one
// application for each position of dims. Bind calls it in place of Write.
func (c *Call) WriteBetween(r Rate, dims []stream.Dim) {
	if c.Rates == nil {
		c.Rates = map[int]Rate{}
	}
	c.Rates[len(c.Out)] = r
	slots := stream.Type{Dims: dims}.WithElem(stream.U8)
	if len(dims) > 0 && dims[0].Size != stream.Open {
		slots.Dims[0].Size *= r.Slot()
	}
	c.Write(slots, r.Slot())
}

// Emit gives the elements of the application at a position to a variable-rate
// output. If they break its bounds, the run fails; nothing is ever cut short.
func (c *Call) Emit(t *Tile, output int, elements []byte, at ...int) {
	r := c.Rates[output]
	slot := r.slotAt(t.Out[output], at)
	binary.LittleEndian.PutUint64(slot, uint64(len(elements)/r.Elem.Size()))
	if rest := slot[countBytes+copy(slot[countBytes:], elements):]; !r.Loose {
		clear(rest)
	}
}

// Room returns the memory that Emit fills for the application at a position.
// A kernel may gather the elements there, and pass them to Emit with no copy.
func (c *Call) Room(t *Tile, output int, at ...int) []byte {
	return c.Rates[output].slotAt(t.Out[output], at)[countBytes:]
}

func (r Rate) slotAt(v stream.View, at []int) []byte {
	n := r.Slot()
	return v.Data[v.Offset(at...)+at[0]*(n-1):][:n]
}

func (r Rate) check() error {
	if r.Least < 0 || r.Most < max(r.Least, 1) || r.Most > 1<<22 {
		return fmt.Errorf("%d to %d elements are not sound bounds for a variable rate", r.Least, r.Most)
	}
	return r.Elem.Check()
}
