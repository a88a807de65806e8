package expr_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/arith"
)

func ExampleApply() {
	g := &graph.Graph{}
	in, err := g.Input("in", stream.Single(stream.Array(stream.U8, 640, 480)))
	if err != nil {
		log.Fatal(err)
	}
	must := func(s graph.Stream, err error) expr.Operand {
		if err != nil {
			log.Fatal(err)
		}
		return expr.Of(s)
	}
	centred := must(expr.Apply(g, arith.Task, "sub", expr.Of(in.Streams[0]), expr.Int(128)))
	square := must(expr.Apply(g, arith.Task, "mul", centred, centred))
	for _, operand := range []expr.Operand{square, must(expr.Keep(square.Stream))} {
		out := must(expr.Apply(g, arith.Task, "mul", operand, expr.Float(2))).Stream
		fmt.Println(out.Node.Call.Text(expr.Param), "gives", out.Type())
	}
	// Output:
	// sub $0 128; mul #0 #0; mul #1 2.0 gives f32[x=640 y=480]
	// mul $0 2.0 gives f32[x=640 y=480]
}

func TestALoopDoesNotRepeatItsEarlierRounds(t *testing.T) {
	g := &graph.Graph{}
	in, err := g.Input("in", stream.Single(stream.Array(stream.F32, 8, 8)))
	v := in.Streams[0]
	for round := 0; round < 100 && err == nil; round++ {
		var other []graph.Stream
		if other, err = g.Apply(arith.Task, task.Args{expr.Param: task.Text("abs $0"), expr.KeepParam: task.Int(1)}, v); err == nil {
			v, err = expr.Apply(g, arith.Task, "add", expr.Of(v), expr.Of(other[0]))
		}
		if err == nil && len(v.Node.In) > 10 {
			t.Fatalf("round %d is %v", round, v.Node.Call)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTypeNames(t *testing.T) {
	for name, want := range map[string]stream.Elem{
		"u1": stream.U8.WithMax(1), "u10": stream.Sample(10), "u64": stream.U64, "i24": stream.I32.WithMax(1 << 23), "i64": stream.I64, "f32": stream.F32,
	} {
		if got, ok := expr.ParseType(name); !ok || got != want || expr.TypeName(got) != name {
			t.Errorf("%s reads as %v, which is named %s; want %v", name, got, expr.TypeName(got), want)
		}
	}
	if got, _ := expr.ParseType("Float64"); got != stream.F64 {
		t.Errorf("Float64 reads as %v", got)
	}
	for _, name := range []string{"", "u", "u0", "u65", "f16", "i-8", "x8", "int"} {
		if e, ok := expr.ParseType(name); ok {
			t.Errorf("%q reads as %v", name, e)
		}
	}
}
