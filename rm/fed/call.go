package fed

import (
	"context"

	"github.com/accelnode/accelnode/host/wire"
)

// A Path names a call between members, whose arguments are a Q and whose reply is
// an R, each of at most wire.MaxMessage bytes of JSON. Errors keep their codes.
type Path[Q, R any] string

// Handle has a node answer the call.
func (p Path[Q, R]) Handle(r Rack, do func(ctx context.Context, q Q) (R, error)) {
	r.Handle("POST "+string(p), wire.Post[Q, R](p).Handler(do))
}

// Call asks a member. It fails with ErrGone if that leaves the tree meanwhile.
func (p Path[Q, R]) Call(ctx context.Context, r Rack, id string, q Q) (R, error) {
	ctx, cancel := While(ctx, r, id)
	defer cancel()
	return wire.Post[Q, R](p).Call(ctx, r.Client(), id, q)
}
