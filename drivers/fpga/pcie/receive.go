package pcie

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/accelnode/accelnode/drivers/fpga/board"
)

// A receiver is the card-to-host half of a link.
//
// A descriptor is posted before its data comes, holds a whole number of granules,
// and ends early with its packet. So the whole granules of a row are received in
// place, and all else in the ring's buffers: whatever the card sends, it can never
// write outside a segment.
type receiver struct {
	engine
	host  *hostMap
	meter *board.Meter

	unfilled board.Segments
	unposted board.Segments // the part of unfilled that has no descriptor yet
	plans    [slots]plan
	inPlace  int // posted descriptors that point into the job's memory
	used     int // bytes of the oldest buffer that have been passed on
	// astray says that a packet did not fit its descriptors, so that the posted
	// buffers no longer match segments. They are read as a stream until all are used.
	astray bool
}

// A plan is what a descriptor should receive.
type plan struct {
	length  int
	inPlace bool
}

var errMisfit = errors.New("a reply has the wrong length")

func (r *receiver) expect(segments [][]byte) {
	if r.unfilled.Push(segments); !r.astray {
		r.unposted.Push(segments)
	}
	r.provide()
}

// provide posts descriptors for the segments that have none.
func (r *receiver) provide() {
	if r.astray && r.busy() == 0 {
		r.astray = false
		r.unposted.Set(&r.unfilled)
	}
	for !r.astray && r.unposted.Len() > 0 && !r.full() {
		data, _ := r.unposted.Front()
		if whole := len(data) &^ (granule - 1); whole > 0 {
			if address, ok := r.host.find(data); ok {
				r.postPlan(plan{whole, true}, whole, address)
				r.unposted.Skip(whole)
				r.inPlace++
				continue
			}
		}
		n := 0
		for ended := false; n < granule && !ended; {
			data, last := r.unposted.Front()
			took := min(len(data), granule-n)
			r.unposted.Skip(took)
			n, ended = n+took, last && took == len(data)
		}
		r.postBuffer(n)
	}
	r.meter.Transfers.Add(r.credit())
}

func (r *receiver) postBuffer(n int) {
	r.postPlan(plan{length: n}, granule, r.bufferAt(r.posted%slots))
}

func (r *receiver) postPlan(p plan, size int, destination uint64) {
	slot := r.posted % slots
	r.plans[slot], r.ring.writebacks[slot] = p, 0
	r.post(descriptorCompleted, size, r.at(unsafe.Pointer(&r.ring.writebacks[slot])), destination)
}

// arrived returns how many bytes the oldest descriptor received, if it has finished.
func (r *receiver) arrived() (n int, ok bool) {
	if r.busy() == 0 {
		return 0, false
	}
	word := atomic.LoadUint64(&r.ring.writebacks[r.done%slots])
	return int(word >> 32), uint32(word)&0xFFFF0000 == writebackMagic
}

// collect passes on what has arrived, and returns how many bytes that was. Data
// that nothing expects yet stays in its buffer.
func (r *receiver) collect() (stored int, err error) {
	var inPlace, copied int
	for n, ok := r.arrived(); ok; n, ok = r.arrived() {
		slot := r.done % slots
		if n != r.plans[slot].length {
			if r.astray = true; r.inPlace > 0 || n > granule {
				return 0, errMisfit
			}
		}
		if r.plans[slot].inPlace {
			r.unfilled.Skip(n)
			r.inPlace, r.used, stored, inPlace = r.inPlace-1, n, stored+n, inPlace+n
		}
		for r.used < n && r.unfilled.Len() > 0 {
			data, _ := r.unfilled.Front()
			took := copy(data, r.ring.buffers[slot][r.used:n])
			if r.host.holds(data) {
				copied += took
			}
			r.unfilled.Skip(took)
			r.used, stored = r.used+took, stored+took
		}
		if r.used < n {
			break
		}
		r.done, r.used = r.done+1, 0
	}
	if r.busy() == 0 && !r.astray && r.unposted.Len() > 0 {
		r.meter.Dry.Add(1)
	}
	r.meter.InPlace.Add(int64(inPlace))
	r.meter.Copied.Add(int64(copied))
	r.provide()
	return stored, nil
}

// forget drops all segments, once the engine has stopped.
func (r *receiver) forget() {
	r.unfilled.Clear()
	r.unposted.Clear()
	r.inPlace, r.used, r.astray = 0, 0, false
}

// discard takes whatever the card sends, so that the shell is never held up.
func (r *receiver) discard() {
	for _, ok := r.arrived(); ok; _, ok = r.arrived() {
		r.done++
	}
	for r.astray = true; r.busy() < refill; {
		r.postBuffer(granule)
	}
	r.meter.Transfers.Add(r.credit())
}
