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
	Role
	// These are dropped when it ends.
	Recipe
	Drafts map[string]Draft `json:"drafts,omitempty"` // by slot
}

// A Draft is the object that an output is written to, and the name that it will get.
type Draft struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// Owner is the object's. If it is empty, that is the job's.
	Owner string `json:"owner,omitempty"`
}

// Submit comes before Bind, and makes the job durable: until Commit or Abandon,
// each opening of the store finds it among Pending.
func (w *Work) Submit(id, owner string, status json.RawMessage) error {
	job := w.Job
	job.ID, job.Owner, job.Status, job.Drafts = id, owner, status, map[string]Draft{}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	rack := w.store.rack
	if rack != nil {
		job.Primary = rack.self
	}
	err := w.store.index.update(func(tx indexTx) (err error) {
		for slot, out := range w.outputs {
			job.Drafts[slot], out.entry.recorded = Draft{out.object.ID, out.name, out.object.Owner}, true
			err = cmp.Or(err, out.record(tx))
		}
		return cmp.Or(err, tx.put(jobsBucket, id, job))
	})
	if err == nil {
		if w.Job = job; rack != nil {
			rack.setJob(job)
			w.store.note(ID(id))
		}
	}
	return err
}

// Abandon records that a submitted job has ended with no outputs.
func (w *Work) Abandon(status json.RawMessage) (err error) {
	if w.shared() {
		err = w.abandonShared(status)
	} else {
		err = w.store.index.update(func(tx indexTx) error {
			_, err := tx.putEnded(w.Job.end(status, 0))
			return err
		})
	}
	w.ended = err == nil
	return err
}

// putEnded records the end of a job that has an id. It forgets and returns its owner's oldest.
func (tx indexTx) putEnded(job Job) (oldest []Job, err error) {
	if job.ID == "" {
		return nil, nil
	}
	var ended []Job
	if tx.bucket(endedBucket).Get([]byte(job.Owner)) != nil {
		if err := tx.get(endedBucket, job.Owner, &ended); err != nil {
			return nil, err
		}
	}
	ended = append(slices.DeleteFunc(ended, func(old Job) bool { return old.ID == job.ID }), job)
	slices.SortStableFunc(ended, func(a, b Job) int { return a.Ended.Compare(b.Ended) })
	cut := max(len(ended)-keptJobs, 0)
	return ended[:cut], errors.Join(tx.bucket(jobsBucket).Delete([]byte(job.ID)), tx.put(endedBucket, job.Owner, ended[cut:]))
}

// suspend saves what a job has written, and holds its objects until the store closes.
func (w *Work) suspend() {
	for _, out := range w.outputs {
		if out.placed && !out.failed && out.object.Name == "" {
			if err := out.checkpoint(); err != nil && !errors.Is(err, ErrMoved) {
				w.store.config.Log.Warn("a job will resume from an earlier point", "job", w.Job.ID, "error", err)
			}
		}
	}
	if w.shared() {
		return // the catalog holds them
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
		if s.rack != nil && job.Primary != "" && job.Primary != s.rack.self {
			continue
		}
		w, err := s.Resume(job)
		if err != nil {
			return fmt.Errorf("the index is %w: job %s: %w", ErrDamaged, job.ID, err)
		}
		s.pending = append(s.pending, w)
	}
	return nil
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
