package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"
)

// A Role says which nodes of a rack answer for a job.
type Role struct {
	// Term grows when another node becomes the primary, and Revision with any change.
	Term     int64 `json:"term,omitempty"`
	Revision int64 `json:"revision,omitempty"`
	// Primary runs the job. Alternate copies what that saves, so as to go on from there.
	Primary   string `json:"primary,omitempty"`
	Alternate string `json:"alternate,omitempty"`
}

// A job that fails keeps its term, so a later primary can still finish it. These
// ends hold whoever runs it, and one whose outputs exist is done.
const (
	cancelledTerm = 1 << 40
	doneTerm      = cancelledTerm + 1
)

// Over reports whether the job has ended.
func (j Job) Over() bool { return !j.Ended.IsZero() }

func (j Job) rank() int64 {
	if j.Over() {
		return 2*j.Term + 1
	}
	return 2 * j.Term
}

func (j Job) supersedes(old Job) bool {
	return cmp.Or(cmp.Compare(j.rank(), old.rank()), old.Ended.Compare(j.Ended),
		cmp.Compare(j.Primary, old.Primary), cmp.Compare(j.Revision, old.Revision)) > 0
}

// end returns the record of the job once it has ended in a term.
func (j Job) end(status json.RawMessage, term int64) Job {
	return Job{ID: j.ID, Owner: j.Owner, Status: status, Ended: time.Now().UTC(), Role: Role{Term: term}}
}

// objects returns the inputs and the drafts of an unfinished job.
func (j Job) objects() (ids []ID) {
	for _, in := range j.Inputs {
		ids = append(ids, in.ID)
	}
	for _, d := range j.Drafts {
		ids = append(ids, d.ID)
	}
	return ids
}

// setJob records a job, and returns the objects that its last record kept.
func (c *catalog) setJob(job Job) []ID {
	kept := c.forgetJob(ID(job.ID))
	c.jobs[ID(job.ID)] = job
	for _, id := range job.objects() {
		c.pins[id]++
	}
	return kept
}

func (c *catalog) forgetJob(id ID) []ID {
	kept := c.jobs[id].objects()
	for _, id := range kept {
		if c.pins[id]--; c.pins[id] == 0 {
			delete(c.pins, id)
		}
	}
	delete(c.jobs, id)
	return kept
}

// Jobs returns the submitted jobs of a shared store's rack, as far as it has heard.
func (s *Store) Jobs() []Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.rack.jobs))
}

// Job returns one of Jobs.
func (s *Store) Job(id string) (Job, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	job, ok := s.rack.jobs[ID(id)]
	return job, ok
}

// Assign gives a job other nodes, unless its role has changed since it was read.
func (s *Store) Assign(job Job, primary, alternate string) error {
	was := job.Role
	if job.Revision++; primary != job.Primary {
		job.Term++
	}
	job.Primary, job.Alternate = primary, alternate
	err := s.revise(func() (News, error) {
		if now, ok := s.rack.jobs[ID(job.ID)]; !ok || now.Over() || now.Role != was {
			return News{}, ErrMoved
		}
		return News{Jobs: []Job{job}}, nil
	})
	if err == nil {
		s.sync(was.Primary, was.Alternate, primary, alternate)
	}
	return err
}

// Cancel ends a job of the rack that is not running here, with a status.
func (s *Store) Cancel(job Job, status json.RawMessage) error {
	err := s.Merge(News{Jobs: []Job{job.end(status, cancelledTerm)}})
	s.sync(job.Primary, job.Alternate)
	return err
}

// Saved describes what the store has saved of a job's drafts, for Follow.
func (s *Store) Saved(job Job) (drafts []Object) {
	for _, slot := range slices.Sorted(maps.Keys(job.Drafts)) {
		if o, ok := s.Lookup(job.Drafts[slot].ID); ok && o.Size > 0 {
			o.claim(s.rack.self, true)
			drafts = append(drafts, o)
		}
	}
	return drafts
}

// Follow copies what another store has saved of a job's drafts.
func (s *Store) Follow(ctx context.Context, drafts []Object) error {
	for _, o := range drafts {
		e := s.reserve(o)
		err := s.copy(ctx, e, o, false, nil)
		if s.release(e); err != nil {
			return explainFull(err)
		}
	}
	return nil
}

// Resume takes up an unfinished job, with what the store has of its drafts.
func (s *Store) Resume(job Job) (_ *Work, err error) {
	w := &Work{Job: job, store: s, outputs: map[string]*output{}}
	if w.in, err = s.holdInputs(job.Inputs); err != nil {
		return nil, err
	}
	for slot, d := range job.Drafts {
		e := s.reserve(Object{ID: d.ID, Owner: cmp.Or(d.Owner, job.Owner), RecipeSize: int64(len(job.Program))})
		if err := s.takeUp(e); err != nil {
			s.release(e)
			w.Close()
			return nil, err
		}
		w.outputs[slot] = &output{draft: s.draftOf(e, d.Name)}
	}
	return w, nil
}

// takeUp makes sure that nothing else writes a draft.
func (s *Store) takeUp(e *entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.listed() {
		return ErrMoved
	} else if e.drafting || len(e.mending) > 0 {
		return errors.New("its outputs are still being copied")
	}
	e.drafting = true
	return nil
}

// own returns the rack's record of a submitted job, if this node is its primary.
func (w *Work) own() (Job, error) {
	job, ok := w.store.Job(w.Job.ID)
	if !ok || job.Over() || job.Primary != w.store.rack.self {
		return job, ErrMoved
	}
	return job, nil
}

// shared reports whether the work is a job of a rack.
func (w *Work) shared() bool { return w.store.rack != nil && w.Job.ID != "" }

// confirm asks the rack whether a job is still this node's, as it may have been away.
func (w *Work) confirm() (Job, error) {
	if !w.shared() {
		return w.Job, nil
	}
	job, _ := w.store.Job(w.Job.ID)
	w.store.sync(job.Primary, job.Alternate)
	return w.own()
}

// abandonShared is Abandon in a rack. Only the primary's failure counts.
func (w *Work) abandonShared(status json.RawMessage) error {
	job, err := w.confirm()
	if w.Cancelled {
		job.ID, job.Owner = w.Job.ID, w.Job.Owner // the record may have been dropped
		return w.store.Cancel(job, status)
	} else if err != nil {
		return err
	}
	err = w.store.Merge(News{Jobs: []Job{job.end(status, job.Term)}})
	w.store.sync(job.Alternate)
	return err
}

// Stranded follows a run, and reports whether an input was on nodes that are out of reach.
func (w *Work) Stranded() bool {
	for _, r := range w.in.readers {
		if r.borrower.stranded.Load() {
			return true
		}
	}
	return false
}
