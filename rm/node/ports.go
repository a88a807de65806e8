package node

import (
	"context"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A port is a slot of a job whose data the client holds.
type port struct {
	job    *Job
	slot   string
	layout stream.Layout
}

type (
	clientReader struct{ port }
	clientFeed   struct{ port }
	clientWriter struct{ port }
	clientTrace  struct{ port }
)

// ask calls the client about a port. A client that is alive may take its time,
// as a pipe does, but not for ever: its job holds memory that others may need.
func ask[R any](ctx context.Context, p port, op wire.Op[wire.Piece, R], piece wire.Piece, x wire.Extras) (R, error) {
	idle := p.job.node.config.Idle.Duration
	patience, cancel := context.WithTimeout(ctx, idle)
	defer cancel()
	piece.Run, piece.Slot = p.job.Request.Run, p.slot
	reply, err := op.Call(patience, p.job.process.conn, piece, x)
	if err != nil && patience.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("the client stalled: the node waited for %q for its limit of %v", p.slot, idle)
	}
	return reply, err
}

func (p port) Layout() stream.Layout { return p.layout }

func (r clientReader) Read(ctx context.Context, member int, dst stream.View) error {
	if _, err := ask(ctx, r.port, wire.ReadInput, wire.Piece{Member: member, Boxes: []stream.Box{dst.Box}}, wire.Extras{Receive: []stream.View{dst}}); err != nil {
		return err
	}
	return checkRange(r.slot, r.layout.Members[member].Type.Elem, dst)
}

func (f clientFeed) Next(ctx context.Context, dst []stream.View) (int, error) {
	n, err := ask(ctx, f.port, wire.NextInput, wire.Piece{Boxes: wire.Boxes(dst)}, wire.Extras{Receive: dst})
	if asked := dst[0].Box[len(dst[0].Box)-1].Len(); err == nil && (n < 0 || n > asked) {
		err = wire.Errorf(wire.ErrUsage, "input %q gave %d positions where %d were asked for", f.slot, n, asked)
	}
	for member := 0; member < len(dst) && err == nil; member++ {
		err = checkRange(f.slot, f.layout.Members[member].Type.Elem, dst[member])
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (w clientWriter) Begin(l stream.Layout) error {
	_, err := ask(w.job.ctx, w.port, wire.BeginOutput, wire.Piece{Layout: l}, wire.Extras{})
	return err
}

func (w clientWriter) Write(ctx context.Context, piece []stream.View) error {
	_, err := ask(ctx, w.port, wire.WriteOutput, wire.Piece{Boxes: wire.Boxes(piece)}, wire.Extras{Send: piece})
	return err
}

func (t clientTrace) Write(b []byte) (int, error) {
	if _, err := ask(t.job.ctx, t.port, wire.WriteTrace, wire.Piece{}, wire.Extras{Send: wire.Bytes(b)}); err != nil {
		return 0, err
	}
	return len(b), nil
}
