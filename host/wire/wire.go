// Package wire is the protocol between a node and its clients: the messages, and
// a connection on which either end calls the other. docs/node.md describes it.
//
// A call has arguments and a reply in JSON, and may send or receive the samples
// of some views. Nothing that a peer sends is trusted: every size has a limit,
// and a peer that falls silent is dropped. A Conn is safe for concurrent use.
package wire

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
)

// Version is the version of the protocol. Both ends must have the same.
const Version = 1

// The limits on what a client asks of a node.
const (
	MaxMessage = 16 << 20 // bytes of JSON in a call or a reply
	MaxSamples = 16 << 20 // bytes of samples that a call sends and receives
	MaxCalls   = 256      // under way on one connection
	maxHeld    = 64 << 20 // bytes of all those calls
)

// An Op names an operation, whose arguments are a Q and whose reply is an R.
type Op[Q, R any] string

// None is the arguments or the reply of an operation that has none.
type None struct{}

// Extras go with the arguments of a call.
type Extras struct {
	Tags []string
	// Send and Receive travel packed, one view after another, in row-major order.
	// The call is done with their memory when it returns.
	Send, Receive []stream.View
}

// Call asks the other end to do the operation. When ctx ends, it tells that end
// to stop, and returns without waiting for it.
func (op Op[Q, R]) Call(ctx context.Context, c *Conn, q Q, x Extras) (reply R, err error) {
	args, err := json.Marshal(q)
	if err != nil {
		return reply, err
	}
	answer, err := c.call(ctx, string(op), args, x)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(answer, &reply); err != nil {
		return reply, fmt.Errorf("the reply to %s: %w", op, err)
	}
	return reply, nil
}

// A Request is a call, as the end that answers it sees it.
type Request struct {
	Op   string
	Tags []string
	Args json.RawMessage
	// In holds the samples that were sent, and the handler fills Out with those
	// that were asked for. It keeps neither.
	In, Out []byte
	// Answered, if the handler sets it, is called once the reply is sent or lost.
	Answered func()
}

// A Handler answers calls, each on a goroutine of its own. Its context ends when
// the caller gives up or the connection is lost.
type Handler func(ctx context.Context, r *Request) (reply json.RawMessage, err error)

// Decode returns the arguments of a request for the operation.
func (op Op[Q, R]) Decode(r *Request) (q Q, err error) {
	if err := json.Unmarshal(r.Args, &q); err != nil {
		return q, Errorf(ErrUsage, "the arguments of %s: %v", op, err)
	}
	return q, nil
}

// Encode returns the result of an operation as a Handler does.
func Encode[R any](reply R, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(reply)
}
