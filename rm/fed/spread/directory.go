package spread

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/deal"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

// mostFetches is how many results home fetches at a time.
const mostFetches = 4

// A directory is what home knows of the results that it has not written yet.
type directory struct {
	entries []*entry
	audit   *deal.Audit[result]
	latest  map[string]resultName // of each holder
	// used holds the units that each node has supplied, and times how long it took over how many.
	used  map[string]stream.Span
	times map[string]timing
}

type timing struct {
	units   int
	seconds float64
}

// An entry is a result, and its bytes once they are here.
type entry struct {
	result
	block *mem.Block
	// busy says that a fetch or a write is using it.
	here, busy bool
}

func (e *entry) bytes() []byte {
	if e.block == nil {
		return e.Data
	}
	return e.block.Bytes
}

func newDirectory(home string, recheck int) directory {
	return directory{audit: deal.NewAudit[result](home, recheck), latest: map[string]resultName{}, used: map[string]stream.Span{}, times: map[string]timing{}}
}

// tally counts a finished piece. The caller holds the lock, as for all but fetch and recheck.
func (h *home) tally(id string, units int, seconds float64) {
	h.times[id] = timing{h.times[id].units + units, h.times[id].seconds + seconds}
	h.origin.count(id, monitor.NodeReport{Pieces: 1})
}

// hear takes in news from another node.
func (h *home) hear(e event) {
	r := e.Result
	if r == nil {
		if h.origin.count(e.Node, monitor.NodeReport{LostUnits: e.Lost, TakenUnits: e.Taken, TwiceUnits: e.Twice, Fault: e.Fault}); e.Wrong {
			h.condemn(e.Node)
		}
		return
	}
	// A piece that answers two orders comes twice.
	if slices.ContainsFunc(h.entries, func(old *entry) bool { return old.Name == r.Name }) {
		return
	} else if h.latest[r.Holder] == r.Name { // it has been written since, or lost
		h.demand(r.Units)
		return
	}
	h.latest[r.Holder] = r.Name
	h.origin.book(r.Holder, r.Name.Session, r.Account)
	h.tally(r.Holder, r.Units.Len(), r.Seconds)
	r.Account = account{}
	size := h.size(r.Units)
	switch {
	case slices.Contains(h.shun, r.Holder):
		h.demand(r.Units)
	case size <= inlineBytes && (len(r.Data) != size || xxh3.Hash(r.Data) != r.Sum):
		h.lose(r, errDamaged)
	default:
		h.origin.count(r.Holder, monitor.NodeReport{OutputBytes: len(r.Data)})
		h.entries = append(h.entries, &entry{result: *r, here: size <= inlineBytes})
		h.audit.Note(r.Holder, *r)
	}
}

func (h *home) size(units stream.Span) int { return h.grid.Bytes(h.grid.Boxes(units, h.ends.Outputs)) }

// lose demands a result again.
func (h *home) lose(r *result, why error) {
	h.demand(r.Units)
	if errors.Is(why, errDamaged) {
		h.origin.count(r.Holder, monitor.NodeReport{Damaged: 1})
	}
	h.origin.count(r.Holder, monitor.NodeReport{LostUnits: r.Units.Len()})
	h.fail(r.Holder, why, false)
}

// settle forgets the results that are of no more use, and starts fetches and checks.
func (h *home) settle() {
	h.moved.Broadcast()
	h.delivered = h.top.Delivered
	tree := h.service.rack.Tree()
	var gone []*entry
	h.entries = slices.DeleteFunc(h.entries, func(e *entry) bool {
		switch _, live := tree.Find(e.Holder); {
		case e.busy:
			return false
		case e.Units.Hi <= h.top.Delivered:
		case slices.Contains(h.shun, e.Holder):
			h.demand(e.Units)
		case !e.here && !live:
			gone = append(gone, e)
		default:
			return false
		}
		e.block.Free()
		return true
	})
	for _, e := range gone {
		h.lose(&e.result, fed.ErrGone)
	}
	slices.SortStableFunc(h.entries, func(a, b *entry) int { return cmp.Compare(a.Units.Lo, b.Units.Lo) })
	// Back-off: what does not fit here stays with its holder, and holds up the window.
	room, fetches := float64(h.lease.Spare())/2, 0
	for _, e := range h.entries {
		if room -= float64(e.Units.Len()) * h.board.Bytes / 2; room < 0 && e.Units.Lo > h.top.Delivered || fetches == mostFetches {
			break
		}
		if !e.here && !e.busy {
			e.busy = true
			size := h.size(e.Units)
			h.users.start(func() { h.fetch(e, size) })
		}
		if !e.here {
			fetches++
		}
	}
	for _, c := range h.audit.Next() {
		h.users.start(func() { h.recheck(c) })
	}
}

