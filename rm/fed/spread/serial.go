package spread

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/fed/deal"
	"github.com/accelnode/accelnode/rm/monitor"
)

// serialRoom is the memory for the fragments of a serial job that are on their way.
const serialRoom = 8 * fragmentBytes

// A parcel heads a piece of an output of a serial job, whose bytes follow. The last has an account instead.
type parcel struct {
	Slot    string       `json:",omitempty"`
	Boxes   []stream.Box `json:",omitempty"`
	Bytes   int          `json:",omitempty"`
	Sum     uint64       `json:",omitempty"`
	Account *account     `json:",omitempty"`
	Fault   string       `json:",omitempty"`
}

var errMoving = errors.New("the job moves to a faster node")

// runSerial runs a job that cannot be split, and whose inputs can be read again. It
// starts here. Once that shows that a faster node would finish sooner, it starts again
// there, and if that fails, here again. No run writes what an earlier one has.
func (s *Service) runSerial(ctx context.Context, job Job) (*monitor.Report, error) {
	rack := deal.Rack{Tree: s.rack.Tree(), Home: s.rack.Self(), Speed: s.speed, Shunned: func(string) bool { return false }}
	fastest, ok := rack.Fastest()
	if !ok {
		return nil, staying{cut.ErrSerial.Error()}
	}
	own, _ := rack.Offers(rack.Home)
	w := job.Work
	survey, err := cut.Survey(w.Graph, w.Inputs, slices.Collect(maps.Keys(w.Outputs)), w.Select)
	if err != nil {
		return nil, staying{err.Error()}
	}
	o, err := s.newOrigin(ctx, job, serialRoom, []string{fastest.ID}, w)
	if err != nil {
		return nil, err
	}
	o.program.Outputs, o.program.Select, o.ledger.rack.Why = slices.Collect(maps.Keys(w.Outputs)), w.Select, cut.ErrSerial.Error()
	o.publish()
	w.Outputs = map[string]graph.Writer{}
	resumers := map[string]*resumer{}
	for slot, writer := range job.Outputs {
		if err := writer.Begin(survey.Layouts[slot]); err != nil {
			return o.close(nil, err)
		}
		resumers[slot] = &resumer{Writer: writer, ctx: o.ctx}
		w.Outputs[slot] = resumers[slot]
	}
	trial, move := context.WithCancelCause(o.ctx)
	defer move(nil)
	if s.linkTo(fastest.ID); s.config.Always {
		move(errMoving)
	}
	bytes, watched := cut.Bytes(w.Graph, survey), w
	watched.Progress = func(p monitor.Progress) {
		fastest.Link, _ = s.linkTo(fastest.ID)
		if p.Total > 0 && deal.Moves(own, fastest, bytes, time.Since(o.started).Seconds(), float64(p.Done)/float64(p.Total)) {
			move(errMoving)
		}
		job.progress(p)
	}
	report, err := o.lease.Run(trial, 0, watched, 0, o.traceOf(rack.Home))
	if err == nil || !errors.Is(context.Cause(trial), errMoving) {
		return o.close(report, err)
	}
	frames, fault, err := o.hand(fastest.ID, job, survey.Layouts, restart(resumers))
	if fault != nil && err == nil && o.ctx.Err() == nil {
		o.count(fastest.ID, monitor.NodeReport{Fault: wire.Portable(fault).Text})
		restart(resumers)
		return o.close(o.lease.Run(o.ctx, 0, w, 0, o.traceOf(rack.Home)))
	}
	o.count(fastest.ID, monitor.NodeReport{Serial: true, Pieces: 1, Units: frames})
	if text, _ := json.Marshal(report); err == nil { // its numbers are finite
		o.book(rack.Home, "", account{Report: text})
		err = context.Cause(o.ctx)
	}
	report, err = o.close(nil, err)
	report.Frames = frames
	return report, err
}

func (job Job) progress(p monitor.Progress) {
	if job.Progress != nil {
		job.Progress(p)
	}
}

// hand has another node run the whole job, and writes what it sends. It returns the
// length of the first output, and that node's fault or else this one's error.
func (o *origin) hand(id string, job Job, layouts map[string]stream.Layout, writers map[string]*resumer) (frames int, fault, err error) {
	first := job.Graph.Outputs[slices.IndexFunc(job.Graph.Outputs, func(s graph.Slot) bool { return writers[s.Name] != nil })].Name
	total := layouts[first].Members[0].Type.Outer().Size % stream.Open
	origin := -1
	fault = wholePath.call(o.ctx, o.service, id, o.address, func(body io.Reader) error {
		var data []byte
		for r := bufio.NewReader(body); ; {
			_, _ = r.Peek(1) // the transfer starts once this comes; reading says if it fails
			start := time.Now()
			p, lost := readParcel(r, &data)
			switch {
			case lost != nil:
				return lost
			case p.Account != nil:
				o.book(id, "whole", *p.Account)
				return nil
			case writers[p.Slot] == nil:
				return errDamaged
			}
			views, lost := wire.Unpack(data, layouts[p.Slot].Members, p.Boxes)
			if lost != nil {
				return lost
			}
			o.count(id, monitor.NodeReport{OutputBytes: len(data)})
			o.moved(id, "fetch "+p.Slot, p.Boxes[0], start)
			start = time.Now()
			err = writers[p.Slot].Write(o.ctx, views)
			if o.bear(monitor.Load{Cause: monitor.Sink, Name: p.Slot, Lanes: 1}, start); err != nil {
				return err
			}
			if span := outer(p.Boxes[0]); p.Slot == first {
				if origin < 0 {
					origin = span.Lo
				}
				frames = span.Hi - origin
				job.progress(monitor.Progress{Done: frames, Total: total})
			}
		}
	})
	return frames, fault, err
}

