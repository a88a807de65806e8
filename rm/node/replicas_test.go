package node_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed/fedtest"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/store"
)

// A keeper is a member of a rack, whose jobs named "halt" stop at some row until they are let go.
type keeper struct {
	member
	id  string
	ann *client.Client
	// halted gets the id of each job that stops. Closing proceed lets all go on, and an error sent on it fails one.
	halted  chan string
	proceed chan error
	haltAt  int
}

// A shelves is a rack of keepers.
type shelves struct {
	*testing.T
	rack   *fedtest.Rack
	config node.Config
	nodes  map[string]*keeper
}

// Copies are replaced at once, or not within a test.
var soon, never = node.Time{Duration: time.Millisecond}, node.Time{Duration: time.Hour}

func newShelves(t *testing.T, config node.Config, repairAfter node.Time, ids ...string) *shelves {
	t.Parallel()
	config.Store.RepairAfter, config.Threads = repairAfter, 1
	s := &shelves{T: t, rack: fedtest.New(t), config: config, nodes: map[string]*keeper{}}
	for _, id := range ids {
		s.start(id)
	}
	return s
}

// start adds a node, or starts one again that has stopped.
func (s *shelves) start(id string) *keeper {
	k, dir := &keeper{id: id, halted: make(chan string, 8), proceed: make(chan error), haltAt: storedRows / 2}, stateFolder(s.T)
	if old := s.nodes[id]; old != nil {
		dir = old.Dir
	}
	k.place = s.rack.Add(id, "")
	k.Node = nodetest.StartWith(s, dir, s.config, func(n *node.Node) {
		n.Federate(k.place)
		n.Compute = func(ctx context.Context, j *node.Job) (*monitor.Report, error) {
			for slot, w := range j.Work.Outputs {
				if j.Request.Name == "halt" {
					j.Work.Outputs[slot] = &halting{Writer: w, keeper: k, job: j.ID}
				}
			}
			return n.ComputeHere(ctx, j)
		}
	})
	k.ann, s.nodes[id] = k.As("ann"), k
	return k
}

func (k *keeper) die() {
	k.place.Cut()
	k.Stop()
}

func (k *keeper) object(name string) wire.Object { return k.ann.Object(wire.Store, name) }

func (s *shelves) write(k *keeper, name, text string) wire.Stored {
	s.Helper()
	return must(k.ann.Put(s.Context(), k.object(name), "", 0, strings.NewReader(text)))(s)
}

func (s *shelves) stat(k *keeper, name string) wire.Stored {
	s.Helper()
	return must(k.ann.Stat(s.Context(), k.object(name)))(s)
}

// files counts the nodes that have a file for an object.
func (s *shelves) files(id string) (count int) {
	for _, k := range s.nodes {
		if _, err := os.Stat(k.path(id)); err == nil {
			count++
		}
	}
	return count
}

func (k *keeper) path(id string) string { return filepath.Join(k.Dir, "store/objects", id) }

// spread stores the array as x on a, and returns the other node that has it and the one that has not.
func (s *shelves) spread() (o wire.Stored, holder, other *keeper) {
	s.Helper()
	put(s, s.nodes["a"].ann, "x")
	o = s.stat(s.nodes["c"], "x")
	if len(o.Nodes) != 2 || o.Nodes[0] != "a" || s.files(o.ID) != 2 {
		s.Fatalf("the object is on %v, in %d files", o.Nodes, s.files(o.ID))
	}
	return o, s.nodes[o.Nodes[1]], s.nodes[map[string]string{"b": "c", "c": "b"}[o.Nodes[1]]]
}

// onFragments passes all that a node serves of fragments through a function.
func (k *keeper) onFragments(see func(data []byte)) {
	k.place.Intercept(func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/store/fragments" {
				w = seeing{w, see}
			}
			h.ServeHTTP(w, r)
		})
	})
}

type seeing struct {
	http.ResponseWriter
	see func([]byte)
}

func (s seeing) Write(p []byte) (int, error) {
	s.see(p)
	return s.ResponseWriter.Write(p)
}