// fetch brings a result from its holder.
func (h *home) fetch(e *entry, size int) {
	block, err := h.bin.Take(size)
	if err != nil {
		h.origin.cancel(err)
		return
	}
	ctx, cancel := context.WithCancelCause(h.ctx)
	defer cancel(nil)
	start, stalled := time.Now(), time.AfterFunc(stallLimit, func() { cancel(errors.New("it stopped sending a result")) })
	defer stalled.Stop()
	err = resultPath.call(ctx, h.service, e.Holder, e.Name, func(r io.Reader) error {
		sum := xxh3.New()
		for part := range slices.Chunk(block.Bytes, chunkBytes) {
			if _, err := io.ReadFull(r, part); err != nil {
				return err
			}
			_, _ = sum.Write(part) // a hash takes everything
			stalled.Reset(stallLimit)
		}
		if sum.Sum64() != e.Sum {
			return errDamaged
		}
		return nil
	})
	if block.Rest(); err == nil {
		h.origin.count(e.Holder, monitor.NodeReport{OutputBytes: size})
		h.origin.moved(e.Holder, "fetch result", stream.Box{e.Units}, start)
	}
	h.do(func() {
		if e.block, e.busy, e.here = block, false, err == nil; err != nil && h.ctx.Err() == nil {
			block.Free()
			if h.entries = slices.DeleteFunc(h.entries, func(other *entry) bool { return other == e }); e.Units.Hi > h.top.Delivered {
				h.lose(&e.result, err)
			}
		}
	})
}

// recheck has a sample of a result computed again. Where the witness differs, or
// fails, this node decides.
func (h *home) recheck(c deal.Check[result]) {
	unit := stream.Span{Lo: c.Result.Sample, Hi: c.Result.Sample + 1}
	var theirs uint64
	heard := false
	if c.Witness != h.address.Home {
		h.mu.Lock()
		o := order{h.address, unit, h.ends, h.board.Beat, h.delivered, h.shun}
		ctx, cancel := context.WithTimeout(h.ctx, stallLimit+time.Duration(4*h.board.Beat.Piece*float64(time.Second)))
		h.mu.Unlock()
		heard = checkPath.call(ctx, h.service, c.Witness, o, func(r io.Reader) error { return json.NewDecoder(r).Decode(&theirs) }) == nil
		cancel()
	}
	truth := theirs
	var err error
	if !heard || theirs != c.Result.SampleSum {
		h.mu.Lock()
		p := h.queuePiece(unit)
		h.mu.Unlock()
		truth, err = h.sample(h.ctx, p)
		h.origin.book(h.address.Home, "", account{Report: p.report})
	}
	h.do(func() {
		passed := err == nil && truth == c.Result.SampleSum
		h.audit.Done(c, passed, c.Witness == h.address.Home || heard && theirs == truth)
		switch {
		case errors.Is(err, errDropped): // another node has supplied that unit
		case err != nil:
			h.endAt(max(c.Result.Units.Lo, h.top.Delivered), err)
		default:
			if h.origin.count(c.Holder, monitor.NodeReport{Checked: 1}); !passed {
				h.condemn(c.Holder)
			}
			if heard && theirs != truth {
				h.condemn(c.Witness)
			}
		}
	})
}

// condemn puts a node that computes wrongly out of use. What it has supplied cannot be taken back.
func (h *home) condemn(id string) {
	h.origin.count(id, monitor.NodeReport{Wrong: true})
	h.shun, h.offered = append(slices.Clone(h.shun), id), time.Time{}
	if used := h.used[id]; !used.Empty() {
		o := h.grid.Outputs[0]
		h.origin.cancel(fmt.Errorf("node %s gave a wrong result after unchecked ones of it were used for %s %v; drain that node, and run again",
			h.origin.name(id), o.Members[0].Type.Outer().Name, stream.Box{h.grid.Outer(used, h.ends.Outputs)[o.Slot]}))
	}
}
