package pcie

import "github.com/accelnode/accelnode/drivers/fpga/board"

// refill is how many descriptors lie between two that interrupt, so that a long
// queue is topped up well before it is empty.
const refill = slots / 4

// A sender is the host-to-card half of a link.
type sender struct {
	engine
	host   *hostMap
	meter  *board.Meter
	unsent board.Segments
	held   bool // the last send left segments without descriptors
}

// send posts what the ring has room for. Each segment in the job's memory gets a
// descriptor of its own.
func (s *sender) send() {
	var inPlace, copied int
	for asked := false; s.unsent.Len() > 0; {
		if s.full() {
			if asked {
				break
			}
			asked = true
			if s.count(); s.busy() == 0 && s.held {
				s.meter.Dry.Add(1)
			}
			continue
		}
		flags := uint32(descriptorEOP) // the shell ignores it, and only a packet's last beat may be short
		if s.posted%refill == 0 {
			flags |= descriptorCompleted
		}
		data, _ := s.unsent.Front()
		source, ok := s.host.find(data)
		n := len(data)
		if slot := s.posted % slots; ok {
			inPlace += n
			s.unsent.Skip(n)
		} else {
			var rows int
			n, rows = gather(&s.unsent, s.host, s.ring.buffers[slot][:])
			source, copied = s.bufferAt(slot), copied+rows
		}
		s.post(flags, n, source, 0)
	}
	s.held = s.unsent.Len() > 0
	s.meter.Transfers.Add(s.credit())
	s.meter.InPlace.Add(int64(inPlace))
	s.meter.Copied.Add(int64(copied))
}

// count learns how far the engine has come. Reading a register takes a round trip
// on the bus, so it is done only when the ring seems full.
func (s *sender) count() {
	if n := s.regs.Read(s.base+regCompleted) - s.done; n <= uint32(s.busy()) {
		s.done += n
	}
}

// gather copies segments that the card cannot reach into a buffer. It returns
// how many bytes that was, and how many of them came from the job's memory.
func gather(q *board.Segments, host *hostMap, buffer []byte) (n, rows int) {
	for n < len(buffer) && q.Len() > 0 {
		data, _ := q.Front()
		if _, ok := host.find(data); ok {
			break
		}
		took := copy(buffer[n:], data)
		if host.holds(data) {
			rows += took
		}
		q.Skip(took)
		n += took
	}
	return n, rows
}