func TestAStoredObjectIsReachedFromAnyNode(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b", "c")
	ctx, a := t.Context(), s.nodes["a"]
	o, holder, other := s.spread()
	holdsStored(t, other.ann, "x", npy())
	s.write(other, "empty", "")
	holdsStored(t, a.ann, "empty", nil)

	// The last rows are in the last fragment, and the header is in the first.
	job, out := scripted(t, plusOne, must(other.ann.Ref(ctx, other.object("x")))(t))
	job.Select = graph.Selection{job.Inputs["x"].Layout().Members[0].Type.Outer().Name: {Lo: storedRows - 2, Hi: storedRows}}
	var sent atomic.Int64
	for _, k := range []*keeper{a, holder} {
		k.onFragments(func(data []byte) { sent.Add(int64(len(data))) })
	}
	if ok(t, other.ann.Run(ctx, job)); !bytes.Equal(out.View(0).Data, plus(1)[(storedRows-2)*storedWidth:]) {
		t.Error("the region differs")
	}
	if got := sent.Load(); got == 0 || got > o.Size-store.FragmentSize+100 {
		t.Errorf("%d bytes of %d were sent", got, o.Size)
	}

	bob := other.As("bob")
	refused(t, errorOf(bob.Get(ctx, a.object("x"), io.Discard)), wire.ErrDenied)
	granted := must(a.ann.Grant(ctx, wire.Grant{Object: a.object("x"), Rights: wire.Read}))(t)
	bob.Hold(granted)
	must(bob.Get(ctx, a.object("x"), io.Discard))(t)
	refused(t, bob.Remove(ctx, a.object("x")), wire.ErrDenied)
	ok(t, a.ann.Revoke(ctx, granted))
	refused(t, errorOf(bob.Get(ctx, a.object("x"), io.Discard)), wire.ErrDenied, "revoked")

	// A read that has begun outlasts the name.
	r := must(other.Store().Read("ann", "x"))(t)
	first := must(io.ReadAll(io.LimitReader(r.Bytes(ctx), 10)))(t)
	ok(t, other.ann.Remove(ctx, other.object("x")))
	if all := must(io.ReadAll(r.Bytes(ctx)))(t); !bytes.Equal(all, npy()) || !bytes.HasPrefix(all, first) {
		t.Error("the removed object differs")
	}
	r.Close()
	if names := storedNames(t, a.ann); names != "empty" {
		t.Errorf("the names are %s", names)
	}
	eventually(func() bool { return s.files(o.ID) == 0 })
}

func TestALostCopyIsReplaced(t *testing.T) {
	s := newShelves(t, node.Config{}, soon, "a", "b", "c")
	ctx, a := t.Context(), s.nodes["a"]
	_, holder, other := s.spread()
	job := storeJob(t, a.ann, plusOne, a.object("x"), a.object("y"))
	ok(t, a.ann.Run(ctx, job))
	must(a.ann.Collect(ctx, wire.Collection{Owner: "ann", ColdAfter: new(time.Duration(0))}))(t)
	if !s.stat(holder, "x").Cold {
		t.Error("gc did not reach the other copy")
	}
	a.die()
	for _, name := range []string{"x", "y"} {
		eventually(func() bool { return len(s.stat(other, name).Nodes) == 3 })
	}
	holder.die()
	ok(t, os.RemoveAll(filepath.Join(other.Dir, "cold")))
	_ = os.Remove(other.path(s.stat(other, "y").ID)) // its recipe has come with it
	holdsStored(t, other.ann, "y", plus(1))
	holdsStored(t, other.ann, "x", npy())

	s.start("a")
	s.start(holder.id)
	eventually(func() bool { return len(s.stat(other, "x").Nodes) == 2 })
	for _, k := range s.nodes {
		holdsStored(t, k.ann, "x", npy())
	}
}

