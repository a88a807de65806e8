package npy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

// A dtype is a type of NumPy's, and the element that holds it.
type dtype struct {
	name string
	elem stream.Elem
	// word is the bytes that change places with the byte order.
	word int
}

const (
	boolean = "b1"
	half    = "f2"
)

// tagged lists the types that no element names. A DtypeTag tells them apart.
// Long doubles differ between machines, so they are carried as bits.
var tagged = []dtype{
	{boolean, stream.U8.WithMax(1), 1}, {half, stream.F32, 2},
	{"c8", stream.F32.WithLanes(2), 4}, {"c16", stream.F64.WithLanes(2), 8},
	{"f16", stream.U64.WithLanes(2), 16}, {"c32", stream.U64.WithLanes(4), 16},
}

// plain returns the type of one lane of e.
func plain(e stream.Elem) dtype {
	return dtype{string(e.Kind) + strconv.Itoa(e.Bits/8), e.WithLanes(1), e.Bits / 8}
}

func parseDtype(descr string) (dtype, error) {
	all := slices.Clone(tagged)
	for _, e := range []stream.Elem{
		stream.U8, stream.U16, stream.U32, stream.U64, stream.I8, stream.I16, stream.I32, stream.I64, stream.F32, stream.F64,
	} {
		all = append(all, plain(e))
	}
	name := strings.Replace(strings.TrimLeft(descr, "<>|="), "?", boolean, 1)
	if i := slices.IndexFunc(all, func(d dtype) bool { return d.name == name }); i >= 0 {
		return all[i], nil
	}
	return dtype{}, fmt.Errorf("the dtype %.20q is not supported; convert the array to a numeric type", descr)
}

// dtypeOf returns the type that stores elements e of a layout.
func dtypeOf(l stream.Layout, e stream.Elem) dtype {
	name, _ := l.Tag(stream.DtypeTag)
	if i := slices.IndexFunc(tagged, func(d dtype) bool { return d.name == name && d.elem == e }); i >= 0 {
		return tagged[i]
	}
	return plain(e)
}

// stored returns an element of the size that the file has.
func (d dtype) stored() stream.Elem {
	if d.name == half {
		return stream.U16
	}
	return d.elem
}
