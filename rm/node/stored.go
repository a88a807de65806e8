package node

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/store"
)

// A program is what the store keeps of a job, to resume it or to repair its outputs.
type program struct {
	User string `json:"user"`
	// Request has no slots and no selection.
	Request wire.RunRequest `json:"request"`
	Packs   []wire.Pack     `json:"packs,omitempty"`
}

// prepareStored holds the stored inputs of a process's request, and drafts its
// stored outputs. It returns nil if there are none.
func (p *Process) prepareStored(q wire.RunRequest) (*store.Work, error) {
	recipe, outputs := store.Recipe{Inputs: map[string]store.Input{}, Select: q.Select}, map[string]store.Name{}
	for slot, b := range q.Inputs {
		if b.Object.Kind == wire.Store {
			o, err := p.node.store.Find(b.Object.Owner, b.Object.Name)
			if err != nil {
				return nil, err
			}
			recipe.Inputs[slot] = store.Input{ID: o.ID, Raw: b.Raw, Salvage: b.Salvage}
		}
	}
	for slot, b := range q.Outputs {
		if b.Object.Kind == wire.Store {
			outputs[slot] = store.Name{Owner: b.Object.Owner, Name: b.Object.Name}
		}
	}
	if len(recipe.Inputs)+len(outputs) == 0 {
		return nil, nil
	}
	dropping := q.Settings.Realtime != nil && q.Settings.Realtime.Drop
	if len(outputs) > 0 && len(recipe.Inputs) == len(q.Inputs) && q.Task == (wire.Object{}) && !dropping {
		var err error
		if recipe.Program, err = p.program(q); err != nil {
			return nil, err
		}
	}
	return p.node.store.Prepare(recipe, outputs)
}

func (p *Process) program(q wire.RunRequest) (json.RawMessage, error) {
	q.Settings.Realtime = nil
	kept := program{User: p.User, Request: wire.RunRequest{Name: q.Name, Graph: q.Graph, Script: q.Script, Settings: q.Settings}}
	var err error
	if kept.Packs, err = p.readPacks(); err != nil {
		return nil, err
	}
	return json.Marshal(kept)
}

// readPacks returns the packs that the process has loaded.
func (p *Process) readPacks() (packs []wire.Pack, err error) {
	_, dirs := p.code()
	for _, dir := range dirs {
		pack, err := client.ReadPack(dir)
		if err != nil {
			return nil, err
		}
		packs = append(packs, pack)
	}
	return packs, nil
}

// bindStored binds the stored slots of a job that a client runs. Its stored
// outputs get their names if it succeeds, and the client's inputs prove sound.
func (j *Job) bindStored() error {
	work, err := j.process.prepareStored(j.Request)
	if work == nil {
		return err
	}
	j.atEnd(func(err error) error {
		defer work.Close()
		if err == nil {
			_, err = ask(j.ctx, port{job: j, slot: "a last check of its inputs"}, wire.Confirm, wire.Piece{}, wire.Extras{})
		}
		if err != nil {
			return err
		}
		j.update(func(*wire.JobStatus) { j.warnings = append(j.warnings, work.Notes()...) })
		return work.Commit(nil)
	})
	return j.bindWork(work)
}

// bindWork gives a job its stored slots, and nothing else.
func (j *Job) bindWork(work *store.Work) error {
	b, err := work.Bind(j.ctx, j.reserve("decoding this picture"))
	if err != nil {
		return err
	}
	j.Work, j.stored = rm.Job{Inputs: b.Inputs, Outputs: b.Outputs, Select: b.Select}, work.Job.Inputs
	j.update(func(s *wire.JobStatus) { s.Resumed = b.Skipped })
	return nil
}

// unpack gives a detached job the packs of its program, until it ends.
func (j *Job) unpack(packs []wire.Pack) error {
	home := filepath.Join(j.node.dir, processPacks, newID())
	j.onEnd(func() { _ = os.RemoveAll(home) }) // or else the next start does
	j.code = &Process{tasks: maps.Clone(j.node.tasks)}
	for _, p := range packs {
		dir := filepath.Join(home, newID(), p.Name)
		if err := cmp.Or(writeFiles(dir, p.Files), j.code.addPack(dir)); err != nil {
			return err
		}
	}
	return nil
}

// remake computes part of a stored output again. The job that met the damage is
// waiting, and holds its memory, so this one runs outside the shares and the table.
func (n *Node) remake(ctx context.Context, r store.Recipe, inputs map[string]graph.Source, slot string, w graph.Writer) error {
	var p program
	if err := json.Unmarshal(r.Program, &p); err != nil {
		return err
	}
	j := &Job{ID: newID(), User: p.User, Request: p.Request, node: n, ctx: ctx, repairing: true}
	j.Work = rm.Job{Inputs: inputs, Outputs: map[string]graph.Writer{slot: w}, Select: r.Select}
	err := j.unpack(p.Packs)
	if err == nil {
		_, err = j.compute()
	}
	return j.unwind(err)
}

// repairs reports whether the job is part of a repair.
func (j *Job) repairs() bool { return j.repairing || j.parent() != nil && j.parent().repairing }

// repairManager returns the manager for a job that is part of a repair, or else nil.
func (n *Node) repairManager(j *Job) *rm.Manager {
	if !j.repairs() {
		return nil
	}
	c := n.config.manager()
	c.Meter = n.meter(j.User)
	if c.Threads = 1; len(j.Request.Settings.On) > 0 {
		c.On = j.Request.Settings.On
	}
	return rm.Open(c)
}
