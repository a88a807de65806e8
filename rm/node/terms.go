package node

import (
	"cmp"
	"path/filepath"
	"reflect"
	"time"

	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed"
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
