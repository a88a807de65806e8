package cluster

import (
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/rm/fed"
)

// A beat is how a node describes itself to the others.
type beat struct {
	fed.Member
	// Count orders the beats of one start, which come by two ways.
	Count int `json:"count"`
}

// A roster is what a node knows of the others, live or not. It is safe for concurrent use.
type roster struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	beat
	// silent counts ticks, which unlike a clock stand still while this node is suspended.
	silent  int
	probing bool
	// former is when the node started the time before. Beats of that time may still be on their way.
	former time.Time
}

const unheard = "it has not answered"

// hear takes in a beat. It reports whether that changes the tree, or what is to be saved.
func (r *roster) hear(b beat) (news bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[b.ID]
	if e == nil {
		e = &entry{}
		r.entries[b.ID] = e
	} else if e.Started.Equal(b.Started) && b.Count < e.Count || e.former.Equal(b.Started) {
		return false
	} else if !e.Started.Equal(b.Started) {
		e.former = e.Started
	}
	news = e.Absent != b.Absent || !fed.SamePlace(e.Member, b.Member)
	e.beat, e.silent = b, 0
	return news
}

// learn notes nodes that it has only been told of.
func (r *roster) learn(members []fed.Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range members {
		if r.entries[m.ID] == nil {
			m.Absent = unheard
			r.entries[m.ID] = &entry{beat: beat{Member: m}}
		}
	}
}

func (r *roster) forget(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.entries, id)
}

func (r *roster) find(id string) (fed.Member, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[id]; e != nil {
		return e.Member, true
	}
	return fed.Member{}, false
}

// all returns the live nodes in the order of a tree, and then the others.
func (r *roster) all() fed.Tree {
	live, absent := r.split()
	return slices.Concat(live, absent)
}

func (r *roster) split() (live, absent fed.Tree) {
	r.mu.Lock()
	for _, e := range r.entries {
		if e.Absent == "" {
			live = append(live, e.Member)
		} else {
			absent = append(absent, e.Member)
		}
	}
	r.mu.Unlock()
	live.Sort()
	absent.Sort()
	return live, absent
}

// age counts a tick of silence. It returns the nodes to be asked directly, for each
// of which the caller must call probed: those that are late, and one that is absent.
func (r *roster) age(seek bool) (doubted []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var sought *entry
	for _, e := range r.entries {
		if e.silent++; e.Absent == "" && e.silent > lostTicks {
			e.Absent = "it has fallen silent"
		}
		switch {
		case e.probing:
		case e.Absent == "" && e.silent > lateTicks:
			e.probing, doubted = true, append(doubted, e.ID)
		case e.Absent != "" && seek && (sought == nil || e.silent > sought.silent):
			sought = e
		}
	}
	if sought != nil {
		sought.probing, sought.silent, doubted = true, 0, append(doubted, sought.ID)
	}
	return doubted
}

// probed ends a probe that began when a node had a description. A verdict says why
// it is certainly absent, and counts unless the node has been heard since. It
// reports whether the verdict is new.
func (r *roster) probed(asked fed.Member, verdict string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[asked.ID]
	if e == nil {
		return false
	}
	e.probing = false
	if verdict == "" || verdict == e.Absent || !e.Started.Equal(asked.Started) || e.Absent == "" && e.silent <= lateTicks {
		return false
	}
	e.Absent = verdict
	return true
}
