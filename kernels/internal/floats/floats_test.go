package floats_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

func TestFMARoundsOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	exact := func(x float32) *big.Float { return big.NewFloat(float64(x)).SetPrec(600) }
	twice := 0
	for range 20000 {
		// Products of 13-bit numbers often fall halfway, where a tiny addend decides.
		scale := []int{0, -70, -81}[r.IntN(3)]
		a, b := float32(math.Ldexp(float64(r.IntN(1<<14)-1<<13), scale)), float32(math.Ldexp(float64(1+r.IntN(1<<13)), scale))
		c := float32(math.Ldexp(r.NormFloat64(), 2*scale+30-r.IntN(90)))
		want, _ := exact(0).Add(exact(0).Mul(exact(a), exact(b)), exact(c)).Float32()
		if got := floats.FMA(a, b, c); got != want {
			t.Fatalf("FMA(%x, %x, %x) = %x, want %x", a, b, c, got, want)
		}
		if float32(float64(a)*float64(b)+float64(c)) != want {
			twice++
		}
	}
	if twice == 0 {
		t.Error("no case tells one rounding from two")
	}
}

func TestSpecialValues(t *testing.T) {
	inf := float32(math.Inf(1))
	for _, c := range []struct {
		a, b, c float32
		want    uint32
	}{{inf, 1, 1, 0x7f800000}, {1, 1, -inf, 0xff800000}, {inf, 0, 1, 0x7fc00000}, {math.Float32frombits(0xffc12345), 1, 1, 0x7fc00000}} {
		if got := math.Float32bits(floats.Canonical(floats.FMA(c.a, c.b, c.c))); got != c.want {
			t.Errorf("%v gives %#x", c, got)
		}
	}
}

func TestConverters(t *testing.T) {
	r, words := rand.New(rand.NewPCG(1, 2)), make([]int64, 999)
	for i := range words { // of every length, with ties among the long ones
		words[i] = int64(r.Uint64()&^(1<<r.IntN(12)-1)) >> (i % 2 * r.IntN(64)) &^ (1<<23 | 1<<55) // no NaN
	}
	src := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
	for _, e := range []stream.Elem{stream.U8, stream.I8, stream.U16, stream.I16, stream.U32, stream.I32, stream.U64, stream.I64, stream.F32} {
		sameAsConvert[float32](t, e, src)
		sameAsConvert[float64](t, e, src)
	}
}

func sameAsConvert[F floats.Float](t *testing.T, e stream.Elem, src []byte) {
	got, want := make([]F, len(src)/8), make([]F, len(src)/8)
	floats.Convert(want, src, e, len(want))
	if floats.Converter[F](e)(got, src); !slices.Equal(got, want) {
		t.Errorf("%v to %T differs", e, F(0))
	}
}

func TestSeriesAreAccurate(t *testing.T) {
	for x := -20.0; x < 20; x += 0.00137 {
		if got, want := floats.Exp(x), math.Exp(x); math.Abs(got/want-1) > 1e-15 {
			t.Fatalf("Exp(%v) is %v, want %v", x, got, want)
		}
		if got, want := floats.SinPi(x), math.Sin(math.Pi*math.Remainder(x, 2)); math.Abs(got-want) > 1e-15 {
			t.Fatalf("SinPi(%v) is %v, want %v", x, got, want)
		}
	}
}

// One distance is too few for vector code.
func TestManyWeightsEqualSingleOnes(t *testing.T) {
	w, distances := floats.WindowedSinc{Cutoff: 0.5, Stretch: 1, Shape: 10, Radius: 64}, make([]float64, 64*99)
	for i := range distances {
		distances[i] = float64(i) / 99
	}
	want := slices.Clone(distances)
	for one := range slices.Chunk(want, 1) {
		w.Weigh(one)
	}
	if w.Weigh(distances); !slices.Equal(distances, want) {
		t.Error("they differ")
	}
}
