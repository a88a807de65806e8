// Package sandbox does what a node must not do itself: it runs scripts, and is
// the first to decode and plan a caller's graph. That work goes to a second copy
// of the program, with caps on its memory and its CPU time, so that whatever it
// cannot survive costs one job. The copy sees no samples.
//
// A program that uses a Pool calls Register from an init function. A Pool is safe
// for concurrent use.
package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A worker is kept for the next question, unless enough are, or it has grown.
const (
	mostIdle = 2
	grown    = 32 << 20
)

// Caps limit the answer to one question.
type Caps struct {
	Memory int
	Time   time.Duration // of the CPU, rounded up to whole seconds
}

// A Pool starts workers as they are needed. It must be closed.
type Pool struct {
	Caps

	mu   sync.Mutex
	idle []*worker
}

// A Script is to be turned into a graph.
type Script struct {
	Name, Text string
	Options    map[string]string
	// Inputs gives a layout to each input of main, by name.
	Inputs map[string]stream.Layout
	Packs  []string // folders
}

// A Trial is a graph to decode and plan.
type Trial struct {
	Graph           json.RawMessage
	Inputs          map[string]wire.Binding
	Outputs         []string
	Select          graph.Selection
	Threads, Memory int
	Packs           []string
}

// A question has a script to load or to build, or a trial.
type question struct {
	Caps
	Load, Build *Script
	Trial       *Trial
}

type answer struct {
	Inputs    []string
	Graph     json.RawMessage
	Allocated int
	Err       *wire.Error
}

// Inputs loads a script, and returns the names of its inputs.
func (p *Pool) Inputs(ctx context.Context, s Script) ([]string, error) {
	a, err := p.ask(ctx, "script "+s.Name, question{Load: &s})
	return a.Inputs, err
}

// Build runs a script, and returns its graph, encoded.
func (p *Pool) Build(ctx context.Context, s Script) (json.RawMessage, error) {
	a, err := p.ask(ctx, "script "+s.Name, question{Build: &s})
	return a.Graph, err
}

// Try returns nil if a graph is safe to decode and plan, and about how many
// bytes that takes. Planning may still refuse it.
func (p *Pool) Try(ctx context.Context, t Trial) (int, error) {
	a, err := p.ask(ctx, "checking the graph", question{Trial: &t})
	return min(a.Allocated, p.Memory), err
}

func (p *Pool) ask(ctx context.Context, what string, q question) (a answer, err error) {
	w, err := p.take()
	if err != nil {
		return a, fmt.Errorf("start a worker for %s: %w", what, err)
	}
	stop := context.AfterFunc(ctx, w.kill)
	q.Caps = p.Caps
	if err = json.NewEncoder(w.questions).Encode(q); err == nil {
		err = w.answers.Decode(&a)
	}
	switch {
	case !stop():
		w.close()
		return a, context.Cause(ctx)
	case err != nil:
		w.close()
		return a, p.explain(what, w)
	case a.Allocated > grown || !p.keep(w):
		w.close()
	}
	if a.Err != nil {
		return a, a.Err
	}
	return a, nil
}

// explain says why a worker has died.
func (p *Pool) explain(what string, w *worker) error {
	state := w.cmd.ProcessState
	switch {
	case state.ExitCode() == outOfTime:
		return fmt.Errorf("%s took more than the node's limit of %v of CPU time; look for a loop that never ends, or make the job smaller", what, p.Time)
	case w.said.outOfMemory:
		return fmt.Errorf("%s took more than the node's limit of %s of memory; make the job smaller", what, humanize.IBytes(uint64(p.Memory)))
	}
	return fmt.Errorf("%s crashed its worker (%v); run the job without --node to see why", what, state)
}

func (p *Pool) take() (*worker, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		defer p.mu.Unlock()
		w := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return w, nil
	}
	p.mu.Unlock()
	return start()
}

func (p *Pool) keep(w *worker) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == mostIdle {
		return false
	}
	p.idle = append(p.idle, w)
	return true
}

// Close ends the workers. No question may be under way.
func (p *Pool) Close() {
	for _, w := range p.idle {
		w.close()
	}
	p.idle = nil
}

// A worker ends when its questions do, so it does not outlive its node.
type worker struct {
	cmd       *exec.Cmd
	questions io.Writer
	answers   *json.Decoder
	said      lastWords
}

func start() (w *worker, err error) {
	// Otherwise the copy would run main.
	if tasks == nil {
		return nil, errors.New("the program must call sandbox.Register from an init function")
	}
	w = &worker{cmd: &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"accelnode-sandbox"},
		Env:         append(os.Environ(), variable+"=1", "GOMAXPROCS=2", "GOTRACEBACK=none"),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // away from the terminal's signals
	}}
	w.cmd.Stderr = &w.said
	if w.questions, err = w.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.answers = json.NewDecoder(answers)
	return w, w.cmd.Start()
}

func (w *worker) kill() { _ = w.cmd.Process.Kill() } // it may have ended

func (w *worker) close() {
	w.kill()
	_ = w.cmd.Wait() // ProcessState says how it ended
}

// lastWords drops what a worker prints, but notes how runtimes say that memory ran out.
type lastWords struct{ outOfMemory bool }

func (l *lastWords) Write(b []byte) (int, error) {
	for _, words := range []string{"out of memory", "cannot allocate", "failed to allocate", "pthread_create"} {
		l.outOfMemory = l.outOfMemory || bytes.Contains(b, []byte(words))
	}
	return len(b), nil
}