func TestNothingComesBackWithAnOldNode(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b")
	a, b := s.nodes["a"], s.nodes["b"]
	removed, replaced := s.write(a, "removed", "1"), s.write(a, "replaced", "1")
	a.die()
	ok(t, b.ann.Remove(t.Context(), b.object("removed")))
	s.write(b, "replaced", "2")
	s.start("c")
	eventually(func() bool { return len(s.stat(b, "replaced").Nodes) == 2 })
	b.die() // so that the old node hears it at second hand
	a = s.start("a")
	for _, k := range []*keeper{a, s.nodes["c"]} {
		if holdsStored(t, k.ann, "replaced", []byte("2")); storedNames(t, k.ann) != "replaced" {
			t.Errorf("%s has %s", k.id, storedNames(t, k.ann))
		}
	}
	eventually(func() bool { return s.files(removed.ID)+s.files(replaced.ID) == 0 })
}

func TestBothSidesOfAPartitionKeepWhatTheyWrote(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b")
	ctx, a, b := t.Context(), s.nodes["a"], s.nodes["b"]
	s.write(a, "x", "old")
	s.write(a, "y", "old")
	b.place.Cut()
	earlier := s.write(a, "x", "from a")
	s.write(b, "x", "from b")
	s.write(a, "y", "from a")
	ok(t, b.ann.Remove(ctx, b.object("y")))
	b.place.Heal()
	displaced := "x~" + strings.ToLower(earlier.ID[:8])
	for _, k := range s.nodes {
		for name, want := range map[string]string{"x": "from b", displaced: "from a", "y": "from a"} {
			holdsStored(t, k.ann, name, []byte(want))
		}
	}
	// Writes that merely overlap leave no such thing behind.
	var writes sync.WaitGroup
	for i := range 6 {
		k := []*keeper{a, b}[i%2]
		writes.Go(func() {
			if _, err := k.ann.Put(ctx, k.object("x"), "", 0, strings.NewReader("new")); err != nil {
				t.Error(err)
			}
		})
	}
	writes.Wait()
	ok(t, a.ann.Remove(ctx, a.object("x")))
	if names := storedNames(t, b.ann); names != displaced+" y" {
		t.Errorf("the names are %s", names)
	}
}

func TestAWriterThatDiesLeavesTheOldObject(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b")
	a, b := s.nodes["a"], s.nodes["b"]
	s.write(a, "x", "old")
	var served atomic.Int64
	a.onFragments(func([]byte) {
		if served.Add(1) == 2 {
			if _, err := b.Store().Find("ann", "x"); err != nil { // which trades news
				t.Error(err)
			}
			a.place.Cut()
			panic(http.ErrAbortHandler)
		}
	})
	if put(t, a.ann, "x"); served.Load() != 2 || len(s.stat(a, "x").Nodes) != 1 {
		t.Errorf("%d fragments were served, and the object is %+v", served.Load(), s.stat(a, "x"))
	}
	holdsStored(t, b.ann, "x", []byte("old"))
	a.place.Heal()
	holdsStored(t, b.ann, "x", npy())
	eventually(func() bool { return len(s.stat(a, "x").Nodes) == 2 })
}

func TestDamageIsMadeGoodOrNamed(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b", "c")
	ctx, a := t.Context(), s.nodes["a"]
	o, holder, other := s.spread()
	var flips atomic.Int64
	for _, k := range []*keeper{a, holder} {
		k.onFragments(func(data []byte) {
			if len(data) > 1000 && flips.Add(1) <= 3 {
				data[1000]++
			}
		})
	}
	if holdsStored(t, other.ann, "x", npy()); flips.Load() <= 3 {
		t.Error("no transfer was damaged")
	}

	ok(t, os.Remove(a.path(o.ID)))
	if done := must(other.ann.Collect(ctx, wire.Collection{Owner: "ann", Verify: true}))(t); done.Repaired != 3 || done.Verified != 2 || done.Failures != nil {
		t.Errorf("gc did %+v", done)
	}
	ok(t, os.Truncate(holder.path(o.ID), store.FragmentSize))
	holdsStored(t, other.ann, "x", npy())
	for _, k := range []*keeper{a, holder} {
		ok(t, os.Truncate(k.path(o.ID), store.FragmentSize))
	}
	refused(t, errorOf(other.ann.Get(ctx, a.object("x"), io.Discard)), "", "store:x", "fragment 1", "node a", "cut short", "no recipe")

	other.place.Cut()
	refused(t, errorOf(other.ann.Get(ctx, a.object("x"), io.Discard)), "", "store:x", "node a has it, but is not in the rack now")
	if absent := s.stat(other, "x").Absent; !slices.Equal(absent, o.Nodes) {
		t.Errorf("the absent nodes are %v", absent)
	}
}

