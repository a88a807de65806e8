package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

// The timing of membership. A node whose beats are late is asked directly, so that
// it stays in the tree while a link of NATS moves.
const (
	tick      = 250 * time.Millisecond
	beatTicks = 2
	lateTicks = 4
	lostTicks = 12
	seekTicks = 4 // between tries of a node that is absent

	probeLimit = 10 * time.Second
	greetLimit = 2 * time.Second
)

// What members ask each other directly.
const (
	probePath wire.Post[wire.None, beat]     = "/rack/probe"
	greetPath wire.Post[wire.None, greeting] = "/rack/greet"
)

// A greeting tells a node that is starting who else there is.
type greeting struct {
	Self   beat     `json:"self"`
	Others fed.Tree `json:"others"`
}

// A place is what a node remembers of the tree.
type place struct {
	Level  int      `json:"level"`
	Others fed.Tree `json:"others"`
	// Named gives the id of the node at each address of --join, once that has answered.
	Named map[string]string `json:"named"`
}

var errNoParent = errors.New("no node of --join answered")

// settle recalls the node's place, greets the others, and on its first start takes a level.
func (c *Cluster) settle(ctx context.Context) error {
	p := place{Level: -1}
	if err := private.Load(filepath.Join(c.dir, placeFile), &p); err != nil {
		return fmt.Errorf("%w; remove it, and start the node with --join", err)
	}
	c.learn(p.Others)
	for address, id := range p.Named {
		c.named.Store(address, id)
	}
	if c.level = p.Level; c.authority.Identity != nil {
		c.level = 0
	}
	err := c.persist(ctx, func() error {
		err := c.greetAll(ctx, slices.Concat(c.config.Join, c.topAddresses()))
		for _, address := range c.config.Join {
			if above, ok := c.member(c.namedAt(address)); ok && above.Absent == "" && c.level < 0 {
				c.level = above.Level + 1
			}
		}
		if c.level < 0 {
			return fmt.Errorf("%w: %w", errNoParent, err)
		}
		return nil
	}, errNoParent)
	if err != nil {
		return err
	}
	return c.savePlace()
}

func (c *Cluster) namedAt(address string) string {
	id, _ := c.named.Load(address)
	name, _ := id.(string)
	return name
}

// greetAll asks some nodes who they are and whom they know, and returns one of its failures.
func (c *Cluster) greetAll(ctx context.Context, addresses []string) error {
	ctx, cancel := context.WithTimeout(ctx, greetLimit)
	defer cancel()
	failures := make([]error, len(addresses))
	var calls sync.WaitGroup
	for i, address := range addresses {
		calls.Go(func() {
			g, err := greetPath.Call(ctx, c.stranger, address, wire.None{})
			if err != nil {
				failures[i] = fmt.Errorf("node %s: %w", address, identity.Explain(err))
				if refusal(failures[i]) {
					c.complain(failures[i].Error())
				}
				return
			}
			c.named.Store(address, g.Self.ID)
			c.hear(g.Self)
			c.learn(g.Others)
		})
	}
	calls.Wait()
	c.stranger.CloseIdleConnections()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return errors.New("it names no other node")
}

func refusal(err error) bool { return errors.Is(err, wire.ErrDenied) || errors.Is(err, wire.ErrUsage) }

// keepGreeting finds the nodes of --join that were down when this one started.
func (c *Cluster) keepGreeting() {
	c.every(seekTicks*tick, func() {
		_ = c.greetAll(c.life, slices.DeleteFunc(slices.Clone(c.config.Join), func(address string) bool { return c.namedAt(address) != "" })) // it tries again
	})
}

func (c *Cluster) learn(members []fed.Member) {
	c.roster.learn(slices.DeleteFunc(members, func(m fed.Member) bool { return !c.other(m.ID) }))
}

func (c *Cluster) other(id string) bool { return id != c.Self() && !c.admissions().removed(id) }

func (c *Cluster) hear(b beat) {
	if c.other(b.ID) && c.roster.hear(b) {
		c.show()
	}
}

func (c *Cluster) keepHearing() {
	for {
		select {
		case m := <-c.bus.beats:
			var b beat
			if json.Unmarshal(m.Data, &b) == nil && m.Subject == c.bus.subject(b.ID) && identity.CheckAddress(b.Address) == nil {
				c.hear(b)
			}
		case <-c.life.Done():
			return
		}
	}
}

