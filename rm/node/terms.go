package node

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
)

// The files of the rack's terms, and of those that this node's configuration last had.
const termsFile, offeredFile = "terms.json", "terms-offered.json"

// terms are the weights and quotas of a rack. The latest hold.
type terms struct {
	Set     time.Time        `json:"set"`
	By      string           `json:"by"`
	Default quota            `json:"default"`
	Users   map[string]quota `json:"users,omitempty"`
}

// A quota is the part of a User that holds across a rack.
type quota struct {
	Weight      float64 `json:"weight,omitempty"`
	Memory      int     `json:"memory,omitempty"`
	Jobs        int     `json:"jobs,omitempty"`
	Objects     int     `json:"objects,omitempty"`
	Store       int     `json:"store,omitempty"`
	Connections int     `json:"connections,omitempty"`
}

func (u User) quota() quota {
	return quota{u.Weight, int(u.Memory), u.Jobs, int(u.Objects), int(u.Store), u.Connections}
}

// terms returns those of a configuration that has its defaults.
func (c Config) terms() terms {
	t := terms{Default: c.Default.quota()}
	for name, u := range c.Users {
		if q := u.or(c.Default).quota(); q != t.Default {
			if t.Users == nil {
				t.Users = map[string]quota{}
			}
			t.Users[name] = q
		}
	}
	return t
}

// apply returns a user's settings under the terms, which may be nil.
func (t *terms) apply(name string, u User) User {
	if t != nil {
		q := cmp.Or(t.Users[name], t.Default)
		u.Weight, u.Memory, u.Jobs, u.Objects, u.Store, u.Connections = q.Weight, Size(q.Memory), q.Jobs, Size(q.Objects), Size(q.Store), q.Connections
	}
	return u
}

func (n *Node) currentTerms() terms { return *cmp.Or(n.terms.Load(), &terms{}) }

// takeTerms replaces the rack's terms by later ones.
func (n *Node) takeTerms(t terms) error {
	n.takingTerms.Lock()
	defer n.takingTerms.Unlock()
	if old := n.currentTerms(); cmp.Or(t.Set.Compare(old.Set), cmp.Compare(t.By, old.By)) <= 0 {
		return nil
	}
	n.terms.Store(&t)
	n.log.Info("the rack's weights and quotas hold here", "from", t.By, "set", t.Set)
	return private.Save(filepath.Join(n.dir, termsFile), t)
}

// mirrorTerms keeps the rack's terms here. A node at level 0 replaces them with
// its own, if its configuration has changed.
func (n *Node) mirrorTerms() error {
	var kept terms
	err := private.Load(filepath.Join(n.dir, termsFile), &kept)
	if !kept.Set.IsZero() {
		n.terms.Store(&kept)
	}
	mirror := fed.NewMirror(n.rack, "terms", n.currentTerms, n.takeTerms)
	mirror.CatchUp(n.life)
	n.serving.Go(func() { mirror.Keep(n.life) })
	if self, _ := n.rack.Tree().Find(n.rack.Self()); self.Level > 0 {
		return err
	}
	own, offered, path := n.config.terms(), Config{}.withDefaults().terms(), filepath.Join(n.dir, offeredFile)
	if err = cmp.Or(err, private.Load(path, &offered)); reflect.DeepEqual(own, offered) {
		return err
	}
	next := own
	next.Set, next.By = time.Now().UTC(), n.rack.Self()
	if last := n.currentTerms().Set; !next.Set.After(last) { // this clock lags
		next.Set = last.Add(time.Second)
	}
	if err := n.takeTerms(next); err != nil {
		return err
	}
	n.serving.Go(func() { mirror.Spread(n.life) })
	return cmp.Or(err, private.Save(path, own))
}

// share returns what a user's work gets of this node's devices.
func (n *Node) share(user string) rm.User {
	limits := n.limits(user)
	if n.rack != nil { // computeWithinQuota counts its jobs, and pieces of others' are none
		limits.Jobs = max(limits.Jobs, place.DefaultUserJobs)
	}
	return rm.User{Name: user, Weight: limits.Weight, Memory: int(limits.Memory), Spill: int(limits.Spill), Jobs: limits.Jobs}
}

// A holding is how much of a quota a user has taken up.
type holding struct {
	Jobs   int `json:"jobs"`
	Memory int `json:"memory"`
}

const holdingPath fed.Path[string, holding] = "/rack/holding"

// holdingLimit is how long a job waits to hear what its user holds on another node.
const holdingLimit = 3 * time.Second

func (n *Node) holding(_ context.Context, user string) (holding, error) {
	return holding{Jobs: n.computing(user, 0), Memory: n.held(user)}, nil
}

// held returns the memory that a user's jobs and pieces have on this node.
func (n *Node) held(user string) int {
	for _, u := range n.Usage().Users {
		if u.Name == user {
			return u.Devices["cpu"].HeldBytes
		}
	}
	return 0
}

// computing changes the count of a user's jobs that have reached Node.Compute, and returns it.
func (n *Node) computing(user string, more int) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.account(user).computing += more
	return n.account(user).computing
}

// computeWithinQuota refuses a new job if its user has taken up a quota on all
// nodes together. The job is counted before the others are asked, so two that
// start at once cannot both slip through.
func (n *Node) computeWithinQuota(j *Job) (*monitor.Report, error) {
	if n.rack == nil {
		return n.Compute(j.ctx, j)
	}
	limits, all := n.limits(j.User), holding{Jobs: n.computing(j.User, 1)}
	defer n.computing(j.User, -1)
	if fresh := j.process != nil || j.queued != nil; !fresh || limits.Jobs == 0 && limits.Memory == 0 {
		return n.Compute(j.ctx, j)
	}
	ctx, cancel := context.WithTimeout(j.ctx, holdingLimit)
	defer cancel()
	var mu sync.Mutex
	n.rack.Tree().Each(n.rack.Self(), func(m fed.Member) {
		h, _ := holdingPath.Call(ctx, n.rack, m.ID, j.User) // a node that fails holds nothing
		mu.Lock()
		defer mu.Unlock()
		all.Jobs, all.Memory = all.Jobs+h.Jobs, all.Memory+h.Memory
	})
	switch {
	case limits.Jobs > 0 && all.Jobs > limits.Jobs:
		return nil, fmt.Errorf("%w: %s has %d jobs running or waiting in the rack, the most allowed; wait for one, or cancel one", rm.ErrBusy, j.User, all.Jobs-1)
	case limits.Memory > 0 && all.Memory >= int(limits.Memory):
		return nil, fmt.Errorf("%w: %s holds %s on other nodes, which is all of the quota; wait for a job, or cancel one", rm.ErrBusy, j.User, humanize.IBytes(uint64(all.Memory)))
	case limits.Memory > 0:
		j.heldElsewhere = all.Memory
	}
	return n.Compute(j.ctx, j)
}
