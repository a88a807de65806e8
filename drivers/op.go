package drivers

import "github.com/accelnode/accelnode/host/stream"

// A Memory is one of the address spaces that a batch can name.
type Memory uint8

// The memories. A device with memory of its own reaches Host only by Copy.
const (
	Host    Memory = iota // Config.Host
	Local                 // the device's own
	Scratch               // the lane's, on the device; its contents last for one batch
)

// An Operand is a stream.View as plain data. Its offset and strides are
// multiples of the size of a lane of its element, and may be no better aligned.
type Operand struct {
	Memory Memory
	Offset int // of the box's first element
	Box    stream.Box
	Stride []int
}

// An OpKind says what an operation does.
type OpKind uint8

// The operations.
const (
	// Copy copies Operands[1] to Operands[0], which have the same box. One
	// may be in host memory and the other on the device.
	Copy OpKind = iota
	// Gather is stream.Gather from Operands[1] to Operands[0].
	Gather
	// Fill is stream.Fill on Operands[0].
	Fill
	// Run applies Kernel to Box. The operands are its inputs, then its outputs.
	Run
	// Compare fails the batch with a *stream.MismatchError if Operands[0] differs
	// from the reference in Operands[1]. Only the CPU and Native kinds get it.
	Compare
)

// An Op is one step of a batch. It is plain data, so the same batch can reach a
// thread, a worker process or a DMA engine.
type Op struct {
	Kind     OpKind
	Operands []Operand

	// For Run. Work is the offset in Scratch of the kernel's own scratch.
	Kernel int
	Box    stream.Box
	Inputs int
	Work   int

	// For Gather and Fill.
	Edge  stream.Edge
	Sizes []int
	// For Fill and Compare.
	Elem      stream.Elem
	Tolerance float64
}

// Move does a Copy, Gather or Fill in the host's address space. Fill ignores src.
func (op *Op) Move(dst, src stream.View) {
	switch op.Kind {
	case Gather:
		stream.Gather(dst, src, op.Edge.Rule, op.Sizes)
	case Fill:
		stream.Fill(dst, op.Elem, op.Edge.Value, op.Sizes)
	default:
		stream.Copy(dst, src)
	}
}