// member returns what is known of any node.
func (c *Cluster) member(id string) (fed.Member, bool) {
	if self := c.self.Load(); self != nil && id == self.ID {
		return self.Member, true
	}
	return c.roster.find(id)
}

// show brings the tree up to date.
func (c *Cluster) show() {
	c.showing.Lock()
	defer c.showing.Unlock()
	self := c.self.Load()
	if self == nil {
		return
	}
	before := c.Tree()
	tree, absent := c.roster.split()
	tree = slices.DeleteFunc(tree, func(m fed.Member) bool { return !c.other(m.ID) })
	c.Show(append(tree, self.Member))
	was := make(map[string]bool, len(before))
	for _, m := range before {
		was[m.ID] = true
	}
	for _, m := range c.Tree() {
		if !was[m.ID] && m.ID != self.ID {
			c.log.Info("node is live", "node", m.ID, "address", m.Address)
		}
	}
	for _, m := range absent {
		if was[m.ID] {
			c.log.Warn("node is absent", "node", m.ID, "address", m.Address, "reason", m.Absent)
			c.client.CloseIdleConnections()
		}
	}
}

// Absent implements fed.Registry.
func (c *Cluster) Absent() []fed.Member {
	_, absent := c.roster.split()
	return slices.DeleteFunc(absent, func(m fed.Member) bool { return !c.other(m.ID) })
}

// describe renews the node's description of itself, and reports whether its place has changed.
func (c *Cluster) describe(edit func(*fed.Member)) bool {
	old := c.self.Load()
	b := beat{old.Member, old.Count + 1}
	edit(&b.Member)
	c.self.Store(&b)
	return !fed.SamePlace(old.Member, b.Member)
}

func (c *Cluster) announce() {
	data, _ := json.Marshal(c.self.Load()) // text, numbers and times always encode
	if err := c.bus.beat(data); err != nil && !errors.Is(err, nats.ErrReconnectBufExceeded) {
		c.complain("cannot send a beat: " + err.Error())
	}
}

// keepBeating tells the others of this node, and notices which of them fall silent.
func (c *Cluster) keepBeating() {
	count := 0
	c.every(tick, func() {
		count++
		moved := c.describe(func(m *fed.Member) {
			m.Condition, m.Parent = c.host.Condition(), c.bus.parent()
			m.Primary, m.Alternate = c.neighbours(m.Parent)
		})
		if moved || count%beatTicks == 1 {
			c.announce()
		}
		for _, id := range c.roster.age(count%seekTicks == 0) {
			c.running.Go(func() { c.probe(id) })
		}
		c.show()
	})
	c.describe(func(m *fed.Member) { m.Absent = "it has stopped" })
	c.announce()
}

// probe asks a node directly whether it is there.
func (c *Cluster) probe(id string) {
	ctx, cancel := context.WithTimeout(c.life, probeLimit)
	defer cancel()
	asked, _ := c.roster.find(id)
	b, err := probePath.Call(ctx, c.client, id, wire.None{})
	verdict := ""
	switch err = identity.Explain(err); {
	case err == nil:
		c.hear(b)
	case refusal(err):
		verdict = err.Error()
	case errors.Is(err, syscall.ECONNREFUSED) && (asked.Absent == "" || asked.Absent == unheard):
		verdict = "nothing listens at its address"
	}
	if c.roster.probed(asked, verdict) && refusal(err) {
		c.log.Error("cannot work with a node", "node", id, "address", asked.Address, "reason", verdict)
	}
	c.show()
}

// savePlace writes down the level and the others' addresses, if those have changed.
func (c *Cluster) savePlace() error {
	p := place{Level: c.level, Named: map[string]string{}}
	for _, m := range c.roster.all() {
		p.Others = append(p.Others, fed.Member{ID: m.ID, Host: m.Host, Address: m.Address, Level: m.Level, Primary: m.Primary})
	}
	p.Others.Sort()
	for _, address := range c.config.Join {
		if id := c.namedAt(address); id != "" {
			p.Named[address] = id
		}
	}
	text, _ := json.Marshal(p) // text and numbers always encode
	if slices.Equal(text, c.saved) {
		return nil
	}
	err := private.Write(filepath.Join(c.dir, placeFile), text)
	if err == nil {
		c.saved = text
	}
	return err
}
