package replica

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/store"
)

const (
	// stallLimit is how long a node that is in the tree may send nothing.
	stallLimit = 10 * time.Second
	// beatEvery is how often a node that is working on an answer shows that it is.
	beatEvery = time.Second
)

var errStalled = fmt.Errorf("it sent nothing for %v", stallLimit)

// A call is like a fed.Path, but it has no limit on size, and however long it
// takes, it fails soon if the other end falls silent.
type call[Q, R any] string

// An answer follows any number of empty lines.
type answer[R any] struct {
	Reply R           `json:"reply"`
	Error *wire.Error `json:"error,omitempty"`
}

// serve has a node answer the requests for a path, while its Keeper lasts.
func serve[Q any](k *Keeper, path string, do func(ctx context.Context, q Q, w http.ResponseWriter)) {
	k.Rack.Handle("POST "+path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q Q
		// Only once the body is read to its end does the context follow the connection.
		args, err := io.ReadAll(r.Body)
		if err != nil || json.Unmarshal(args, &q) != nil || !k.enter() {
			panic(http.ErrAbortHandler) // to the caller, that is a broken transfer, and not a refusal
		}
		defer k.working.Done()
		watch := fed.Caller(r.Context())
		if !k.live(watch) { // it has seen this node first
			watch = k.self
		}
		ctx, cancel := fed.While(r.Context(), k.Rack, watch)
		defer cancel()
		defer context.AfterFunc(k.life, cancel)()
		// A write to a caller that has gone quiet must end too.
		cut := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			defer close(cut)
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
		})
		if do(ctx, q, w); !stop() {
			<-cut
			panic(http.ErrAbortHandler)
		}
	}))
}

func (c call[Q, R]) handle(k *Keeper, do func(ctx context.Context, q Q) (R, error)) {
	serve(k, string(c), func(ctx context.Context, q Q, w http.ResponseWriter) {
		done := make(chan answer[R], 1)
		go func() {
			reply, err := do(ctx, q)
			done <- answer[R]{reply, wire.Portable(err)}
		}()
		for beats := time.Tick(beatEvery); ; {
			select {
			case a := <-done:
				_ = json.NewEncoder(w).Encode(a) // the caller has gone
				return
			case <-beats:
				beat(w)
			}
		}
	})
}

// beat sends an empty line. If it cannot, the request's context ends.
func beat(w http.ResponseWriter) {
	_, _ = io.WriteString(w, "\n")
	_ = http.NewResponseController(w).Flush()
}

// ask fails with a *wire.Error only if that is the node's own answer.
func (c call[Q, R]) ask(ctx context.Context, k *Keeper, node string, q Q) (R, error) {
	var a answer[R]
	body, err := k.open(ctx, node, string(c), q)
	if err != nil {
		return a.Reply, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err = cmp.Or(err, json.Unmarshal(text, &a)); err == nil && a.Error != nil {
		err = a.Error
	}
	return a.Reply, err
}

// A watched body ends its request if no bytes move while some are awaited.
type watched struct {
	io.ReadCloser
	ctx   context.Context
	stall *time.Timer
	end   func()
}

func (w watched) Read(p []byte) (int, error) {
	w.stall.Reset(stallLimit)
	n, err := w.ReadCloser.Read(p)
	if w.stall.Stop(); err != nil && !errors.Is(err, io.EOF) {
		err = explain(w.ctx, err)
	}
	return n, err
}

func (w watched) Close() error {
	defer w.end()
	return w.ReadCloser.Close()
}

// A sending body puts a stall off whenever some of it is taken.
type sending struct {
	io.Reader
	stall *time.Timer
}

func (s sending) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if n > 0 {
		s.stall.Reset(stallLimit)
	}
	return n, err
}

// open makes a request of a node, and returns the body of its response.
func (k *Keeper) open(ctx context.Context, node, path string, q any) (io.ReadCloser, error) {
	args, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	ctx, leave := fed.While(ctx, k.Rack, node)
	ctx, cancel := context.WithCancelCause(ctx)
	stall, unwatch := time.AfterFunc(stallLimit, func() { cancel(errStalled) }), context.AfterFunc(k.life, leave)
	end := func() {
		stall.Stop()
		unwatch()
		leave()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fed.URL(node, path), sending{bytes.NewReader(args), stall})
	if err != nil {
		end()
		return nil, err
	}
	// Every call can be repeated, so one that meets a dead connection is.
	request.ContentLength, request.Header["Idempotency-Key"] = int64(len(args)), nil
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(sending{bytes.NewReader(args), stall}), nil }
	response, err := k.Rack.Client().Do(request) //nolint:bodyclose // watched does
	if err != nil {
		defer end()
		return nil, explain(ctx, err)
	}
	stall.Stop()
	body := watched{response.Body, ctx, stall, end}
	response.Body = body
	if err := wire.Failure(response); err != nil {
		if _ = body.Close(); response.StatusCode == http.StatusNotFound {
			return nil, errors.New("it does not share its store yet")
		}
		return nil, err
	}
	return body, nil
}

// explain says why a transfer broke.
func explain(ctx context.Context, err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	switch err = cmp.Or(context.Cause(ctx), err); {
	case errors.Is(err, fed.ErrGone):
		return store.ErrUnreachable
	case errors.Is(err, errStalled):
		return err
	}
	return errors.New(err.Error()) // it must not pass for the node's answer
}

// refused reports whether an error is a node's own answer.
func refused(err error) bool {
	_, ok := errors.AsType[*wire.Error](err)
	return ok
}
