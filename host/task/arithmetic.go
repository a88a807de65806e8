package task

import (
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

// Arithmetic is a set of the parts of IEEE 754 that OpenCL leaves optional.
type Arithmetic uint8

// The parts. The last two concern float32 only.
const (
	Doubles         Arithmetic = 1 << iota
	Subnormals                 // are not flushed to zero
	RoundedDivision            // and square roots
)

// String lists the parts for people.
func (a Arithmetic) String() string {
	var names []string
	for i, name := range []string{"64-bit floats", "subnormal floats", "correctly rounded division"} {
		if a>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

// Arithmetic returns what the program Needs, and what its streams imply.
func (p *Program) Arithmetic() Arithmetic {
	all := p.Needs
	for _, a := range slices.Concat(p.In, p.Out) {
		if a.Elem.Kind == stream.Float && a.Elem.Bits == 64 {
			all |= Doubles
		} else if a.Elem.Kind == stream.Float {
			all |= Subnormals
		}
	}
	return all
}
