// Package arith declares evaluate, which computes a whole expression in one
// pass. Package host/expr builds its programs.
//
// A program is compiled to instructions on one number type each. The reference,
// the vector code and the OpenCL source all follow that one list.
package arith

import (
	"slices"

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
	In:  []task.Port{{Name: "inputs", Doc: "Streams of numbers, matched by the names of their dimensions.", Many: true}},
	Out: []task.Port{{Name: "out", Doc: "The result of the last step."}},
	Params: []task.Param{
		{Name: expr.Param, Doc: "The steps.", Default: task.Text("mul $0 0.5; u8 #0")},
		{Name: expr.KeepParam, Doc: "1 makes later expressions read the result, rather than repeat its steps.", Default: task.Int(0), Max: 1},
	},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		m, own := newMachine(c, plain, compiled(c).list), *t
		own.Scratch = make([]byte, m.scratch)
		return m.run(&own)
	},
	Variants: []task.Variant{prepared("portable", func([]instruction) {}, plain), openCL},
	Version:  "1",
}

// prepared returns a variant that sets up one machine for all tiles. rewrite may
// change its copy of the instructions.
func prepared(name string, rewrite func([]instruction), routines func(form) routine) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		list := slices.Clone(compiled(c).list)
		rewrite(list)
		m := newMachine(c, routines, list)
		return task.Kernel{Run: m.run, Scratch: m.scratch}, nil
	}}
}

func compiled(c *task.Call) *code { return c.Derived.(*code) }

func bind(c *task.Call) error {
	code, err := compile(c)
	if err != nil {
		return err
	}
	c.Derived = code
	return broadcast(c, code.elem)
}