// readParcel reads a parcel, and its bytes into a buffer that grows as they come.
func readParcel(r *bufio.Reader, data *[]byte) (p parcel, err error) {
	line, err := r.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &p)
	}
	for *data = (*data)[:0]; err == nil && len(*data) < p.Bytes; {
		have, more := len(*data), min(p.Bytes-len(*data), fragmentBytes)
		*data = slices.Grow(*data, more)[:have+more]
		_, err = io.ReadFull(r, (*data)[have:])
	}
	switch {
	case err != nil:
	case p.Fault != "":
		err = errors.New(p.Fault)
	case p.Account == nil && xxh3.Hash(*data) != p.Sum:
		err = errDamaged
	}
	return p, err
}

// A resumer is a writer that several runs give the same output, of which it passes on each part once.
type resumer struct {
	graph.Writer
	ctx context.Context // a write is never given up half done
	// These count elements of a lone member, and else outermost positions.
	written, offered int
}

// restart makes some writers ready for the next run.
func restart(writers map[string]*resumer) map[string]*resumer {
	for _, w := range writers {
		w.offered = 0
	}
	return writers
}

func (*resumer) Begin(stream.Layout) error { return nil }

func (r *resumer) Write(_ context.Context, piece []stream.View) error {
	box := piece[0].Box
	if len(piece) > 1 {
		box = box[len(box)-1:]
	}
	skip := r.written - r.offered
	r.offered += box.Volume()
	for _, part := range after(box, skip) {
		views := make([]stream.View, len(piece))
		for i, v := range piece {
			views[i] = v.Sub(append(slices.Clone(v.Box[:len(v.Box)-len(part)]), part...))
		}
		if err := r.Writer.Write(r.ctx, views); err != nil {
			return err
		}
		r.written += part.Volume()
	}
	return nil
}

// after returns, in row-major order, the boxes that hold all but the first n elements of a box.
func after(box stream.Box, n int) (boxes []stream.Box) {
	if n <= 0 {
		return []stream.Box{box}
	} else if n >= box.Volume() {
		return nil
	}
	inner, span := box[:len(box)-1], outer(box)
	if span.Lo += n / inner.Volume(); n%inner.Volume() > 0 {
		for _, part := range after(inner, n%inner.Volume()) {
			boxes = append(boxes, append(slices.Clone(part), stream.Span{Lo: span.Lo, Hi: span.Lo + 1}))
		}
		span.Lo++
	}
	if !span.Empty() {
		boxes = append(boxes, withOuter(box, span))
	}
	return boxes
}

func (s *Service) serveWhole(ctx context.Context, r *reply, a address) error {
	return s.attend(ctx, r, a, func(ctx context.Context, s *session) error {
		h, w := &haul{}, s.program.outline(s.graph)
		end := s.startAccount(h)
		for slot, source := range w.Inputs {
			w.Inputs[slot] = distant{s, slot, source.Layout(), h}
		}
		var sending sync.Mutex
		for slot := range w.Outputs {
			w.Outputs[slot] = sender{slot, r, &sending}
		}
		report, err := s.lease.Run(ctx, 0, w, 0, h.trace)
		if err != nil {
			return send(r, parcel{Fault: wire.Portable(err).Text})
		}
		text, _ := json.Marshal(report) // its numbers are finite
		return send(r, parcel{Account: new(end(text))})
	})
}

// A distant input is fetched as it is read.
type distant struct {
	session *session
	slot    string
	layout  stream.Layout
	haul    *haul
}

func (d distant) Layout() stream.Layout { return d.layout }

func (d distant) Read(ctx context.Context, member int, dst stream.View) error {
	fresh, err := d.session.makeRoom([]fragment{{d.slot, member, dst.Box}})
	if err == nil {
		err = d.session.fetch(ctx, fresh, d.haul)
	}
	for _, c := range fresh {
		if err == nil {
			stream.Copy(dst, c.view)
		}
		c.block.Free()
	}
	return err
}

// A sender is a writer that sends parcels.
type sender struct {
	slot string
	to   *reply
	turn *sync.Mutex
}

func (sender) Begin(stream.Layout) error { return nil }

func (s sender) Write(_ context.Context, piece []stream.View) error {
	p, sum := parcel{Slot: s.slot, Boxes: wire.Boxes(piece)}, xxh3.New()
	for run := range wire.Runs(piece...) {
		n, _ := sum.Write(run) // a hash takes everything
		p.Bytes += n
	}
	p.Sum = sum.Sum64()
	s.turn.Lock()
	defer s.turn.Unlock()
	err := send(s.to, p)
	for run := range wire.Runs(piece...) {
		if err == nil {
			_, err = s.to.Write(run)
		}
	}
	return err
}
