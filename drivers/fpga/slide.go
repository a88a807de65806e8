package fpga

import (
	"slices"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// readLag is how many steps later a result is read. A read holds up the commands
// behind it until the result exists, and the core must not starve meanwhile. With
// the step in hand, and the gap where a ring wraps, that makes task.StepsHeld.
const readLag = task.StepsHeld - 2

// A slider moves rows of applications through a board's memory, which is one ring
// for inputs and one for results.
type slider struct {
	*kernel
	inputs, results ring
	starting        bool // the next feed starts the core

	apps    stream.Box // of the step in hand
	steps   int
	pending [readLag + 1]result // of the last steps
}

// A result is where the outputs of a step lie on the board.
type result struct {
	apps stream.Box
	addr int
}

// slide queues all the commands for a tile.
func (l *lane) slide(k *kernel, tile stream.Box, memory int) {
	t, held := k.Traffic(), task.StepsHeld*k.step
	border := held*t.In + (memory-held*(t.In+t.Out))/2
	l.kernel, l.steps, l.apps = k, 0, resize(l.apps, len(tile))
	l.inputs, l.results = ring{0, border, 0}, ring{border, memory, border}
	for row := range tile[1:].Volume() {
		for d := 1; d < len(tile); d++ {
			at := tile[d].Lo + row%tile[d].Len()
			l.apps[d], row = stream.Span{Lo: at, Hi: at + 1}, row/tile[d].Len()
		}
		l.apps[0] = stream.Span{Lo: tile[0].Lo, Hi: tile[0].Lo + 1}
		l.startRow()
		for at := tile[0].Lo; at < tile[0].Hi; at += k.step {
			l.apps[0] = stream.Span{Lo: at, Hi: min(at+k.step, tile[0].Hi)}
			l.advance()
		}
	}
	for n := max(l.steps-readLag, 0); n < l.steps; n++ {
		l.read(n)
	}
}

// window sets a port's box to what some applications touch.
func (p *port) window(a task.Access, apps stream.Box) {
	stream.Pattern{Axes: a.Axes}.Map(p.box, apps)
}

// startRow sends the inputs that stand still, and then the others' overlaps.
func (l *lane) startRow() {
	l.starting = true
	for _, moving := range [...]bool{false, true} {
		for i, t := range l.in {
			if p := &l.ports[i]; t.Dim >= 0 == moving && t.Overlap > 0 {
				if p.window(l.In[i], l.apps); moving {
					p.box[t.Dim].Hi -= t.Step
				}
				l.sendInPieces(p, t)
			}
		}
	}
}

// sendInPieces feeds the core a port's box, halving it until it suits the ring.
func (l *lane) sendInPieces(p *port, t task.Track) {
	size, d := p.box.Volume()*p.Stride[0], t.Dim
	for outer := len(p.box) - 1; d < 0; outer-- {
		if p.box[outer].Len() > 1 || outer == 0 {
			d = outer
		}
	}
	if whole := p.box[d]; size > l.inputs.end/task.StepsHeld && whole.Len() > 1 {
		p.box[d].Hi = whole.Lo + whole.Len()/2
		l.sendInPieces(p, t)
		p.box[d] = stream.Span{Lo: p.box[d].Hi, Hi: whole.Hi}
		l.sendInPieces(p, t)
		p.box[d] = whole
		return
	}
	addr := l.inputs.take(size)
	l.transfer(l.piece(p), addr, true)
	if t.Dim < 0 {
		l.feed(board.Span(addr, size))
	} else {
		l.feed(columns(t, addr, p.box[d].Len(), p.box[d].Len()))
	}
}

func (l *lane) feed(w board.Walk) {
	if l.starting {
		l.client.Start(l.Core.Params, w)
	} else {
		l.client.Feed(w)
	}
	l.starting = false
}

// advance sends the new columns of a step, and reads the result of an earlier one.
func (l *lane) advance() {
	n := l.apps[0].Len()
	in, out := l.inputs.take(n*stepBytes(l.in)), l.results.take(n*stepBytes(l.out))
	addr := in
	for i, t := range l.in {
		if p := &l.ports[i]; t.Dim >= 0 {
			p.window(l.In[i], l.apps)
			p.box[t.Dim].Lo += t.Overlap
			addr = l.transfer(l.piece(p), addr, true)
		}
	}
	// Each of the board's queues is short, so neither may be filled ahead of the other.
	for app, more := 0, true; more && app < n; app++ {
		more = walks(l.out, out, app, n, l.client.Drain)
		more = walks(l.in, in, app, n, l.feed) || more
	}
	r := &l.pending[l.steps%len(l.pending)]
	r.apps, r.addr = append(r.apps[:0], l.apps...), out
	if l.steps++; l.steps > readLag {
		l.read(l.steps - 1 - readLag)
	}
}

func (l *lane) read(step int) {
	r := &l.pending[step%len(l.pending)]
	for i, a := range l.Out {
		p := &l.ports[len(l.in)+i]
		p.window(a, r.apps)
		r.addr = l.transfer(p.Sub(p.box), r.addr, false)
	}
}

func stepBytes(ports []task.Track) (n int) {
	for _, t := range ports {
		n += t.Bytes(t.Step)
	}
	return n
}

// columns returns the walk over n columns of a box that is width columns wide.
func columns(t task.Track, addr, n, width int) board.Walk {
	return board.Walk{Addr: addr, Count: [4]int{t.Run, t.Runs, n}, Stride: [4]int{1, width * t.Run, t.Run}}
}

// walks queues the walks for one of n applications, whose ports lie one after the
// other from addr. Where one walk can serve all of them, it comes with the first
// application. The result says whether later ones need walks of their own.
func walks(ports []task.Track, addr, app, n int, queue func(board.Walk)) (more bool) {
	if w, ok := interleave(ports, addr, n); ok {
		if app == 0 {
			queue(w)
		}
		return false
	}
	for _, t := range ports {
		if t.Dim >= 0 {
			queue(columns(t, addr+app*t.Step*t.Run, t.Step, n*t.Step))
			addr += t.Bytes(n * t.Step)
		}
	}
	return true
}

// interleave returns one walk for n applications, if the ports that move are alike
// and that takes no more dimensions than a walk has.
func interleave(ports []task.Track, addr, n int) (board.Walk, bool) {
	t, moving := ports[slices.IndexFunc(ports, func(t task.Track) bool { return t.Dim >= 0 })], 0
	for _, other := range ports {
		if other.Dim < 0 {
			continue
		}
		if moving++; other.Step != t.Step || other.Runs != t.Runs || other.Run != t.Run {
			return board.Walk{}, false
		}
	}
	w, used := board.Span(addr, 1), 0
	for _, dim := range [...]struct{ count, stride int }{
		{t.Run, 1}, {t.Runs, n * t.Step * t.Run}, {t.Step, t.Run}, {moving, t.Bytes(n * t.Step)}, {n, t.Step * t.Run},
	} {
		if dim.count == 1 {
			continue
		}
		if used == len(w.Count) {
			return w, false
		}
		w.Count[used], w.Stride[used] = dim.count, dim.stride
		used++
	}
	return w, true
}
