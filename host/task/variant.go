package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A Kind is a class of device, named for the form of code that it runs.
type Kind string

// The kinds of device.
const (
	CPU    Kind = "cpu"    // Go and generated assembly, in this process
	Native Kind = "native" // a shared library, in a worker process
	OpenCL Kind = "opencl"
	FPGA   Kind = "fpga" // a core, on a board or in its simulator
)

// ErrOverflow is how a kernel refuses data whose result does not fit its type.
// A variant is right to give it wherever the reference does.
var ErrOverflow = errors.New("overflow")

// A Variant is one way to compute a task.
type Variant struct {
	Name string // such as avx2 or opencl
	Kind Kind
	// Prepare specialises the variant for a call, or says why it cannot run it.
	// It is quick: slow work, such as compiling, belongs to the device.
	Prepare func(c *Call) (Kernel, error)
	// Pack is the content hash of the kernel pack that supplied the variant.
	// It is empty for code that is built in.
	Pack string
	// Tolerance, if positive, is how far float lanes may be from the reference,
	// as stream.Compare measures it. Such a variant runs only on a named device.
	Tolerance float64
}

// A Kernel is a variant made ready for one call.
type Kernel struct {
	// Run computes a tile for the CPU kind. Several goroutines call it at once.
	Run func(t *Tile) error
	// Scratch is how many bytes Run needs in Tile.Scratch, whatever the tile.
	Scratch int
	// Tile, if set, is the most applications that suit one run, along the inner dimensions.
	Tile []int
	// Program is the code for every other kind.
	Program *Program
}

// A Tile is a box of applications, with views of exactly the boxes that the
// ports' patterns map it to. The runtime has supplied the edges, and outputs
// hold whole applications even where those hang over the end of the stream.
type Tile struct {
	Box     stream.Box
	In, Out []stream.View
	// Scratch is private to the run, aligned to 64 bytes, and not cleared.
	Scratch []byte
}

// Best returns the preferred variant of a kind that accepts the call.
func (c *Call) Best(kind Kind) (Variant, Kernel, error) {
	err := fmt.Errorf("%s has no %s variant", c.Task.Name, kind)
	for _, v := range slices.Backward(c.Task.All()) {
		if v.Kind != kind {
			continue
		}
		k, why := v.Prepare(c)
		if why == nil {
			return v, k, nil
		}
		err = fmt.Errorf("the %s variant of %s: %w", v.Name, c.Task.Name, why)
	}
	return Variant{}, Kernel{}, err
}
