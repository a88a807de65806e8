package node_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/store"
)

// A halting writer takes some of the rows, and then waits for its keeper's word.
type halting struct {
	graph.Writer
	keeper *keeper
	job    string
	passed bool
}

func (w *halting) Write(ctx context.Context, piece []stream.View) error {
	if !w.passed && piece[0].Box[1].Lo >= w.keeper.haltAt {
		w.keeper.halted <- w.job
		select {
		case err := <-w.keeper.proceed:
			if w.passed = true; err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return w.Writer.Write(ctx, piece)
}

// submit gives a node a job from x to an output, and returns once that has halted.
func (s *shelves) submit(k *keeper, output string) string {
	s.Helper()
	job := storeJob(s, k.ann, plusOne, k.object("x"), k.object(output))
	job.Name = "halt"
	must(k.ann.Submit(s.Context(), job))(s)
	return <-k.halted
}

func (s *shelves) status(k *keeper, id string) wire.JobStatus {
	s.Helper()
	return must(k.ann.Status(s.Context(), wire.StatusRequest{IDs: []string{id}}))(s).Jobs[0]
}

// alternate returns that of a job on a node, once it has some of the output.
func (s *shelves) alternate(primary *keeper, id string) (k *keeper) {
	eventually(func() bool {
		job, _ := primary.Store().Job(id)
		k = s.nodes[job.Alternate]
		_, live := primary.place.Tree().Find(job.Alternate)
		return live && len(k.Store().Saved(job)) > 0
	})
	return k
}

// done checks that a job ends well on a node, having gone on from what another had saved.
func (s *shelves) done(asked *keeper, id, on, output string) {
	s.Helper()
	if status := waitFor(s.T, asked.ann, id); status.State != wire.Done || status.Node != on || status.Resumed == 0 || status.Done != storedRows {
		s.Errorf("the job ended as %+v", status)
	}
	holdsStored(s.T, asked.ann, output, plus(1))
}

func (k *keeper) idle() bool { return k.Condition().Jobs == 0 }

func TestTheAlternateTakesOverAndNamesAnother(t *testing.T) {
	s := newShelves(t, node.Config{}, soon, "a", "b", "c")
	a := s.nodes["a"]
	x, _, _ := s.spread()
	id := s.submit(a, "y")
	second := s.alternate(a, id)
	for _, k := range s.nodes {
		if got := s.status(k, id); got.State != wire.Running || got.Node != "a" || got.Alternate != second.id {
			t.Errorf("%s says %+v", k.id, got)
		}
	}
	ok(t, a.ann.Remove(t.Context(), a.object("x"))) // the job holds it
	a.die()
	<-second.halted
	third := s.alternate(second, id)
	eventually(func() bool { return s.files(x.ID) == 3 && len(third.Store().Held()) == 1 })
	second.die()
	close(third.proceed)
	s.done(third, id, third.id, "y")

	a = s.start("a")
	s.done(a, id, third.id, "y")
	if eventually(a.idle); len(a.halted) > 0 || storedNames(t, a.ann) != "y" {
		t.Errorf("the old primary ran the job again, or has %s", storedNames(t, a.ann))
	}
	eventually(func() bool { return s.files(x.ID) == 1 }) // on the node that is still dead
}

func TestAnOldPrimaryDoesNoHarm(t *testing.T) {
	for name, meanwhile := range map[string]func(s *shelves, a *keeper, id string){
		"running": func(*shelves, *keeper, string) {},
		"finished": func(s *shelves, a *keeper, id string) {
			close(a.proceed)
			waitFor(s.T, a.ann, id)
		},
		"failed": func(s *shelves, a *keeper, id string) {
			a.proceed <- errors.New("a fault")
			waitFor(s.T, a.ann, id)
		},
	} {
		for _, returns := range []string{"early", "late"} {
			t.Run(name+" "+returns, func(t *testing.T) {
				s := newShelves(t, node.Config{}, never, "a", "b")
				a, b := s.nodes["a"], s.nodes["b"]
				put(t, a.ann, "x")
				s.write(a, "y", "old")
				id := s.submit(a, "y")
				s.alternate(a, id)
				a.place.Cut()
				<-b.halted
				meanwhile(s, a, id)
				want := plus(1)
				if returns == "late" {
					close(b.proceed)
					s.done(b, id, "b", "y")
					s.write(b, "y", "newer")
					want = []byte("newer")
				}
				a.place.Heal()
				if eventually(func() bool { return a.idle() || b.idle() }); returns == "early" {
					storedNames(t, b.ann) // so that they have traded news
					close(b.proceed)
				}
				if name == "running" {
					close(a.proceed)
				}
				eventually(a.idle)
				for _, k := range s.nodes {
					if status := waitFor(t, k.ann, id); status.State != wire.Done || storedNames(t, k.ann) != "x y" {
						t.Errorf("%s has %s, and says %+v", k.id, storedNames(t, k.ann), status)
					}
					holdsStored(t, k.ann, "y", want)
				}
				eventually(func() bool {
					one, other := must(a.ann.Stored(t.Context(), "ann"))(t), must(b.ann.Stored(t.Context(), "ann"))(t)
					return one.Used == other.Used && s.files(one.Objects[1].ID) == 2
				})
			})
		}
	}
}

func TestAJobIsCancelledFromAnyNode(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b", "c")
	ctx, a, c := t.Context(), s.nodes["a"], s.nodes["c"]
	s.spread()
	id := s.submit(a, "y")
	bob := c.As("bob")
	refused(t, errorOf(bob.Cancel(ctx, id)), wire.ErrDenied)
	refused(t, errorOf(bob.Status(ctx, wire.StatusRequest{IDs: []string{id}})), wire.ErrDenied)
	if jobs := must(bob.Status(ctx, wire.StatusRequest{}))(t).Jobs; len(jobs) > 0 {
		t.Errorf("bob sees %+v", jobs)
	}
	bob.Hold(must(a.ann.Grant(ctx, wire.Grant{Object: wire.Object{Kind: wire.Job, Owner: "ann", Name: id}, Rights: wire.Write}))(t))
	if status := must(bob.Cancel(ctx, id))(t); status.State != wire.Cancelled || !strings.Contains(status.Reason, "by bob") || !a.idle() {
		t.Errorf("the job is %+v", status)
	}

	// Neither its primary nor its alternate hears of this at first.
	id = s.submit(a, "y")
	asked := s.nodes[map[string]string{"b": "c", "c": "b"}[s.alternate(a, id).id]]
	asked.place.Cut()
	must(asked.ann.Cancel(ctx, id))(t)
	asked.place.Heal()
	eventually(a.idle)
	for _, k := range s.nodes {
		jobs := must(k.ann.Status(ctx, wire.StatusRequest{Wait: true}))(t).Jobs
		if len(jobs) != 2 || jobs[0].State != wire.Cancelled || jobs[1].State != wire.Cancelled || jobs[1].ID != id {
			t.Errorf("%s has the jobs %+v", k.id, jobs)
		}
		eventually(func() bool { return must(k.ann.Stored(ctx, "ann"))(t).Used == int64(len(npy())+4<<10) })
	}
}

func TestADrainedNodeHandsOnItsJobsAndCopies(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a")
	ctx, a := t.Context(), s.nodes["a"]
	drain := func(k *keeper) error {
		k.place.Change(func(m *fed.Member) { m.Draining = true })
		return errorOf(client.Call(ctx, k.Dial(), wire.Drain, wire.DrainRequest{}))
	}
	put(t, a.ann, "x")
	refused(t, drain(a), "", "ann's store:x", "no other node")
	a.place.Change(func(m *fed.Member) { m.Draining = false })
	must(client.Call(ctx, a.Dial(), wire.Drain, wire.DrainRequest{Undo: true}))(t)

	s.start("b")
	s.start("c")
	id := s.submit(a, "y")
	second := s.alternate(a, id)
	ok(t, drain(a))
	if nodes := s.stat(a, "x").Nodes; !slices.Equal(nodes, []string{"a", "b", "c"}) || !a.idle() {
		t.Errorf("the object is on %v", nodes)
	}
	<-second.halted
	third := s.alternate(second, id)
	ok(t, drain(third))
	if status := s.status(a, id); status.Node != second.id || status.Alternate != "" || status.Resumed < storedRows/2-1 {
		t.Errorf("the job is %+v", status)
	}
	a.die()
	third.die()
	close(second.proceed)
	s.done(second, id, second.id, "y")
}

func TestAnOverloadedNodeHandsAJobOn(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b")
	a, b := s.nodes["a"], s.nodes["b"]
	put(t, a.ann, "x")
	outputs := map[string]string{s.submit(a, "y"): "y", s.submit(a, "z"): "z"}
	a.place.Change(func(m *fed.Member) { m.Condition = a.Condition() })
	moved := <-b.halted
	for _, k := range s.nodes {
		k.place.Change(func(m *fed.Member) { m.Condition = k.Condition() })
	}
	if s.alternate(b, moved) != a {
		t.Error("the old primary is not the alternate")
	}
	close(b.proceed)
	s.done(a, moved, "b", outputs[moved])
}

func TestAJobWhoseInputIsOutOfReachSaysSo(t *testing.T) {
	s := newShelves(t, node.Config{}, never, "a", "b", "c")
	ctx, a := t.Context(), s.nodes["a"]
	x, holder, other := s.spread()
	cut := make(chan struct{})
	for _, k := range []*keeper{a, holder} {
		k.onFragments(func(data []byte) {
			if int64(len(data)) == x.Size%store.FragmentSize+12 { // the last, with its header
				<-cut
			}
		})
	}
	id := must(other.ann.Submit(ctx, storeJob(t, other.ann, plusOne, a.object("x"), a.object("y"))))(t).ID
	heir := s.status(other, id).Alternate
	other.place.Cut()
	close(cut)
	_, err := other.ann.Status(ctx, wire.StatusRequest{IDs: []string{id}, Wait: true})
	refused(t, err, "", "job "+id+" cannot go on", `input "x"`, "not in the rack now (a, ")
	if status := s.status(other, id); status.State != wire.Waiting || !strings.Contains(status.Reason, "unless you cancel it") {
		t.Errorf("the job is %+v", status)
	}
	other.place.Heal()
	if status := waitFor(t, other.ann, id); status.State != wire.Done || status.Node != heir {
		t.Errorf("the job ended as %+v", status)
	}
	holdsStored(t, other.ann, "y", plus(1))
}

func TestAnyNodeThatMayRunAJobIsTheLastResort(t *testing.T) {
	s := newShelves(t, node.Config{}, soon, "a", "b")
	a, b := s.nodes["a"], s.nodes["b"]
	put(t, a.ann, "x")
	id := s.submit(a, "y")
	s.config.Default.Devices = []string{"gpu"}
	unfit := s.start("unfit")
	s.config.Default.Devices = nil
	b.die()
	eventually(func() bool { return len(s.stat(a, "x").Nodes) == 3 })
	c := s.start("c")
	if s.alternate(a, id) != c {
		t.Error("a node on which the user may not run the job is its alternate")
	}
	d := s.start("d")
	d.haltAt = 0
	storedNames(t, d.ann)
	eventually(func() bool { return s.status(a, id).Done > 0 })
	d.place.Cut() // so that it is not named
	c.die()
	a.place.Cut()
	d.place.Heal()
	<-d.halted
	// The first primary was alive all along, and is far ahead.
	a.place.Heal()
	eventually(d.idle)
	close(a.proceed)
	if status := waitFor(t, unfit.ann, id); status.State != wire.Done || status.Node != "a" {
		t.Errorf("the job ended as %+v", status)
	}
	holdsStored(t, unfit.ann, "y", plus(1))
}

var newRackSample = flag.String("new-rack-sample", "", "write the stores of a sample rack to this zip file")

// In the sample, a has died with a job half done, and has not heard that an object was removed.
func TestTheStoresOfAnEarlierRackAreRead(t *testing.T) {
	if *newRackSample != "" {
		s, all := newShelves(t, node.Config{}, never, "a", "b"), t.TempDir()
		a, b := s.nodes["a"], s.nodes["b"]
		put(t, a.ann, "x")
		s.write(a, "removed", "text")
		s.alternate(a, s.submit(a, "y"))
		a.die()
		<-b.halted
		ok(t, b.ann.Remove(t.Context(), b.object("removed")))
		b.die()
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for id, k := range s.nodes {
			ok(t, os.CopyFS(filepath.Join(all, id, "store"), os.DirFS(filepath.Join(k.Dir, "store"))))
		}
		ok(t, errors.Join(w.AddFS(os.DirFS(all)), w.Close(), os.WriteFile(*newRackSample, archive.Bytes(), 0o644)))
		return
	}
	s, sample := newShelves(t, node.Config{}, never), must(zip.OpenReader("testdata/rack-v1.zip"))(t)
	defer sample.Close()
	for _, id := range []string{"b", "a"} {
		dir := stateFolder(t)
		ok(t, os.CopyFS(dir, must(fs.Sub(sample, id))(t)))
		s.nodes[id] = &keeper{member: member{Node: &nodetest.Node{Dir: dir}}}
		close(s.start(id).proceed)
	}
	a := s.nodes["a"]
	s.done(a, must(a.ann.Status(t.Context(), wire.StatusRequest{}))(t).Jobs[0].ID, "b", "y")
	if names := storedNames(t, a.ann); names != "x y" {
		t.Errorf("the names are %s", names)
	}
}
