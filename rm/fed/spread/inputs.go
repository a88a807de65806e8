package spread

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

const (
	// fragmentBytes is the most that one checksum covers of an input.
	fragmentBytes = 2 << 20
	sumBytes      = 8
	// mostTries is how often a damaged fragment is asked for.
	mostTries = 3
)

// A copied fragment is one that a session has fetched, or is about to.
type copied struct {
	fragment
	view  stream.View
	block *mem.Block
	pins  int
}

// A stock holds the fragments of a job's inputs that the latest pieces on this node
// read, so that what they share is sent once. One piece gathers at a time.
type stock struct {
	mu   sync.Mutex
	kept []*copied
}

// A haul counts the transfers of one piece. It is safe for concurrent use.
type haul struct {
	trace *monitor.Trace

	mu             sync.Mutex
	bytes, damaged int
}

func (h *haul) add(bytes, damaged int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bytes, h.damaged = h.bytes+bytes, h.damaged+damaged
}

// gather returns the inputs for some boxes of the outputs, and what lets go of them.
func (s *session) gather(ctx context.Context, boxes map[string][]stream.Box, lengths cut.Lengths, h *haul) (map[string]graph.Source, func(), error) {
	inputs := cut.Shapes(s.guest.Graph)
	if len(boxes) == 0 {
		return inputs, func() {}, nil
	}
	survey, err := cut.Trace(s.guest.Graph, withEnds(inputs, lengths), boxes)
	if err != nil {
		return nil, nil, err
	}
	var wanted []fragment
	for slot, boxes := range survey.Inputs {
		if stored := s.guest.Stored[slot]; stored != nil && slices.Contains(s.program.Holders, s.board.Self) {
			inputs[slot] = stored
			delete(survey.Inputs, slot)
			continue
		}
		for member, box := range boxes {
			if !box.Empty() {
				wanted = append(wanted, fragment{slot, member, box})
			}
		}
	}
	pinned, missing := s.stock.pin(wanted)
	fresh, err := s.makeRoom(missing)
	if err == nil {
		err = s.fetch(ctx, fresh, h)
	}
	if err != nil {
		for _, c := range fresh {
			c.block.Free()
		}
		s.stock.unpin(pinned)
		return nil, nil, err
	}
	s.stock.add(fresh)
	pinned = append(pinned, fresh...)
	for slot := range survey.Inputs {
		inputs[slot] = stocked{inputs[slot].Layout(), slices.DeleteFunc(slices.Clone(pinned), func(c *copied) bool { return c.Slot != slot })}
	}
	return inputs, func() { s.stock.unpin(pinned) }, nil
}

// pin holds the fragments that have any of what is wanted, and frees those that no
// piece holds. It returns the rest of what is wanted too.
func (k *stock) pin(wanted []fragment) (pinned []*copied, missing []fragment) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, want := range wanted {
		rest := []stream.Box{want.Box}
		for _, c := range k.kept {
			if c.Slot == want.Slot && c.Member == want.Member && c.Box.Overlaps(want.Box) {
				c.pins++
				pinned, rest = append(pinned, c), subtract(rest, c.Box)
			}
		}
		for _, box := range rest {
			missing = append(missing, fragment{want.Slot, want.Member, box})
		}
	}
	k.kept = slices.DeleteFunc(k.kept, func(c *copied) bool {
		if c.pins == 0 {
			c.block.Free()
		}
		return c.pins == 0
	})
	return pinned, missing
}

func (k *stock) add(fresh []*copied) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kept = append(k.kept, fresh...)
}

func (k *stock) unpin(pinned []*copied) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range pinned {
		c.pins--
	}
}

// subtract returns boxes that hold what some boxes do, but for a hole.
func subtract(boxes []stream.Box, hole stream.Box) (rest []stream.Box) {
	for _, box := range boxes {
		if !box.Overlaps(hole) {
			rest = append(rest, box)
			continue
		}
		box = slices.Clone(box)
		for d := range slices.Backward(box) {
			for _, side := range []stream.Span{{Lo: box[d].Lo, Hi: hole[d].Lo}, {Lo: hole[d].Hi, Hi: box[d].Hi}} {
				if !side.Empty() {
					part := slices.Clone(box)
					part[d], rest = side, append(rest, part)
				}
			}
			box[d] = box[d].Intersect(hole[d])
		}
	}
	return rest
}

// makeRoom cuts what is missing into fragments, each with a block and one pin.
func (s *session) makeRoom(missing []fragment) (fresh []*copied, err error) {
	for _, f := range missing {
		elem := s.program.Inputs[f.Slot].Members[f.Member].Type.Elem
		for _, box := range chop(f.Box, fragmentBytes/elem.Size()) {
			c := &copied{fragment: fragment{f.Slot, f.Member, box}, pins: 1}
			if c.block, err = s.bin.Take(box.Volume()*elem.Size() + sumBytes); err != nil {
				return fresh, err
			}
			c.view, fresh = cut.View(elem, box, c.block.Bytes), append(fresh, c)
		}
	}
	return fresh, nil
}

// fetch fills fragments from their holders: the store's, or the job's home.
func (s *session) fetch(ctx context.Context, fresh []*copied, h *haul) error {
	var asked []*copied
	for _, c := range fresh {
		start := time.Now()
		if stored, ok := s.guest.Stored[c.Slot].(graph.Reader); !ok {
			asked = append(asked, c)
		} else if err := stored.Read(ctx, c.Member, c.view); err != nil {
			return err
		} else {
			h.received(c, start)
		}
	}
	for try := 1; len(asked) > 0; try++ {
		q := reading{address: s.address}
		for _, c := range asked {
			q.Fragments = append(q.Fragments, c.fragment)
		}
		err := readPath.call(ctx, s.service, s.address.Home, q, func(r io.Reader) error {
			for ; len(asked) > 0; asked = asked[1:] {
				c, start := asked[0], time.Now()
				if _, err := io.ReadFull(r, c.block.Bytes); err != nil {
					return err
				}
				if size := len(c.view.Data); xxh3.Hash(c.view.Data) != binary.LittleEndian.Uint64(c.block.Bytes[size:]) {
					h.add(0, 1)
					return errDamaged
				}
				h.received(c, start)
				try = 1
			}
			return nil
		})
		if err != nil && (!errors.Is(err, errDamaged) || try == mostTries) {
			return fmt.Errorf("fetch %v of input %q: %w", asked[0].Box, asked[0].Slot, err)
		}
	}
	return nil
}

func (h *haul) received(c *copied, start time.Time) {
	c.block.Rest()
	if h.add(len(c.view.Data), 0); h.trace != nil {
		h.trace.Span("network in", 0, "fetch "+c.Slot, c.Box.String(), start, time.Since(start))
	}
}

// A stocked input is a reader of the fragments that a piece holds.
type stocked struct {
	layout    stream.Layout
	fragments []*copied
}

func (s stocked) Layout() stream.Layout { return s.layout }

func (s stocked) Read(_ context.Context, member int, dst stream.View) error {
	filled := 0
	for _, c := range s.fragments {
		if c.Member == member && c.Box.Overlaps(dst.Box) {
			stream.Copy(dst, c.view)
			c.block.Rest()
			both := slices.Clone(c.Box)
			both.Clip(dst.Box)
			filled += both.Volume()
		}
	}
	if filled != dst.Box.Volume() {
		return fmt.Errorf("%v of an input was read, but not fetched", dst.Box)
	}
	return nil
}
