package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// keptJobs is how many ended jobs of each owner stay on record.
const keptJobs = 100

// A Job is the record of a submitted job.
type Job struct {
	ID    string `json:"id"`
	Owner string `json:"owner"`
	// Status is the caller's account of it, as submitted or as it ended.
	Status json.RawMessage `json:"status"`
	Ended  time.Time       `json:"ended,omitzero"`
	// These are dropped when it ends.
	Recipe
	Drafts map[string]Draft `json:"drafts,omitempty"` // by slot
}

// A Draft is the object that an output is written to, and the name that it will get.
type Draft struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
}

// Submit comes before Bind, and makes the job durable: until Commit or Abandon,
// each opening of the store finds it among Pending.
func (w *Work) Submit(id, owner string, status json.RawMessage) error {
	job := w.Job
	job.ID, job.Owner, job.Status, job.Drafts = id, owner, status, map[string]Draft{}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	err := w.store.index.update(func(tx indexTx) (err error) {
		for slot, out := range w.outputs {
			job.Drafts[slot], out.entry.recorded = Draft{out.object.ID, out.name}, true
			err = cmp.Or(err, out.record(tx))
		}
		return cmp.Or(err, tx.put(jobsBucket, id, job))
	})
	if err == nil {
		w.Job = job
	}
	return err
}

// Abandon records that a submitted job has ended with no outputs.
func (w *Work) Abandon(status json.RawMessage) error {
	err := w.store.index.update(func(tx indexTx) error { return w.recordEnd(tx, status) })
	w.ended = err == nil
	return err
}

// recordEnd records the end of a submitted job, and forgets its owner's oldest.
func (w *Work) recordEnd(tx indexTx, status json.RawMessage) error {
	if w.Job.ID == "" {
		return nil
	}
	job := Job{ID: w.Job.ID, Owner: w.Job.Owner, Status: status, Ended: time.Now().UTC()}
	var ended []Job
	if tx.bucket(endedBucket).Get([]byte(job.Owner)) != nil {
		if err := tx.get(endedBucket, job.Owner, &ended); err != nil {
			return err
		}
	}
	ended = append(ended, job)
	return errors.Join(tx.bucket(jobsBucket).Delete([]byte(job.ID)), tx.put(endedBucket, job.Owner, ended[max(len(ended)-keptJobs, 0):]))
}

// suspend saves what a job has written, and holds its objects until the store closes.
func (w *Work) suspend() {
	for _, out := range w.outputs {
		if out.placed && !out.failed && out.object.Name == "" {
			if err := out.checkpoint(); err != nil {
				w.store.config.Log.Warn("a job will resume from an earlier point", "job", w.Job.ID, "error", err)
			}
		}
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	for _, out := range w.outputs {
		out.entry.holders++
	}
	for _, r := range w.in.readers {
		r.entry.holders++
	}
}

// loadJobs takes hold of what the unfinished jobs need.
func (s *Store) loadJobs() error {
	jobs, err := all[Job](s.index, jobsBucket)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		w, err := s.resume(job)
		if err != nil {
			return fmt.Errorf("the index is %w: job %s: %w", ErrDamaged, job.ID, err)
		}
		s.pending = append(s.pending, w)
	}
	return nil
}

func (s *Store) resume(job Job) (_ *Work, err error) {
	w := &Work{Job: job, store: s, outputs: map[string]*output{}}
	for slot, d := range job.Drafts {
		e, err := s.hold(d.ID)
		if err != nil {
			return nil, err
		}
		w.outputs[slot] = &output{draft: s.draftOf(e, d.Name)}
	}
	w.in, err = s.holdInputs(job.Inputs)
	return w, err
}

// Pending hands over the submitted jobs that had not ended when the store was opened.
func (s *Store) Pending() []*Work {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := s.pending
	s.pending = nil
	return pending
}

// Ended returns the latest submitted jobs of each owner that have ended.
func (s *Store) Ended() ([]Job, error) {
	lists, err := all[[]Job](s.index, endedBucket)
	return slices.Concat(lists...), err
}
