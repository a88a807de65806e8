// Package arith declares evaluate, which computes a whole expression in one
// pass. Package host/expr builds its programs.
//
// A program is compiled to instructions on one number type each. The reference,
// the vector code and the OpenCL source all follow that one list.
package arith

import (
	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/task"
)

// Task is evaluate.
var Task = &task.Task{
	Name: expr.TaskName,
	Doc: `Compute an expression of streams, sample by sample.

Operators and functions in scripts make this call; docs/scripts.md defines them,
their types, and how inputs broadcast. The program is steps with semicolons
between them. An operand is $N for input N, #N for the result of step N, or a
number: "mul $0 0.5; add #0 $1; u8 #1". The operations are add, sub, mul, div,
floordiv, mod, and, or, xor, shl, shr, neg, not, abs, sqrt, min, max, lt, le,
gt, ge, eq, ne and where. The name of a type, such as u8, u10 or f32, casts.`,
	In:     []task.Port{{Name: "inputs", Doc: "Streams of numbers, matched by the names of their dimensions.", Many: true}},
	Out:    []task.Port{{Name: "out", Doc: "The result of the last step."}},
	Params: []task.Param{{Name: expr.Param, Doc: "The steps.", Default: task.Text("mul $0 0.5; u8 #0")}},
	Bind:   bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		m, err := newMachine(c, plain)
		if err != nil {
			return err
		}
		own := *t
		own.Scratch = make([]byte, m.scratch)
		return m.run(&own)
	},
	Variants: []task.Variant{prepared("portable", plain), openCL},
	Version:  "1",
}

// prepared returns a variant that compiles the program once, for all tiles.
func prepared(name string, routines func(form) routine) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		m, err := newMachine(c, routines)
		if err != nil {
			return task.Kernel{}, err
		}
		return task.Kernel{Run: m.run, Scratch: m.scratch}, nil
	}}
}

func bind(c *task.Call) error {
	code, err := compile(c)
	if err != nil {
		return err
	}
	return broadcast(c, code.elem)
}
