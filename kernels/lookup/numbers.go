package lookup

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Numbers is numbers.
var Numbers = &task.Task{
	Name: "numbers",
	Doc: `Make a stream over x of the given numbers.

Each must fit the type. A script's lookup makes this call for a list.`,
	Out: []task.Port{{Name: "out", Doc: "The numbers."}},
	Params: []task.Param{
		{Name: "values", Doc: "Numbers with spaces between them.", Default: task.Text("0 1")},
		{Name: "dtype", Doc: "Their type, named as for cast.", Default: task.Text("u8")},
	},
	Bind: func(c *task.Call) error {
		e, data, err := parse(c)
		if err == nil {
			c.Write(stream.Array(e, len(data)/e.Size()))
		}
		return err
	},
	Reference: func(c *task.Call, t *task.Tile) error {
		_, data, err := parse(c)
		if err != nil {
			return err
		}
		return give(data, t)
	},
	Variants: []task.Variant{{Name: "portable", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		_, data, err := parse(c)
		return task.Kernel{Run: func(t *task.Tile) error { return give(data, t) }}, err
	}}},
	Version: "1",
}

func give(data []byte, t *task.Tile) error {
	size := t.Out[0].Stride[0]
	copy(t.Out[0].Data, data[t.Box[0].Lo*size:t.Box[0].Hi*size])
	return nil
}

func parse(c *task.Call) (e stream.Elem, data []byte, err error) {
	e, ok := expr.ParseType(c.Text("dtype"))
	if !ok {
		return e, nil, fmt.Errorf(`there is no type %.30q; give one such as "u8", "u10", "i16" or "f32"`, c.Text("dtype"))
	}
	for text := range strings.FieldsSeq(c.Text("values")) {
		bits, err := lane(text, e)
		if err != nil {
			return e, nil, fmt.Errorf("%.30q is not a number that %s holds; give a wider dtype", text, c.Text("dtype"))
		}
		data = binary.LittleEndian.AppendUint64(data, bits)[:len(data)+e.Size()]
	}
	return e, data, nil
}

func lane(text string, e stream.Elem) (uint64, error) {
	switch e.Kind {
	case stream.Unsigned:
		return strconv.ParseUint(text, 10, e.Depth())
	case stream.Signed:
		n, err := strconv.ParseInt(text, 10, e.Depth())
		return uint64(n), err
	}
	x, err := strconv.ParseFloat(text, e.Bits)
	if e.Bits == 32 {
		return uint64(math.Float32bits(float32(x))), err
	}
	return math.Float64bits(x), err
}
