package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node/sandbox"
)

func init() {
	handle(wire.DefineTask, atHome[wire.Procedure](wire.Write), defineTask)
	handle(wire.ReadTask, onObject(wire.Read), func(_ context.Context, c *Call, o wire.Object) (wire.Procedure, error) {
		p, err := find[*procedure](c.node, o)
		if err != nil {
			return wire.Procedure{}, err
		}
		return p.Procedure, nil
	})
}

// A procedure is a task with an environment of its own, which holds its internal
// inputs and the first values of its private ones.
type procedure struct {
	wire.Procedure
	hidden  map[string]*media.Memory
	removed atomic.Bool
}

// Close lets calls under way finish.
func (p *procedure) Close(error) { p.removed.Store(true) }

// A privateState is what one procedure keeps for one process.
type privateState struct {
	turn   turn // held by a call
	values map[string]*media.Memory
	refund func()
}

func defineTask(ctx context.Context, c *Call, q wire.Procedure) (none wire.None, err error) {
	p := &procedure{Procedure: q, hidden: map[string]*media.Memory{}}
	var inputs []string
	if err := c.node.turns(c.User).preparing.do(ctx, func() (err error) {
		inputs, err = c.node.sandbox.Inputs(ctx, p.script(nil))
		return err
	}); err != nil {
		return none, err
	}
	for _, list := range []map[string]wire.Value{q.Internal, q.Private} {
		for name, value := range list {
			if p.hidden[name] != nil || !slices.Contains(inputs, name) {
				return none, wire.Errorf(wire.ErrUsage, "%q must be on one list, and one of the script's inputs, %v", name, inputs)
			}
			if p.hidden[name], err = holdAll(name, stream.Single(value.Type), value.Data); err != nil {
				return none, err
			}
		}
	}
	return none, c.lodge(wire.Task, q.Name, 2*len(c.Args), func() interface{ Close(error) } { return p })
}

func (p *procedure) script(inputs map[string]stream.Layout) sandbox.Script {
	return sandbox.Script{Name: p.Name, Text: p.Script, Options: p.Options, Inputs: inputs}
}

// callProcedure runs a job that names a procedure. Unless the caller may read
// that, it learns nothing but the outputs that it may ask for.
func (j *Job) callProcedure(readable bool) (*monitor.Report, error) {
	q := j.Request
	p, err := find[*procedure](j.node, q.Task)
	if err != nil {
		return nil, err
	}
	for _, slot := range slices.Concat(slices.Collect(maps.Keys(q.Inputs)), slices.Collect(maps.Keys(q.Outputs))) {
		if p.hidden[slot] != nil {
			return nil, wire.Errorf(wire.ErrDenied, "%q of %v is hidden from its callers", slot, q.Task)
		}
	}
	switch {
	case q.Trace && !readable:
		return nil, wire.Errorf(wire.ErrDenied, "a trace of %v takes the right to read it", q.Task)
	case len(p.Private) > 0 && (len(q.Select) > 0 || q.Settings.Realtime != nil):
		return nil, wire.Errorf(wire.ErrUsage, "%v keeps private state, so it runs whole, with no selection and no deadlines", q.Task)
	}
	state, err := j.process.stateFor(p)
	if err != nil {
		return nil, err
	}
	var report *monitor.Report
	err = state.turn.do(j.ctx, func() (err error) {
		report, err = j.runProcedure(p, state)
		return err
	})
	switch e, _ := errors.AsType[*wire.Error](classify(err)); {
	case readable:
	case err == nil:
		report = &monitor.Report{Seconds: report.Seconds, Frames: report.Frames}
	case e == nil || e.Ref == 0 && e.Code != wire.ErrBusy: // the text may quote what is hidden
		err = fmt.Errorf("%v failed, and only a caller who may read it is told why; check the names and types of the inputs and outputs", q.Task)
	}
	return report, err
}

// stateFor returns what a procedure keeps for the process.
func (p *Process) stateFor(of *procedure) (*privateState, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if state := p.private[of]; state != nil {
		return state, nil
	}
	for old, state := range p.private {
		if old.removed.Load() {
			state.refund()
			delete(p.private, old)
		}
	}
	state, bytes := &privateState{turn: newTurn(), values: maps.Clone(of.hidden)}, objectBytes
	for _, m := range of.hidden { // the state keeps all of the procedure alive
		bytes += 2 * len(m.View(0).Data)
	}
	var err error
	if state.refund, err = p.node.charge(p.User, bytes+len(of.Script), "the state of this procedure"); err != nil {
		return nil, err
	}
	p.private[of] = state
	return state, nil
}

func (j *Job) runProcedure(p *procedure, state *privateState) (*monitor.Report, error) {
	j.Request.Script = wire.Script{}
	if err := j.bind(); err != nil {
		return nil, err
	}
	layouts, next := map[string]stream.Layout{}, map[string]*media.Memory{}
	for name, value := range state.values {
		j.Work.Inputs[name] = value
	}
	for name, source := range j.Work.Inputs {
		layouts[name] = source.Layout()
	}
	for name := range p.Private {
		next[name] = &media.Memory{}
		j.Work.Outputs[name] = stateWriter{next[name], name, layouts[name]}
	}
	if err := j.node.turns(j.User).preparing.do(j.ctx, func() (err error) {
		j.Request.Graph, err = j.node.sandbox.Build(j.ctx, p.script(layouts))
		return err
	}); err != nil {
		return nil, err
	}
	report, err := j.compute()
	if err == nil {
		maps.Copy(state.values, next)
	}
	return report, err
}

// A stateWriter takes the next value of a private input, which has the same type.
type stateWriter struct {
	*media.Memory
	name   string
	layout stream.Layout
}

func (w stateWriter) Begin(l stream.Layout) error {
	want := w.layout.Members[0].Type
	if got := l.Members[0].Type; len(l.Members) > 1 || !slices.Equal(got.Sizes(), want.Sizes()) || got.Elem.WithMax(0) != want.Elem.WithMax(0) || got.Elem.Max > want.Elem.Max {
		return fmt.Errorf("output %q is %v, but the private input that it replaces is %v", w.name, got, want)
	}
	return w.Memory.Begin(w.layout)
}
