package opencl

import (
	"fmt"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl/cl"
)

// stagingSize is the pinned memory of a lane, on a device across a bus. It holds
// a 1080p frame.
const stagingSize = 4 << 20

// A staging area stands between the job's memory, which is pageable, and DMA.
// Transfers take pieces of it in turn, until it is full or the batch ends.
type staging struct {
	memory    []byte // allocated at the first transfer
	used      int
	downloads []download
}

// A download is rows that are on their way to the staging area.
type download struct {
	to     cl.Rect
	packed []byte
}

// deliver finishes the downloads, whose commands have ended, and empties the area.
func (s *staging) deliver() {
	for _, d := range s.downloads {
		copyRows(d.to.Host, d.to.HostPitch, d.packed, d.to.Width, d.to)
	}
	s.downloads, s.used = s.downloads[:0], 0
}

func copyRows(dst []byte, dstPitch int, src []byte, srcPitch int, r cl.Rect) {
	if dstPitch == r.Width && srcPitch == r.Width {
		copy(dst, src[:r.Width*r.Rows])
		return
	}
	for y := range r.Rows {
		copy(dst[y*dstPitch:][:r.Width], src[y*srcPitch:])
	}
}

// transfer does a Copy between the host and the device, as few rectangles as it can.
func (l *lane) transfer(dst, src *drivers.Operand) error {
	host, device, up := dst, src, false
	if src.Memory == drivers.Host {
		host, device, up = src, dst, true
	}
	box := host.Box
	if box.Empty() {
		return nil
	}
	r := cl.Rect{Offset: l.offset(device), Host: l.config.Host[host.Offset:], Width: box[0].Len() * host.Stride[0], Rows: 1}
	d := 1
	for ; d < len(box); d++ {
		n, hostPitch, pitch := box[d].Len(), host.Stride[d], device.Stride[d]
		switch {
		case n == 1:
		case r.Rows == 1 && hostPitch == r.Width && pitch == r.Width:
			r.Width *= n
		case r.Rows == 1 && hostPitch >= r.Width && pitch >= r.Width:
			r.Rows, r.HostPitch, r.Pitch = n, hostPitch, pitch
		case r.Rows > 1 && hostPitch == r.Rows*r.HostPitch && pitch == r.Rows*r.Pitch:
			r.Rows *= n
		default:
			return l.transferEach(r, up, host, device, d, len(box)-1)
		}
	}
	return l.transferRect(r, up)
}

// transferEach repeats a rectangle along dimensions inner to outer.
func (l *lane) transferEach(r cl.Rect, up bool, host, device *drivers.Operand, inner, outer int) error {
	if outer < inner {
		return l.transferRect(r, up)
	}
	for i := range host.Box[outer].Len() {
		next := r
		next.Offset, next.Host = r.Offset+i*device.Stride[outer], r.Host[i*host.Stride[outer]:]
		if err := l.transferEach(next, up, host, device, inner, outer-1); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) transferRect(r cl.Rect, up bool) error {
	if l.info.Unified {
		return l.enqueueTransfer(r, up)
	}
	piece := r
	for y := 0; y < r.Rows; y += piece.Rows {
		piece.Rows = min(r.Rows-y, max(stagingSize/r.Width, 1))
		for x := 0; x < r.Width; x += piece.Width {
			piece.Width = min(r.Width-x, stagingSize)
			piece.Offset, piece.Host = r.Offset+y*r.Pitch+x, r.Host[y*r.HostPitch+x:]
			if err := l.stage(piece, up); err != nil {
				return err
			}
		}
	}
	return nil
}

// stage transfers a rectangle that fits the staging area.
func (l *lane) stage(r cl.Rect, up bool) (err error) {
	s, size := &l.staging, r.Width*r.Rows
	if s.memory == nil {
		if s.memory, err = l.context.NewPinned(l.queue, stagingSize); err != nil {
			return fmt.Errorf("pin %d bytes of host memory: %w", stagingSize, err)
		}
	}
	// An upload may read what an earlier download of the batch writes.
	if s.used+size > stagingSize || up && len(s.downloads) > 0 {
		if err := l.wait(); err != nil {
			return err
		}
	}
	packed := s.memory[s.used:][:size]
	s.used += (size + gap - 1) / gap * gap
	if up {
		copyRows(packed, r.Width, r.Host, r.HostPitch, r)
	} else {
		s.downloads = append(s.downloads, download{r, packed})
	}
	r.Host, r.HostPitch = packed, r.Width
	if err := l.enqueueTransfer(r, up); err != nil {
		return err
	}
	return l.queue.Flush()
}

func (l *lane) enqueueTransfer(r cl.Rect, up bool) error {
	if up {
		return l.track(l.queue.Write(l.memory, r))
	}
	return l.track(l.queue.Read(l.memory, r))
}