func TestAHolderThatSendsNothingIsGivenUp(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a time limit")
	}
	s := newShelves(t, node.Config{}, never, "a", "b", "c")
	_, holder, other := s.spread()
	s.nodes["a"].die()
	holder.onFragments(func([]byte) { <-t.Context().Done() })
	refused(t, errorOf(other.ann.Get(t.Context(), other.object("x"), io.Discard)), "", "store:x", "node "+holder.id+": it sent nothing for")
}

func TestTheStoreQuotaHoldsAcrossTheRack(t *testing.T) {
	s := newShelves(t, node.Config{Default: node.User{Store: 1 << 20}}, never, "a", "b", "c")
	ctx := t.Context()
	o, _, other := s.spread()
	for _, k := range s.nodes {
		if used := must(k.ann.Stored(ctx, "ann"))(t).Used; used != o.Size+4<<10 {
			t.Errorf("%s counts %d bytes", k.id, used)
		}
		refused(t, errorOf(k.ann.Put(ctx, k.object("y"), "", 0, bytes.NewReader(npy()))), wire.ErrBusy, "over quota")
	}
	ok(t, other.ann.Remove(ctx, other.object("x")))
	// No write ends before all have been let in.
	var begun, writes sync.WaitGroup
	begun.Add(len(s.nodes))
	for _, k := range s.nodes {
		writes.Go(func() {
			_, _ = k.Store().Put("ann", k.id, "", 0, io.MultiReader(bytes.NewReader(npy()), meeting{&begun})) // all may be refused
		})
	}
	if writes.Wait(); len(storedNames(t, other.ann)) > 1 {
		t.Errorf("the names are %s", storedNames(t, other.ann))
	}
}

// A meeting has no bytes, and says so once all of a group have asked.
type meeting struct{ *sync.WaitGroup }

func (m meeting) Read([]byte) (int, error) {
	m.Done()
	m.Wait()
	return 0, io.EOF
}

func TestAStoreJoinsARackAndIsServedAloneAgain(t *testing.T) {
	s := newShelves(t, node.Config{Store: node.StoreConfig{ColdAfter: never}}, never, "b")
	s.nodes["a"] = &keeper{member: member{Node: &nodetest.Node{Dir: makeSample(t)}}}
	a, b := s.start("a"), s.nodes["b"]
	if jobs := must(b.ann.Status(t.Context(), wire.StatusRequest{Wait: true}))(t).Jobs; len(jobs) != 2 || jobs[1].State != wire.Done || jobs[1].Resumed == 0 {
		t.Errorf("the jobs are %+v", jobs)
	}
	objects := map[string][]byte{"cold": npy(), "hot": npy(), "made": plus(1), "half": plus(2)}
	for name := range objects {
		eventually(func() bool { return len(s.stat(b, name).Nodes) == 2 })
	}
	a.die()
	for name, want := range objects {
		holdsStored(t, b.ann, name, want)
	}

	alone := nodetest.StartIn(t, a.Dir, s.config)
	ann := alone.As("ann")
	ok(t, ann.Remove(t.Context(), ann.Object(wire.Store, "made")))
	waitFor(t, ann, must(ann.Submit(t.Context(), storeJob(t, ann, plusOne, a.object("hot"), a.object("cold"))))(t).ID)
	alone.Stop()
	s.start("a")
	if holdsStored(t, b.ann, "cold", plus(1)); storedNames(t, b.ann) != "cold half hot" {
		t.Errorf("the names are %s", storedNames(t, b.ann))
	}
}
