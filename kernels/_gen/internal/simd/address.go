package simd

import (
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
)

// Address returns where a number within a parameter, or within what one points to, lies.
func Address(c gotypes.Component) operand.Mem {
	at, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return at.Addr
}
