package separable

import (
	"fmt"
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	maxSigma  = 10000
	maxAmount = 100
)

var (
	samplesIn  = []task.Port{{Name: "in", Doc: "Numbers of any type, over any dimensions."}}
	sameShape  = []task.Port{{Name: "out", Doc: "A stream of the same shape."}}
	sigmaParam = task.Param{
		Name: "sigma", Default: task.Text("1"), OrNumber: true,
		Doc: `The standard deviation in luma pixels, 0 to 10000: one for x and y, or one for each axis in NumPy's order, such as "1,3,3".`,
	}
)

// Blur is blur.
var Blur = declare(task.Task{
	Name: "blur",
	Doc: `Blur with a Gaussian.

As in SciPy's gaussian_filter, the weights reach 4 sigma, rounded, and add up
to 1. For an 8-bit result they stop at 3 sigma, rounded up.`,
	In: samplesIn, Out: sameShape,
	Params: []task.Param{sigmaParam, picture.EdgeParam},
	Bind:   func(c *task.Call) error { return bindGaussian(c, 0, true) },
})

// Sharpen is sharpen.
var Sharpen = declare(task.Task{
	Name: "sharpen",
	Doc: `Sharpen with an unsharp mask.

out = in + amount × (in - blur(in, sigma)), where the blur is not rounded.`,
	In: samplesIn, Out: sameShape,
	Params: []task.Param{{Name: "amount", Default: task.Float(1), Doc: "The strength, from 0 to 100."}, sigmaParam, picture.EdgeParam},
	Bind: func(c *task.Call) error {
		amount := c.Float("amount")
		if amount < 0 || amount > maxAmount {
			return badParam(c, "amount", fmt.Sprint("from 0 to ", maxAmount))
		}
		return bindGaussian(c, amount, amount > 0)
	},
})

// bindGaussian binds a blur or, given an amount, an unsharp mask. Unless it blurs,
// it only checks the call and copies.
func bindGaussian(c *task.Call, amount float64, blurs bool) error {
	f, err := newFilter(c)
	if err != nil {
		return err
	}
	in, rank := c.In[0], len(f.passes)
	sigmas, ok := numbers(c.Text("sigma"), ",", 0, maxSigma)
	switch {
	case !ok:
		return badParam(c, "sigma", fmt.Sprintf("from 0 to %d along each axis", maxSigma))
	case len(sigmas) == 1:
		sigmas = slices.Repeat(sigmas, min(rank, 2))
	case len(sigmas) != rank:
		return badParam(c, "sigma", fmt.Sprintf("one number, or one for each of the %d axes", rank))
	}
	slices.Reverse(sigmas)
	if f.amount = amount; !blurs {
		sigmas = nil
	}
	for d, sigma := range sigmas {
		f.passes[d] = gaussian(sigma/float64(in.Dims[d].Scale), f.out)
	}
	return f.bind(c, in, picture.Edge(c), "sigma")
}

func gaussian(sigma float64, out stream.Elem) pass {
	reach := math.Round(4 * sigma)
	if out.Bits == 8 {
		reach = min(reach, math.Ceil(3*sigma))
	}
	if reach == 0 {
		return pass{}
	}
	return newPass(1, 1, 0, reach+0.5, func(x float64) float64 { return floats.Exp(-x * x / (2 * sigma * sigma)) })
}
