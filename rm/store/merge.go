package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/accelnode/accelnode/host/wire"
)

// A merger works out what news changes, while Store.mu is held. Every record moves
// one way only, so stores that have heard the same news agree:
//
//   - an object goes from its name, to a name of its own if it is displaced, to none;
//   - a node's count in Copies grows;
//   - a job's rank grows, and within a rank, its revision.
type merger struct {
	*Store
	gone    map[ID]int64
	jobs    map[ID]Job
	objects map[ID]Object
	// forgotten are the jobs whose records go.
	forgotten []ID
	err       error // in reading the index
}

// Merge adds news to what a shared store knows, durably or not at all.
func (s *Store) Merge(news News) error {
	return s.revise(func() (News, error) { return news, nil })
}

// revise merges the news that a function returns, with s.mu held throughout.
func (s *Store) revise(tell func() (News, error)) error {
	var loose []*entry
	defer func() {
		for _, e := range loose {
			s.drop(e)
		}
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	news, err := tell()
	if err != nil {
		return err
	}
	m := &merger{Store: s, gone: map[ID]int64{}, jobs: map[ID]Job{}, objects: map[ID]Object{}}
	for id, rank := range news.Gone {
		m.bury(id, rank)
	}
	for _, job := range news.Jobs {
		m.hearJob(job)
	}
	m.hearObjects(news.Objects)
	m.followGone()
	m.settleNames()
	if m.err != nil || len(m.gone)+len(m.jobs)+len(m.objects) == 0 {
		return m.err
	}
	if err = s.index.update(m.record); err == nil {
		loose = m.apply()
	}
	return err
}

// recorded returns the rank with which something had gone before this news, or 0.
func (m *merger) recorded(id ID) (rank int64) {
	m.err = cmp.Or(m.err, m.index.view(func(tx indexTx) (err error) {
		rank, err = tx.gone(id)
		return err
	}))
	return rank
}

func (m *merger) buried(id ID) int64 { return max(m.gone[id], m.recorded(id)) }

func (m *merger) bury(id ID, rank int64) {
	if rank > m.buried(id) {
		m.gone[id] = rank
	}
}

func (m *merger) hearJob(job Job) {
	id := ID(job.ID)
	old, known := m.rack.jobs[id]
	// The record of an ended job is dropped in time, and must not come back either.
	if job.rank() < m.buried(id) || known && !job.supersedes(old) || !known && job.Over() && job.rank() == m.recorded(id) {
		return
	}
	if m.jobs[id] = job; job.Over() {
		m.bury(id, job.rank())
	}
}

func (m *merger) hearObjects(heard []Object) {
	needed := map[ID]bool{}
	for _, job := range m.jobs {
		for _, in := range job.Inputs {
			needed[in.ID] = true
		}
	}
	for _, news := range heard {
		if news.Name == "" {
			m.bury(news.ID, 1)
		}
		e, o := m.Store.objects[news.ID], news
		switch {
		case e != nil && (e.listed() || e.sealed):
			o = e.Object
			o.join(news)
		case m.buried(o.ID) > 0 && !needed[o.ID] && m.rack.pins[o.ID] == 0:
			continue
		default:
			o.Away, o.Cold, o.ColdSize = true, false, 0
		}
		if o.claim(m.rack.self, !o.Away); m.buried(o.ID) > 0 {
			o.Name = ""
		}
		if e == nil || o.Name != e.Name || !o.Created.Equal(e.Created) || !maps.Equal(o.Copies, e.Copies) {
			m.objects[o.ID] = o
		}
	}
}

// join takes in what another store knows of the same object.
func (o *Object) join(news Object) {
	if !o.listed() || news.Displaced > o.Displaced {
		o.Name, o.Displaced = news.Name, news.Displaced
	}
	if !o.listed() || news.Created.Before(o.Created) { // two nodes can finish one job
		o.Created = news.Created
	}
	copies := map[string]int{}
	maps.Copy(copies, o.Copies)
	for node, count := range news.Copies {
		copies[node] = max(copies[node], count)
	}
	o.Copies = copies
}

// followGone takes the names from the objects that have gone, and ends such jobs.
func (m *merger) followGone() {
	for id, rank := range m.gone {
		_, heard := m.objects[id]
		if e := m.Store.objects[id]; !heard && e != nil && e.Name != "" {
			o := e.Object
			o.Name = ""
			m.objects[id] = o
		}
		_, heard = m.jobs[id]
		if job, ok := m.rack.jobs[id]; ok && !heard && job.rank() < rank {
			m.forgotten = append(m.forgotten, id)
		}
	}
}

// settleNames gives a name that two objects have to the later one. Neither was
// written in knowledge of the other, so the earlier one is kept, under a new name.
func (m *merger) settleNames() {
	taken := map[Name]Object{}
	for _, o := range maps.Clone(m.objects) {
		for o.Name != "" {
			key := Name{o.Owner, o.Name}
			rival, ok := taken[key]
			if e := m.names[key]; !ok && e != nil {
				_, changed := m.objects[e.ID]
				rival, ok = e.Object, !changed
			}
			if ok && cmp.Or(rival.Created.Compare(o.Created), cmp.Compare(rival.ID, o.ID)) > 0 {
				o, rival = rival, o
			}
			if taken[key] = o; !ok {
				break
			}
			o = rival
			o.Name, o.Displaced = displacedName(o.Name, o.ID), o.Displaced+1
			m.objects[o.ID] = o
		}
	}
}

// displacedName returns the name of an object that has lost its own to another.
func displacedName(name string, id ID) string {
	const room = wire.MaxName - len("~12345678")
	if len(name) > room { // its start goes, so that the result always differs
		name = strings.ToValidUTF8(name[len(name)-room:], "")
	}
	return fmt.Sprintf("%s~%.8s", name, strings.ToLower(string(id)))
}

// overtaken returns the unfinished draft of an object that another node has finished, if there is one.
func (m *merger) overtaken(id ID) *entry {
	if e := m.Store.objects[id]; e != nil && !e.listed() && !e.sealed {
		return e
	}
	return nil
}

func (m *merger) record(tx indexTx) (err error) {
	for id, rank := range m.gone {
		err = cmp.Or(err, tx.put(goneBucket, string(id), rank))
	}
	for id, o := range m.objects {
		if m.overtaken(id) != nil {
			err = cmp.Or(err, tx.forget(id))
		}
		err = cmp.Or(err, tx.put(objectsBucket, string(id), o))
	}
	for _, id := range m.forgotten {
		err = cmp.Or(err, tx.bucket(jobsBucket).Delete([]byte(id)))
	}
	for _, job := range m.jobs {
		if !job.Over() {
			err = cmp.Or(err, tx.put(jobsBucket, job.ID, job))
			continue
		}
		oldest, failure := tx.putEnded(job)
		for _, old := range oldest {
			if known := m.rack.jobs[ID(old.ID)]; known.Over() || m.jobs[ID(old.ID)].Over() {
				m.forgotten = append(m.forgotten, ID(old.ID))
			}
		}
		err = cmp.Or(err, failure)
	}
	return err
}

// apply makes the changes in memory, and returns the objects that may no longer be needed.
func (m *merger) apply() (loose []*entry) {
	c := m.rack
	for id := range m.gone {
		m.note(id)
	}
	var unpinned []ID
	for id, job := range m.jobs {
		unpinned = append(unpinned, c.setJob(job)...)
		m.note(id)
	}
	for _, id := range m.forgotten {
		unpinned = append(unpinned, c.forgetJob(id)...)
	}
	for id, o := range m.objects {
		if e := m.overtaken(id); e != nil { // whatever writes it finds that it is not current
			delete(m.Store.objects, id)
			m.usage[e.Owner] -= e.charged
			_ = os.Remove(m.path(id, false)) // or else the next start does
		}
		e := m.Store.objects[id]
		if e == nil {
			e = m.add(o)
		}
		if key := (Name{e.Owner, e.Name}); m.names[key] == e {
			delete(m.names, key)
		}
		if e.recorded = true; o.Name != "" {
			m.names[Name{o.Owner, o.Name}] = e
		}
		if m.describe(e, o); o.Displaced > 0 {
			c.displaced[id] = true
		}
		m.note(id)
		unpinned = append(unpinned, id)
	}
	for _, id := range unpinned {
		if e := m.Store.objects[id]; e != nil {
			loose = append(loose, e)
		}
	}
	return loose
}

// describe updates an entry but for where its bytes lie, which readers look at
// without s.mu. The caller holds that.
func (s *Store) describe(e *entry, o Object) {
	e.Name, e.Displaced, e.Copies, e.Created, e.Used = o.Name, o.Displaced, o.Copies, o.Created, o.Used
	e.Size, e.Layout, e.Origin = o.Size, o.Layout, o.Origin
	s.usage[e.Owner] += o.charge() - e.charged
	e.charged = o.charge()
}

// ErrMoved says that a job, or an output of it, is in the hands of another node.
var ErrMoved = errors.New("another node has taken the job over, or has ended it")

// current fails for a draft that another node has overtaken. The caller holds s.mu.
func (s *Store) current(e *entry) error {
	if s.objects[e.ID] != e {
		return ErrMoved
	}
	return nil
}
