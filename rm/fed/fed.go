// Package fed says what a node can count on in a rack: who is there, and how to
// reach them. Package cluster provides that between machines, and fedtest within
// a test. docs/racks.md is the manual.
//
// Each node has its own view of the tree, and views differ for a few seconds
// after any change. A node that has left a view may be alive and may return, so
// work that is done twice must be harmless. Members trust each other.
//
// A Rack is safe for concurrent use.
package fed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// Protocol is the version of all that nodes say to each other. Nodes with
// different ones refuse each other.
const Protocol = 1

// ErrGone matches the error for a node that is not in the tree.
var ErrGone = errors.New("it is not in the rack, or does not answer")

// A Rack is one node's place among the others.
type Rack interface {
	// Self returns the node's id, which holds across restarts.
	Self() string
	// Tree returns the live members, among them this one. It is cheap, and the
	// result is shared, so do not change it.
	Tree() Tree
	// Changed returns a channel that is closed when a member next comes, goes,
	// moves, or starts or stops draining. Call it before Tree, so as to miss nothing.
	Changed() <-chan struct{}

	// Handle serves a pattern of http.ServeMux to members, and to no one else.
	// Paths under /rack/ are taken. The handler's context ends when the node stops.
	Handle(pattern string, h http.Handler)
	// Client returns the client for the results of URL. It speaks HTTP/1.1, keeps
	// connections for reuse, and has no time limit: see While. A request whose
	// length is unknown is full duplex.
	Client() *http.Client
}

// URL returns the address of a path on a member, for the client of a Rack.
func URL(id, path string) string { return "https://" + id + path }

type callerKey struct{}

// Answer passes the request of a member, whom a Rack has authenticated, to a handler.
func Answer(h http.Handler, w http.ResponseWriter, r *http.Request, caller string) {
	// In full duplex, a handler that leaves a body unread costs the connection.
	if r.ContentLength < 0 {
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1.1 has it
	}
	h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
}

// Caller returns the member that has made the request whose context is given.
func Caller(ctx context.Context) string {
	id, _ := ctx.Value(callerKey{}).(string)
	return id
}

// Gone returns the error for a node that is not in the tree.
func Gone(id string) error { return fmt.Errorf("node %s: %w", id, ErrGone) }

// While returns a context that ends, with ErrGone as its cause, once a member is
// not in the tree. The caller must cancel it.
func While(ctx context.Context, r Rack, id string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ctx.Err() == nil {
			changed := r.Changed()
			if _, ok := r.Tree().Find(id); !ok {
				cancel(Gone(id))
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
