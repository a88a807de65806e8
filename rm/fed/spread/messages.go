package spread

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/fed/deal"
)

// What nodes ask of a job's home.
const (
	// followPath gives the program, and then stays open for as long as the job lasts.
	followPath path[address] = "/spread/follow"
	// readPath gives each fragment of the inputs that is asked for, then its checksum.
	readPath path[reading]  = "/spread/read"
	packPath path[packName] = "/spread/pack"
)

// What is asked of the nodes that work for a job.
const (
	// probePath gives so many bytes, to measure a link.
	probePath path[int] = "/spread/probe"
	// orderPath gives events until all of the order is done.
	orderPath path[order] = "/spread/order"
	// resultPath gives the bytes of a result, once.
	resultPath path[resultName] = "/spread/result"
	// checkPath computes the units of an order on that node itself, and gives their checksum.
	checkPath path[order] = "/spread/check"
	// wholePath runs a serial job, and gives a parcel for each piece of its outputs.
	wholePath path[address] = "/spread/whole"
)

// An address names a job. Each run has an id of its own.
type address struct{ Job, Home string }

// A program is what a node needs in order to work for a job.
type program struct {
	User   string
	Ticket json.RawMessage
	Graph  json.RawMessage
	Inputs map[string]stream.Layout
	Packs  []string // content hashes
	// Stored and Holders are as in Job.
	Stored, Holders []string
	Room            int
	// Under a quota only the Enlisted nodes work besides home, each in Allotted bytes.
	Enlisted []string `json:",omitempty"`
	Allotted int      `json:",omitempty"`
	// Grid and Terms are those of a job that is cut. A serial one has Outputs and Select.
	Grid    cut.Grid
	Terms   deal.Terms
	Outputs []string
	Select  graph.Selection
	// Age is how long the job has run, which sets the clocks of traces.
	Age   time.Duration
	Trace bool
}

type packName struct {
	address
	Hash string
}

// A fragment names a box of an input.
type fragment struct {
	Slot   string
	Member int
	Box    stream.Box
}

type reading struct {
	address
	Fragments []fragment
}

// ends holds the lengths of open slots, as far as they have been found. Its maps are never changed.
type ends struct{ Inputs, Outputs cut.Lengths }

// An order gives units to a subtree.
type order struct {
	address
	Units stream.Span
	Ends  ends
	Beat  deal.Beat
	// Delivered is the first unit that is still wanted, and Shun lists nodes that compute wrongly.
	Delivered int
	Shun      []string `json:",omitempty"`
}

// An event is news of an order, which is passed up the tree.
type event struct {
	Result *result `json:",omitempty"`
	// Rate is the units that the sender's subtree does in a second.
	Rate float64 `json:",omitempty"`
	// Node is a node further down to which something happened: the counts of a
	// monitor.NodeReport, or its fault.
	Node               string `json:",omitempty"`
	Lost, Taken, Twice int    `json:",omitempty"`
	Fault              string `json:",omitempty"`
	// Wrong says that the node's earlier results may be wrong. Last says that the order has failed.
	Wrong, Last bool `json:",omitempty"`
}

// A result is an entry of the directory: some units, and where they are.
type result struct {
	Units  stream.Span
	Holder string
	Name   resultName
	Sum    uint64
	// Sample is one of the units, and SampleSum its checksum.
	Sample    int
	SampleSum uint64
	// Data holds a result that is too small to be worth fetching.
	Data []byte `json:",omitempty"`
	// Seconds is how long the piece held up the node.
	Seconds float64
	Account account
}

type resultName struct {
	Job, Session string
	Number       int
}

// An account says what a node did, for the report and the trace.
type account struct {
	InputBytes, Damaged int
	// Report adds up all of the session so far.
	Report json.RawMessage `json:",omitempty"`
	// Trace has a clock that began when the job was of age TraceAge.
	Trace    json.RawMessage `json:",omitempty"`
	TraceAge time.Duration   `json:",omitempty"`
}

var errDamaged = errors.New("a fragment does not match its checksum")

// A path names a call whose arguments are a Q, and whose reply is a stream of bytes.
type path[Q any] string

// A reply is that stream, as a handler writes it.
type reply struct {
	w     http.ResponseWriter
	begun bool
}

func (r *reply) Write(b []byte) (int, error) {
	r.begun = true
	return r.w.Write(b)
}

// send writes a line of JSON.
func send[T any](r *reply, v T) error { return json.NewEncoder(r).Encode(v) }

func (r *reply) flush() error { return http.NewResponseController(r.w).Flush() }

// until makes writes fail once ctx ends, even to a node that is frozen. The caller calls stop.
func (r *reply) until(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now()) // the connection has gone already
		close(done)
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

func (p path[Q]) serve(s *Service, do func(ctx context.Context, r *reply, q Q) error) {
	s.rack.Handle("POST "+string(p), http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var q Q
		r := &reply{w: w}
		// Only once the body is read to its end does the context follow the connection.
		args, err := io.ReadAll(http.MaxBytesReader(w, request.Body, wire.MaxMessage))
		if err == nil {
			err = json.Unmarshal(args, &q)
		}
		if err == nil {
			err = do(request.Context(), r, q)
		}
		// A reply that has begun just ends early, which its reader notices.
		if err != nil && !r.begun {
			wire.Fail(w, err)
		}
	}))
}

// call asks a node, and passes the reply to read. It fails if the node leaves the tree meanwhile.
func (p path[Q]) call(ctx context.Context, s *Service, id string, q Q, read func(io.Reader) error) (err error) {
	ctx, cancel := fed.While(ctx, s.rack, id)
	defer cancel()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	args, err := json.Marshal(q)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fed.URL(id, string(p)), bytes.NewReader(args))
	if err != nil {
		return err
	}
	response, err := s.rack.Client().Do(request)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	}
	defer response.Body.Close()
	if err = wire.Failure(response); err == nil {
		err = read(response.Body)
	}
	if err == nil { // a connection is used again only once its reply has been read to the end
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return err
}

// both returns a context that ends with either of two. The caller cancels it.
func both(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(a)
	stop := context.AfterFunc(b, func() { cancel(context.Cause(b)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
