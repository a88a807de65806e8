package arith

import (
	"bytes"
	little "encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

func program(text string) task.Args { return task.Args{expr.Param: task.Text(text)} }

func named(name string) stream.Elem {
	e, _ := expr.ParseType(name)
	return e
}

func rows(n int, names ...string) (types []stream.Type) {
	for _, name := range names {
		types = append(types, stream.Array(named(name), n))
	}
	return types
}

var (
	integerTypes = []string{"u1", "u3", "u8", "u10", "u16", "u24", "u32", "u40", "u64", "i8", "i12", "i16", "i25", "i32", "i48", "i64"}
	allTypes     = slices.Concat(integerTypes, []string{"f32", "f64"})
	binaryOps    = []string{"add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "shl", "shr", "min", "max", "lt", "le", "gt", "ge", "eq", "ne"}
	hardFloats   = []float64{
		0, math.Copysign(0, -1), 0.5, -0.5, 1.5, 2.5, -2.5, 1, -1, 3, 127.5, -128.5, 254.5, 255.5, 1023.5, 32767.5, 65535.5, 1e-42, 1e-310, 1 << 24,
		1<<31 - 0.5, 1 << 31, -1<<31 - 1, 1 << 32, 1 << 63, -1 << 63, 1 << 64, 3e38, 1e300, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN(),
	}
)

// hardValues fills a stream with values near the ends of its range, and others.
func hardValues(r *rand.Rand, t stream.Type) stream.View {
	v, s := stream.NewView(t.Elem, t.Box()), spanOf(stream.U8)
	if t.Elem.Kind != stream.Float {
		s = spanOf(t.Elem)
	}
	for at := 0; at < len(v.Data); at += t.Elem.Bits / 8 {
		x := choose(r.IntN(3) > 0, hardFloats[r.IntN(len(hardFloats))], r.NormFloat64()*300)
		n := []*big.Int{s.lo, s.hi, big.NewInt(r.Int64N(7) - 3), big.NewInt(int64(r.Uint64()) >> r.IntN(64))}[r.IntN(4)]
		value := choose(t.Elem.Kind == stream.Float, term{class: f64, number: x}, whole(span{n, n}.clamped(s).lo))
		copy(v.Data[at:], little.LittleEndian.AppendUint64(nil, value.bitsIn(classOf(t.Elem)))[:t.Elem.Bits/8])
	}
	return v
}

func integerAt(v stream.View, e stream.Elem, i int) *big.Int {
	var lane [8]byte
	copy(lane[8-e.Size():], v.Data[i*e.Size():])
	if bits := little.LittleEndian.Uint64(lane[:]); e.Kind == stream.Unsigned {
		return new(big.Int).SetUint64(bits >> (64 - e.Bits))
	}
	return big.NewInt(int64(little.LittleEndian.Uint64(lane[:])) >> (64 - e.Bits))
}

// exactly is the definition of an operation on integers of any size.
func exactly(op string, a, b *big.Int) *big.Int {
	z, order := new(big.Int), a.Cmp(b)
	if f, ok := map[string]func(a, b *big.Int) *big.Int{
		"add": z.Add, "sub": z.Sub, "mul": z.Mul, "and": z.And, "or": z.Or, "xor": z.Xor, "min": least, "max": greatest,
	}[op]; ok {
		return f(a, b)
	}
	switch {
	case op == "shl":
		return z.Lsh(a, uint(b.Int64()))
	case op == "shr":
		return z.Rsh(a, uint(b.Int64()))
	case op != "floordiv" && op != "mod":
		holds := map[string]bool{"lt": order < 0, "le": order <= 0, "gt": order > 0, "ge": order >= 0, "eq": order == 0, "ne": order != 0}
		return big.NewInt(choose[int64](holds[op], 1, 0))
	case b.Sign() == 0:
		return z
	}
	ratio := new(big.Rat).SetFrac(a, b)
	if z.Div(ratio.Num(), ratio.Denom()); op == "mod" {
		return z.Sub(a, z.Mul(z, b))
	}
	return z
}

// saturated moves n into the range of a 64-bit element. Narrower results are exact.
func saturated(n *big.Int, e stream.Elem) *big.Int {
	if e.Bits < 64 {
		return n
	}
	return span{n, n}.clamped(spanOf(classOf(e).elem())).lo
}

// everyVariant returns the result of a call, on which all the CPU's variants must agree.
func everyVariant(t *testing.T, c *task.Call, in ...stream.View) stream.View {
	t.Helper()
	want, err := conformtest.Apply(c, in...)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range c.Task.Variants {
		if k, _ := v.Prepare(c); v.Kind == task.CPU {
			tile := conformtest.Whole(c)
			tile.In, tile.Scratch = in, make([]byte, k.Scratch)
			if err := k.Run(tile); err != nil || !bytes.Equal(tile.Out[0].Data, want[0].Data) {
				t.Fatalf("%s of %v on %v: %v, %v", v.Name, c, c.In, err, stream.Compare(tile.Out[0], want[0], c.Out[0].Elem, 0))
			}
		}
	}
	return want[0]
}

func TestIntegersAreExact(t *testing.T) {
	r, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		pick := func(from []string) string { return from[r.IntN(len(from))] }
		first, second, number := pick(binaryOps), pick(binaryOps), pick([]string{"1", "2", "3", "17", "-1", "-7", "255", "256", "40", "-100000"})
		flipped, types := r.IntN(2) == 0, rows(70, pick(integerTypes), pick(integerTypes))
		c, err := Task.Call(program(fmt.Sprintf("%s $0 $1; %s %s", first, second, choose(flipped, number+" #0", "#0 "+number))), types...)
		if err != nil {
			continue
		}
		accepted++
		a, b := hardValues(r, types[0]), hardValues(r, types[1])
		out, e := everyVariant(t, c, a, b), c.Out[0].Elem
		between := conformtest.Call(t, Task, program(first+" $0 $1"), types...).Out[0].Elem
		for i := range 70 {
			x, y := integerAt(a, types[0].Elem, i), integerAt(b, types[1].Elem, i)
			inner, n := saturated(exactly(first, x, y), between), new(big.Int)
			n.SetString(number, 10)
			want := saturated(exactly(second, choose(flipped, n, inner), choose(flipped, inner, n)), e)
			if got := integerAt(out, e, i); got.Cmp(want) != 0 || !(span{got, got}).within(spanOf(e)) {
				t.Fatalf("%v on %v of %v and %v gives %v as %v, want %v", c, types, x, y, got, e, want)
			}
		}
	}
	if accepted < 2200 {
		t.Errorf("only %d programs were accepted", accepted)
	}
}

func TestCastsRoundAndSaturate(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, from := range allTypes {
		for _, to := range allTypes {
			in := rows(200, from)[0]
			c, a := conformtest.Call(t, Task, program(to+" $0"), in), hardValues(r, in)
			out := everyVariant(t, c, a)
			e, s, _ := parseType(to)
			for i := 0; i < 200 && e.Kind != stream.Float; i++ {
				n := new(big.Int)
				if in.Elem.Kind != stream.Float {
					n = integerAt(a, in.Elem, i)
				} else if x := floatAt(a, in.Elem, i); !math.IsNaN(x) {
					big.NewFloat(math.RoundToEven(min(max(x, -1e30), 1e30))).Int(n)
				}
				if got, want := integerAt(out, e, i), (span{n, n}).clamped(s).lo; got.Cmp(want) != 0 || c.Out[0].Elem != e {
					t.Fatalf("%s %v as %s gives %v of %v, want %v", from, n, to, got, c.Out[0].Elem, want)
				}
			}
		}
	}
}

func floatAt(v stream.View, e stream.Elem, i int) float64 {
	if e.Bits == 32 {
		return float64(stream.Lanes[float32](v.Data)[i])
	}
	return stream.Lanes[float64](v.Data)[i]
}

func TestVariantsAgreeOnHardValues(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	programs := []string{"div $0 $1", "neg $0", "abs $0", "sqrt $0", "not $0", "where $0 $1 $0", "where $0 $1 0.5", "lt $0 $1; where #0 $1 7",
		"mul $0 0.3; add $1 #0", "mul 3 $1; add #0 $0", "mul $0 $1; add #0 #0", "f32 $0; mul #0 #0; add #1 #0", "u8 $0; mul #0 300; add #1 $1"}
	for _, op := range binaryOps {
		programs = append(programs, op+" $0 $1")
	}
	for _, text := range programs {
		for _, names := range [][]string{{"f32", "f32"}, {"f64", "f32"}, {"u8", "f32"}, {"f32", "i64"}, {"i8", "u8"}, {"i32", "u16"}, {"u64", "u64"}, {"i50", "i40"}} {
			types := rows(1500, names...)
			if c, err := Task.Call(program(text), types...); err == nil {
				everyVariant(t, c, hardValues(r, types[0]), hardValues(r, types[1]))
			}
		}
	}
}

func TestResultTypes(t *testing.T) {
	for _, c := range []struct{ program, in, want string }{
		{"add $0 $1", "u8 u8", "i16(±510)"},
		{"add $0 $1; floordiv #0 2", "u10 u10", "u16(10-bit)"},
		{"add $0 9; min #0 255", "u8", "u8"},
		{"mul $0 $1; floordiv #0 65535", "u16 u8", "u8"},
		{"sub $0 $1; abs #0", "u8 u8", "u8"},
		{"gt $0 0.5", "f32", "u8(1-bit)"},
		{"gt $0 0.5; not #0", "f32", "u8(1-bit)"},
		{"gt $0 0.5; mul #0 255", "f32", "u8"},
		{"gt $0 9; where #0 1023 0", "u10", "u16(10-bit)"},
		{"not $0", "u10", "u16(10-bit)"},
		{"mul $0 0.5", "u16", "f32"},
		{"mul $0 0.5", "i32", "f64"},
		{"mul $0 1e300", "f32", "f64"},
		{"div $0 $1", "u8 u8", "f32"},
		{"mul $0 $0", "u32", "u64(≤18446744065119617025)"},
		{"mod $0 7", "i64", "i64"},
		{"add $0 1", "i64", "i64"},
		{"abs $0; add #0 #0; sub #1 1; floordiv $0 #2; neg #3; shl #4 3", "i64", "i64"},
		{"mul $0 $0", "u64", "u64"},
	} {
		if got := conformtest.Call(t, Task, program(c.program), rows(4, strings.Fields(c.in)...)...).Out[0].Elem.String(); got != c.want {
			t.Errorf("%s on %s is %s, want %s", c.program, c.in, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ program, in, want string }{
		{"sub $0 1", "u64", "no 64-bit integer holds"},
		{"lt $0 $1", "i8 u64", "no 64-bit integer holds"},
		{"and $0 1", "f32", "not floats"},
		{"shr $0 $0", "u8", "from 0 to 63"},
		{"mod $0 0", "u8", "divisor is zero"},
		{"add $0 99999999999999999999", "u8", "does not fit"},
		{"add $0 x", "u8", "not $N, #N or a number"},
		{"add $0 $1", "u8", "there are 1 inputs"},
		{"add $0 #0", "u8", "does not come before"},
		{"add $0", "u8", "takes 2 operands"},
		{"add 1 2", "u8", "all numbers"},
		{"f16 $0", "u8", "no such operation"},
		{" ; ", "u8", "empty"},
		{strings.Repeat("abs $0;", expr.MaxSteps+1), "u8", "limit"},
	} {
		if _, err := Task.Call(program(c.program), rows(4, strings.Fields(c.in)...)...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s on %s: got %v, want %q", c.program, c.in, err, c.want)
		}
	}
	if _, err := Task.Call(program("add $0 $1"), stream.Array(stream.U8, 4, 5), stream.Array(stream.U8, 4, 6)); err == nil || !strings.Contains(err.Error(), "differ along y") {
		t.Errorf("different heights: got %v", err)
	}
}

func over(e stream.Elem, dims ...stream.Dim) stream.Type { return stream.Type{Elem: e, Dims: dims} }

func dim(name string, size, scale int) stream.Dim {
	return stream.Dim{Name: name, Size: size, Scale: scale}
}

// broadcasts returns pairs of types that combine.
func broadcasts() [][]stream.Type {
	video := stream.Array(stream.U8, 301, 9, 4)
	return [][]stream.Type{
		{over(stream.U8, dim("x", 151, 2), dim("y", 5, 2), dim("t", 4, 1)), stream.Array(stream.Sample(10), 301, 9)},
		{video, stream.Array(stream.U8, 301, 9, 1)},
		{video, over(stream.I16, dim("t", 4, 1))},
		{over(stream.U8, dim("y", 40, 1)), stream.Array(stream.I32, 70)},
		{stream.Array(stream.U8, 40, 70), over(stream.U16, dim("y", 70, 1), dim("x", 40, 1))},
		{stream.Array(stream.I16.WithLanes(2), 30, 7), stream.Array(stream.U8, 30, 7)},
		{stream.Array(stream.I16, 2, 3000), stream.Array(stream.U8, 2)},
		{stream.Array(stream.U8, 1, 50, 2, 3), stream.Array(stream.U8, 1)},
	}
}

func TestBroadcasting(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, types := range broadcasts() {
		c := conformtest.Call(t, Task, program("sub $0 $1"), types...)
		in, result := []stream.View{hardValues(r, types[0]), hardValues(r, types[1])}, c.Out[0]
		out, err := conformtest.Apply(c, in...)
		if err != nil {
			t.Fatal(err)
		}
		at, box := make([]int, len(result.Dims)), result.Box()
		lane := func(v stream.View, of stream.Type, k int) *big.Int {
			var own []int
			for _, d := range of.Dims {
				i := result.Dim(d.Name)
				own = append(own, min(at[i]*result.Dims[i].Scale/d.Scale, d.Size-1))
			}
			e := of.Elem.WithLanes(1)
			return integerAt(v, e, v.Offset(own...)/e.Size()+k%of.Elem.Lanes)
		}
		for ok := box.First(at); ok; ok = box.Next(at) {
			for k := range result.Elem.Lanes {
				if got, want := lane(out[0], result, k), exactly("sub", lane(in[0], types[0], k), lane(in[1], types[1], k)); got.Cmp(want) != 0 {
					t.Fatalf("%v at %v: got %v, want %v", types, at, got, want)
				}
			}
		}
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 13}, c)
	}
}

// TestOpenCL packs every kind of instruction into few programs, since builds are slow.
func TestOpenCL(t *testing.T) {
	const integers = "floordiv $0 $1; mod $1 $0; shr #0 1; u3 $1; shl #1 #3; abs #4; xor #2 #5; le $0 $1; where #7 #6 $1; i12 #8; " +
		"mul $1 4000000000; floordiv #10 $0; mod #11 -77; max #12 #9; or #13 $0; and #14 -3; sub #15 #8"
	const floats = "div $0 $1; sqrt $0; min #0 #1; floordiv $1 0.3; max #2 #3; gt $0 $1; where #5 #4 $0; mul #0 1000; i8 #7; " +
		"mul #1 1e20; u64 #9; f32 #10; abs #6; add #12 #8; sub #13 #11; neg #14; f32 #15"
	const saturating = "add $0 $1; sub $0 $1; shr $1 33; mul $0 #2; i32 $0; mul #4 #2; add $2 $2; shr $2 31; mul #7 #7; " +
		"xor #0 #1; xor #3 #5; xor #9 #10; xor #6 #8; shr #12 1; xor #11 #13"
	opencltest.Conform(t, 1<<14,
		conformtest.Call(t, Task, program(saturating), rows(3000, "i64", "i64", "u64")...),
		conformtest.Call(t, Task, program(integers), broadcasts()[0]...),
		conformtest.Call(t, Task, program(floats), stream.Array(stream.F32.WithLanes(2), 3000), stream.Array(stream.F64, 3000)),
	)
}

// BenchmarkFrames takes 16 frames of 1080p luma, which exceed the cache.
func BenchmarkFrames(b *testing.B) {
	for _, c := range []struct{ name, program, in string }{
		{"mean", "add $0 $1; shr #0 1", "u8 u8"},
		{"blend", "mul $0 0.5; add #0 $1; u8 #1", "u8 u8"},
		{"alpha", "mul $0 $2; sub 255 $2; mul $1 #1; add #0 #2; floordiv #3 255; u8 #4", "u8 u8 u8"},
		{"floats", "mul $0 0.5; add #0 $1", "f32 f32"},
		{"cast", "u8 $0", "f32"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var in []stream.Type
			for name := range strings.FieldsSeq(c.in) {
				in = append(in, stream.Array(named(name), 1920, 1080, 16))
			}
			conformtest.Bench(b, cpu.Device(1), conformtest.Call(b, Task, program(c.program), in...), conform.Workload{Box: in[0].Box(), Content: conform.Flat})
		})
	}
}
