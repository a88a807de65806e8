package node_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/fedtest"
	"github.com/accelnode/accelnode/rm/node"
)

func init() {
	everyone := wire.Object{Kind: wire.Environment, Owner: wire.Any, Name: wire.Any}
	// Past its guard, a node that is alone says that it has no rack.
	admin := func(s scene, call func() error) guarded {
		return guarded{owner: s.root, object: everyone, rights: wire.Write, lacking: wire.Execute, call: func() error {
			if err := call(); !errors.Is(err, wire.ErrMissing) {
				return err
			}
			return nil
		}}
	}
	guards["nodes environment"] = func(s scene) guarded { return s.own(wire.Read, ask(s, wire.Nodes, wire.None{})) }
	guards["drain environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Drain, wire.DrainRequest{Undo: true})) }
	guards["cluster.list environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Admissions, wire.None{})) }
	guards["cluster.remove environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Expel, "ann")) }
	guards["cluster.retire environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Retire, "ann")) }
}

// A member is a node of a rack inside the test.
type member struct {
	*nodetest.Node
	place *fedtest.Node
}

// pair returns a node at level 0 with a configuration, and one below it with none.
func pair(t *testing.T, config node.Config) (r *fedtest.Rack, a, b member) {
	r = fedtest.New(t)
	a.place = r.Add("a", "")
	a.Node = nodetest.StartMember(t, t.TempDir(), config, a.place)
	b.place = r.Add("b", "a")
	b.Node = nodetest.StartMember(t, t.TempDir(), node.Config{}, b.place)
	return r, a, b
}

func TestARevocationReachesEveryNode(t *testing.T) {
	_, a, b := pair(t, node.Config{})
	ctx, ann, bob := t.Context(), a.As("ann"), b.As("bob")
	live := must(b.As("ann").Create(ctx, "s", ramp(4).Layout(), 0))(t)
	grant := func() string { return must(ann.Grant(ctx, wire.Grant{Object: live.Object, Rights: wire.Read}))(t) }
	describe := func(tag string) error {
		bob.SetTags(tag)
		_, err := bob.Ref(ctx, live.Object)
		return err
	}
	one, other := grant(), grant()
	ok(t, describe(one))
	waiting := background(func() error {
		reader := b.As("bob")
		reader.Hold(one)
		_, err := reader.Stream(live.Object).Demand(ctx, 0, ramp(4).View(0))
		return err
	})
	ok(t, ann.Revoke(ctx, one))
	refused(t, describe(one), wire.ErrDenied, "revoked")
	refused(t, waiting(), wire.ErrDenied, "revoked")

	// Each side revokes while they are apart, and one knows an older generation.
	b.place.Cut()
	ok(t, ann.RevokeAll(ctx))
	later, kept := grant(), grant()
	ok(t, describe(other))
	ok(t, b.As("ann").Revoke(ctx, later))
	b.place.Heal()
	eventually(func() bool {
		onA := a.As("bob")
		defer onA.Close()
		onA.SetTags(later)
		_, err := onA.Ref(ctx, live.Object)
		return errors.Is(err, wire.ErrDenied)
	})
	refused(t, describe(other), wire.ErrDenied, "revoked")
	refused(t, describe(later), wire.ErrDenied, "revoked")
	ok(t, describe(kept))
}

func TestWeightsAndQuotasHoldAcrossTheRack(t *testing.T) {
	r, a, b := pair(t, node.Config{Users: map[string]node.User{"ann": {Weight: 3, Jobs: 1}}})
	weight := func() float64 {
		works(t, b.As("ann"))
		return b.Usage().Users[0].Weight
	}
	if got := weight(); got != 3 {
		t.Errorf("her weight below is %v", got)
	}
	held := hold(t, a.As("ann"))
	job, _ := scripted(t, plusOne, ramp(4))
	for _, n := range []member{a, b} {
		refused(t, n.As("ann").Run(t.Context(), job), wire.ErrBusy, "1 jobs running or waiting in the rack")
	}
	works(t, b.As("bob"))
	close(held.open)
	ok(t, held.wait())

	a.Stop()
	a.place.Cut()
	b.Stop()
	b.Node = nodetest.StartMember(t, b.Dir, node.Config{}, r.Add("b", "a"))
	if got := weight(); got != 3 {
		t.Errorf("her weight is %v after a restart with the first node down", got)
	}
	nodetest.StartMember(t, a.Dir, node.Config{}, r.Add("a", ""))
	eventually(func() bool { return b.Weight("ann") == 1 })
}

func TestMemoryHeldOnAnotherNodeCountsAgainstTheQuota(t *testing.T) {
	const quota = 8 << 20
	_, a, b := pair(t, node.Config{Default: node.User{Memory: quota}})
	in := gated{ramp(4), make(chan struct{}, 1), make(chan struct{})}
	greedy, _ := scripted(t, plusOne, in)
	greedy.Settings.Memory = quota
	wait := background(func() error { return a.As("ann").Run(t.Context(), greedy) })
	<-in.asked
	job, _ := scripted(t, plusOne, ramp(4))
	refused(t, b.As("ann").Run(t.Context(), job), wire.ErrBusy, "holds 8.0 MiB on other nodes")
	close(in.open)
	ok(t, wait())
	works(t, b.As("ann"))
}

func TestJobsThatStartTogetherShareOneQuota(t *testing.T) {
	const quota = 8 << 20
	_, a, b := pair(t, node.Config{Default: node.User{Memory: quota}})
	// Each node hears the other's answer before its own job can take anything.
	var asked sync.WaitGroup
	asked.Add(2)
	for _, n := range []member{a, b} {
		answered := sync.OnceFunc(asked.Done)
		n.place.Intercept(func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if next.ServeHTTP(w, r); r.URL.Path == "/rack/holding" {
					answered()
					asked.Wait()
				}
			})
		})
	}
	in, ended := gated{ramp(4), make(chan struct{}, 2), make(chan struct{})}, make(chan error, 2)
	for _, n := range []member{a, b} {
		job, _ := scripted(t, plusOne, in)
		job.Settings.Memory = quota
		go func(c *client.Client) { ended <- c.Run(t.Context(), job) }(n.As("ann"))
	}
	<-in.asked
	select {
	case err := <-ended:
		refused(t, err, wire.ErrBusy, "holds 8.0 MiB on other nodes")
	case <-in.asked:
		t.Error("both jobs have all of the quota")
	}
	close(in.open)
	ok(t, <-ended)
}

func TestDrainWaitsForJobsAndTakesNoMore(t *testing.T) {
	_, a, b := pair(t, node.Config{})
	ctx, held := t.Context(), hold(t, b.As("ann"))
	drained := background(func() error { return a.Dial().Drain(ctx, wire.DrainRequest{Node: "b"}) })
	eventually(func() bool { return b.Condition().Draining })
	b.place.Change(func(m *fed.Member) { m.Draining = true })
	job, _ := scripted(t, plusOne, ramp(4))
	refused(t, b.As("bob").Run(ctx, job), wire.ErrBusy, "drained")
	close(held.open)
	if ok(t, drained()); b.Condition().Jobs != 0 {
		t.Error("it returned with a job under way")
	}
	ok(t, held.wait())
	b.place.Change(func(m *fed.Member) { m.Draining = false })
	ok(t, b.Dial().Drain(ctx, wire.DrainRequest{Undo: true}))
	works(t, b.As("bob"))
	refused(t, a.Dial().Drain(ctx, wire.DrainRequest{Node: "c"}), wire.ErrMissing, "no live node")
}
