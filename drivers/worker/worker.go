// Package worker runs a device in another process, so that code from a vendor or
// a user can crash or hang without harming the node. The worker is a second copy
// of the running program, and shares only the job's host memory with it.
//
// A driver calls Register from an init function. In a worker, that call serves
// the parent and never returns, so main needs no hook. It follows that a worker
// can use only the packages that its driver imports, and that C code cannot call
// back into Go there: the runtime holds such calls until every init has ended.
//
// Everything here is safe for concurrent use.
package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
)

// Once a worker is gone, every batch and Load of its session fails with an error
// that wraps one of these.
var (
	ErrDied = errors.New("the worker process died")
	ErrHung = errors.New("the worker process hung")
)

// How long a worker may take before it counts as hung.
const (
	batchLimit = time.Minute // unless the batch has a Limit
	queryLimit = 20 * time.Second
	buildLimit = 5 * time.Minute // for Load and for Open, which may compile too
)

// kindVariable is set in the environment of a worker.
const kindVariable = "ACCELNODE_WORKER"

// kinds is the set of registered names.
var kinds sync.Map

// A Command says what a worker does.
type Command struct {
	Kind string   // as registered
	Spec string   // passed to the registered function
	Env  []string // NAME=value, added to the parent's environment
}

// Register names a kind of device; call it from init. In the worker, the
// device's Config has Host but no HostFile.
func Register(kind string, device func(spec string) (drivers.Device, error)) {
	become(kind, func(control *conn) error { return serveDevice(control, device) })
}

// RegisterQuery names a kind of worker that answers one question, for
// Command.Ask; call it from init.
func RegisterQuery(kind string, answer func(spec string) ([]byte, error)) {
	become(kind, func(control *conn) error { return serveQuery(control, answer) })
}

// Ask starts a worker of a kind given to RegisterQuery, and returns its answer.
func (c Command) Ask(ctx context.Context) ([]byte, error) {
	p, err := start(c, nil, 0)
	if err != nil {
		return nil, err
	}
	defer p.close()
	r, err := p.request(ctx, "starting", queryLimit, hello{Spec: c.Spec})
	return r.Answer, err
}

// Device returns a device whose sessions each run in a worker of a kind given to
// Register. Of a kernel, only Program and Scratch reach the worker.
func (c Command) Device(info drivers.Info) drivers.Device { return &device{c, info} }

// Pid returns the process id of a session's worker, or 0 if it has none.
func Pid(s drivers.Session) int {
	if s, ok := s.(*session); ok {
		return s.process.pid
	}
	return 0
}
