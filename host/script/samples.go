package script

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

const (
	// MaxNumbers is the most numbers that one call of value gives.
	MaxNumbers = 1 << 20
	// runSteps is what running a graph counts for, so that an endless loop of
	// them meets the limit of steps in minutes.
	runSteps = 200
)

// spawnedKey holds a spawned in the thread of a function that spawn runs.
const spawnedKey = "spawned"

type spawned struct {
	ctx context.Context
	*graph.Scope
}

// running returns the scope of a thread that is about to run a graph.
func running(thread *starlark.Thread) (spawned, error) {
	s, ok := thread.Local(spawnedKey).(spawned)
	if !ok {
		return s, errors.New("samples exist only in a function that spawn runs; move this call into one")
	}
	thread.Steps += runSteps
	_, err := building(thread)
	return s, err
}

// computeNow is compute(values...). It runs them now, and returns the results.
func computeNow(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	s, err := running(thread)
	if err != nil {
		return nil, named(b.Name(), err)
	}
	layouts, streams, err := ungroup(args)
	if err != nil || len(args) == 0 || len(kwargs) > 0 {
		return nil, errors.New("compute: pass only streams and videos, by position")
	}
	if streams, err = s.Compute(s.ctx, streams...); err != nil {
		return nil, err
	}
	return oneOrMany(group(layouts, streams)), nil
}

// numbersOf is value(x). It gives the samples of a stream as nested lists, or
// as a number if there is only one.
func numbersOf(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	s, err := running(thread)
	if err != nil {
		return nil, named(b.Name(), err)
	}
	if len(args) != 1 || len(kwargs) > 0 || !isValue(args[0]) || len(args[0].(value).planes().Streams) > 1 {
		return nil, errors.New("value: pass one stream, such as max(video.y)")
	}
	streams := args[0].(value).planes().Streams
	if streams[0].Type().Outer().Size == stream.Open {
		if streams, err = s.Compute(s.ctx, streams...); err != nil {
			return nil, err
		}
	}
	t := streams[0].Type()
	if slices.Max(t.Sizes()) > MaxNumbers || t.Box().Volume()*t.Elem.Lanes > MaxNumbers {
		return nil, fmt.Errorf("value: %v has more than the limit of %d numbers; reduce or crop it first", t, MaxNumbers)
	}
	v, err := s.Read(s.ctx, streams[0], nil)
	if err != nil {
		return nil, err
	}
	items, sizes := numbers(v.Data, t.Elem), t.Sizes()
	if thread.Steps += uint64(len(items)); len(items) == 1 {
		return items[0], nil
	}
	if t.Elem.Lanes > 1 {
		sizes = slices.Insert(sizes, 0, t.Elem.Lanes)
	}
	for _, size := range sizes {
		var lists []starlark.Value
		for part := range slices.Chunk(items, size) {
			lists = append(lists, starlark.NewList(part))
		}
		items = lists
	}
	return items[0], nil
}

// numbers returns each lane of some elements.
func numbers(data []byte, e stream.Elem) (all []starlark.Value) {
	for lane := range slices.Chunk(data, e.Bits/8) {
		var word [8]byte
		copy(word[:], lane)
		switch bits := binary.LittleEndian.Uint64(word[:]); {
		case e.Kind == stream.Unsigned:
			all = append(all, starlark.MakeUint64(bits))
		case e.Kind == stream.Signed:
			all = append(all, starlark.MakeInt64(int64(bits)<<(64-e.Bits)>>(64-e.Bits)))
		case e.Bits == 32:
			all = append(all, starlark.Float(math.Float32frombits(uint32(bits))))
		default:
			all = append(all, starlark.Float(math.Float64frombits(bits)))
		}
	}
	return all
}
