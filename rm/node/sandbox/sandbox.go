// Package sandbox does what a node must not do itself: it runs scripts, and is
// the first to decode and plan a caller's graph. That work goes to a second copy
// of the program, with caps on its memory and its CPU time, so that whatever it
// cannot survive costs one job.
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
	"github.com/accelnode/accelnode/rm/monitor"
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
	Script          wire.Script
	Inputs          map[string]wire.Binding
	Outputs         []string
	Select          graph.Selection
	Threads, Memory int
	Packs           []string
}

// A question has a script to load or to build, a trial or an expansion.
type question struct {
	Caps
	Load, Build *Script
	Trial       *Trial
	Expand      *Expansion
}

type answer struct {
	Inputs    []string
	Graph     json.RawMessage
	Spawns    bool
	Report    *monitor.Report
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

// A Verdict is what a trial found of a graph that is safe to decode and plan.
// Planning may still refuse it.
type Verdict struct {
	Bytes  int  // about what that takes
	Spawns bool // so it is for Expand, not for the node
}

// Try makes a trial.
func (p *Pool) Try(ctx context.Context, t Trial) (Verdict, error) {
	a, err := p.ask(ctx, "checking the graph", question{Trial: &t})
	return Verdict{min(a.Allocated, p.Memory), a.Spawns}, err
}

func (p *Pool) ask(ctx context.Context, what string, q question) (answer, error) {
	w, err := p.take()
	if err != nil {
		return answer{}, fmt.Errorf("start a worker for %s: %w", what, err)
	}
	q.Caps = p.Caps
	a, err := w.ask(ctx, what, q)
	if w.cmd.ProcessState != nil || a.Allocated > grown || !p.keep(w) {
		w.close()
	}
	return a, err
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

// A worker ends when its questions do, or once it has used up its time.
type worker struct {
	cmd       *exec.Cmd
	questions io.Writer
	answers   *json.Decoder
	said      lastWords
}

func start(files ...*os.File) (w *worker, err error) {
	// Otherwise the copy would run main.
	if tasks == nil {
		return nil, errors.New("the program must call sandbox.Register from an init function")
	}
	w = &worker{cmd: &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"accelnode-sandbox"}, ExtraFiles: files,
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

// ask returns the worker's answer, or closes it and says why there is none.
func (w *worker) ask(ctx context.Context, what string, q question) (a answer, err error) {
	stop := context.AfterFunc(ctx, w.kill)
	if err = json.NewEncoder(w.questions).Encode(q); err == nil {
		err = w.answers.Decode(&a)
	}
	if stop() && err == nil {
		if a.Err != nil {
			return a, a.Err
		}
		return a, nil
	}
	w.close()
	switch state := w.cmd.ProcessState; {
	case ctx.Err() != nil:
		return a, context.Cause(ctx)
	case state.ExitCode() == outOfTime:
		return a, fmt.Errorf("%s took more than the node's limit of %v of CPU time; look for a loop that never ends, or make the job smaller", what, q.Time)
	case w.said.outOfMemory:
		return a, fmt.Errorf("%s took more than the node's limit of %s of memory; make the job smaller", what, humanize.IBytes(uint64(q.Memory)))
	default:
		return a, fmt.Errorf("%s crashed its worker (%v); run the job without --node to see why", what, state)
	}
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
