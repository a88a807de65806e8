package floats_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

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
