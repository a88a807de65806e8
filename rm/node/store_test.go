package node_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"flag"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/store"
)

var newSample = flag.String("new-sample", "", "write a sample store of today's format to this zip file")

// The stored array takes three fragments.
const storedWidth, storedRows = 1000, 600

// npy returns a file that holds ramp(storedWidth, storedRows).
func npy() []byte {
	const header = "\x93NUMPY\x01\x00\x46\x00{'descr': '|u1', 'fortran_order': False, 'shape': (600, 1000), }     \n"
	return append([]byte(header), ramp(storedWidth, storedRows).View(0).Data...)
}

// plus returns the samples of that file, with a number added.
func plus(n byte) []byte {
	data := ramp(storedWidth, storedRows).View(0).Data
	for i := range data {
		data[i] += n
	}
	return data
}

func put(t testing.TB, c *client.Client, name string) wire.Object {
	t.Helper()
	o := c.Object(wire.Store, name)
	must(c.Put(t.Context(), o, ".npy", 0, bytes.NewReader(npy())))(t)
	return o
}

func holdsStored(t *testing.T, c *client.Client, name string, want []byte) {
	t.Helper()
	var got bytes.Buffer
	if must(c.Get(t.Context(), c.Object(wire.Store, name), &got))(t); !bytes.Equal(got.Bytes(), want) {
		t.Fatalf("%s has %d bytes that differ from the %d wanted", name, got.Len(), len(want))
	}
}

func storedNames(t *testing.T, c *client.Client) string {
	var names []string
	for _, o := range must(c.Stored(t.Context(), c.User()))(t).Objects {
		names = append(names, o.Name)
	}
	return strings.Join(names, " ")
}

// storeJob returns a job from one stored object to another, in small pieces.
func storeJob(t testing.TB, c *client.Client, text string, from, to wire.Object) client.Job {
	job, _ := scripted(t, text, must(c.Ref(t.Context(), from))(t))
	job.Outputs[script.SoleOutput], job.Settings.Memory = client.Ref{Object: to}, 512<<10
	return job
}

func waitFor(t *testing.T, c *client.Client, id string) wire.JobStatus {
	return must(c.Status(t.Context(), wire.StatusRequest{IDs: []string{id}, Wait: true}))(t).Jobs[0]
}

// A stalling writer takes some rows, and then waits for the end of its job.
type stalling struct {
	graph.Writer
	stalled chan struct{}
}

func (w stalling) Write(ctx context.Context, piece []stream.View) error {
	if piece[0].Box[1].Lo < storedRows/2 {
		return w.Writer.Write(ctx, piece)
	}
	w.stalled <- struct{}{}
	<-ctx.Done()
	return ctx.Err()
}

// startStalling starts a node on which the jobs named "stall" stop half way, and say so.
func startStalling(t *testing.T, dir string, config node.Config) (*nodetest.Node, chan struct{}) {
	n, stalled := nodetest.StartIn(t, dir, config), make(chan struct{}, 1)
	n.Compute = func(ctx context.Context, j *node.Job) (*monitor.Report, error) {
		if j.Request.Name == "stall" {
			j.Work.Outputs[script.SoleOutput] = stalling{j.Work.Outputs[script.SoleOutput], stalled}
		}
		return n.ComputeHere(ctx, j)
	}
	return n, stalled
}

func init() {
	for name, setUp := range map[string]func(s scene, o wire.Object) guarded{
		"store.put store": func(s scene, o wire.Object) guarded {
			return s.anns(o, wire.Write, func() error { return errorOf(s.bob.Put(s.ctx, o, "", 0, strings.NewReader("new"))) })
		},
		"store.get store": func(s scene, o wire.Object) guarded {
			return s.anns(o, wire.Read, func() error { return errorOf(s.bob.Get(s.ctx, o, io.Discard)) })
		},
		"store.list store": func(s scene, o wire.Object) guarded { return s.anns(o, wire.Read, ask(s, wire.ListStored, o)) },
		"store.list all": func(s scene, _ wire.Object) guarded {
			all := s.ann.Object(wire.Store, wire.Any)
			return s.anns(all, wire.Read, ask(s, wire.ListStored, all))
		},
		"store.describe store": func(s scene, o wire.Object) guarded {
			return s.anns(o, wire.Read, ask(s, wire.DescribeStored, wire.Binding{Object: o}))
		},
		"store.collect all": func(s scene, o wire.Object) guarded {
			return s.anns(s.ann.Object(wire.Store, wire.Any), wire.Write, ask(s, wire.Collect, wire.Collection{Owner: o.Owner}))
		},
		"remove store": func(s scene, o wire.Object) guarded { return s.anns(o, wire.Write, ask(s, wire.Remove, o)) },
		"run stored input": func(s scene, o wire.Object) guarded {
			job, _ := scripted(s, plusOne, must(s.ann.Ref(s.ctx, o))(s))
			return s.running(s.ann, o, wire.Read, func(j *client.Job) { *j = job })
		},
		"run stored output": func(s scene, o wire.Object) guarded {
			return s.running(s.ann, o, wire.Write, func(j *client.Job) { j.Outputs["out"] = client.Ref{Object: o} })
		},
		"submit input": func(s scene, o wire.Object) guarded { return s.submitting(s.ann, o, wire.Read) },
		"submit output": func(s scene, _ wire.Object) guarded {
			return s.submitting(s.ann, s.ann.Object(wire.Store, "y"), wire.Write)
		},
		"submit device":      func(s scene, _ wire.Object) guarded { return s.submitting(s.root, cpu, wire.Execute) },
		"submit environment": func(s scene, _ wire.Object) guarded { return s.submitting(s.self, s.bob.Environment(), wire.Execute) },
	} {
		guards[name] = func(s scene) guarded { return setUp(s, put(s, s.ann, "x")) }
	}
}

func errorOf[T any](_ T, err error) error { return err }

// submitting returns a submission by Bob on Ann's objects that needs some rights, and has all else.
func (s scene) submitting(owner *client.Client, o wire.Object, rights wire.Rights) guarded {
	from, to := s.ann.Object(wire.Store, "x"), s.ann.Object(wire.Store, "y")
	job, g := storeJob(s, s.ann, plusOne, from, to), s.running(owner, o, rights, func(*client.Job) {})
	for other, rights := range map[wire.Object]wire.Rights{from: wire.Read, to: wire.Write} {
		if other != o {
			g.others = append(g.others, s.grant(s.ann, other, rights))
		}
	}
	g.call = func() error {
		status, err := s.bob.Submit(s.ctx, job)
		if err == nil && waitFor(s.T, s.self, status.ID).State != wire.Done {
			return errors.New("the job did not finish")
		}
		return err
	}
	return g
}

// stateFolder returns a folder with a known key, under which the sample's tags were made.
func stateFolder(t *testing.T) string {
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "tag.key"), make([]byte, 32), 0o600))
	return dir
}

// makeSample leaves a store with a cold and a hot file, an output with a recipe,
// a job that has ended, and one that is half done and whose input has no name.
func makeSample(t *testing.T) string {
	ctx, dir := t.Context(), stateFolder(t)
	n, stalled := startStalling(t, dir, node.Config{})
	c := n.As("ann")
	cold := put(t, c, "cold")
	must(c.Collect(ctx, wire.Collection{Owner: "ann", ColdAfter: new(time.Duration(0))}))(t)
	put(t, c, "hot")
	waitFor(t, c, must(c.Submit(ctx, storeJob(t, c, plusOne, cold, c.Object(wire.Store, "made"))))(t).ID)
	gone := put(t, c, "gone")
	job := storeJob(t, c, strings.Replace(plusOne, "1", "2", 1), gone, c.Object(wire.Store, "half"))
	job.Name = "stall"
	must(c.Submit(ctx, job))(t)
	<-stalled
	ok(t, c.Remove(ctx, gone))
	if names := storedNames(t, c); names != "cold hot made" {
		t.Errorf("the names are %s", names)
	}
	n.Stop()
	return dir
}

func checkSample(t *testing.T, dir string) {
	c := nodetest.StartIn(t, dir, node.Config{Store: node.StoreConfig{ColdAfter: node.Time{Duration: 200 * 365 * 24 * time.Hour}}}).As("ann")
	jobs := must(c.Status(t.Context(), wire.StatusRequest{Wait: true}))(t).Jobs
	if len(jobs) != 2 || jobs[0].State != wire.Done || jobs[1].State != wire.Done || jobs[1].Resumed < storedRows/2-1 || jobs[1].Done != storedRows {
		t.Errorf("the jobs are %+v", jobs)
	}
	if names := storedNames(t, c); names != "cold half hot made" {
		t.Errorf("the names are %s", names)
	}
	made := must(c.Stat(t.Context(), c.Object(wire.Store, "made")))(t)
	holdsStored(t, c, "made", plus(1))
	ok(t, os.Truncate(filepath.Join(dir, "store/objects", made.ID), 300_000))
	for name, want := range map[string][]byte{"cold": npy(), "hot": npy(), "made": plus(1), "half": plus(2)} {
		holdsStored(t, c, name, want)
	}
	if files := must(os.ReadDir(filepath.Join(dir, "store/objects")))(t); len(files) != 3 {
		t.Errorf("the hot files are %v", files)
	}
}

func TestTheStoreAndItsJobsOutliveTheNode(t *testing.T) {
	dir := makeSample(t)
	if *newSample != "" {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		ok(t, errors.Join(os.Remove(filepath.Join(dir, "tag.key")), w.AddFS(os.DirFS(dir)), w.Close(), os.WriteFile(*newSample, archive.Bytes(), 0o644)))
		return
	}
	checkSample(t, dir)
}

// The samples are never made again: each is what an earlier release left.
func TestEveryEarlierFormatIsRead(t *testing.T) {
	samples := must(filepath.Glob("testdata/store-v*.zip"))(t)
	if len(samples) != store.Version {
		t.Errorf("the samples are %v; add one for version %d with -new-sample", samples, store.Version)
	}
	for _, path := range samples {
		sample, dir := must(zip.OpenReader(path))(t), stateFolder(t)
		ok(t, errors.Join(os.CopyFS(dir, sample), sample.Close()))
		checkSample(t, dir)
	}
}

func TestASubmittedJobThatIsStoppedLeavesNothing(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	config := node.Config{Default: node.User{Jobs: 1}}
	n, stalled := startStalling(t, dir, config)
	ann, bob := n.As("ann"), n.As("bob")
	x := put(t, ann, "x")
	granted := must(ann.Grant(ctx, wire.Grant{Object: x, Rights: wire.Read}))(t)
	bob.Hold(granted)
	job := storeJob(t, bob, plusOne, x, bob.Object(wire.Store, "y"))
	job.Name = "stall"

	id := must(bob.Submit(ctx, job))(t).ID
	<-stalled
	refused(t, errorOf(bob.Submit(ctx, job)), wire.ErrBusy, "the most allowed")
	must(bob.Cancel(ctx, id))(t)
	id = must(bob.Submit(ctx, job))(t).ID
	<-stalled
	ok(t, ann.Revoke(ctx, granted))
	if s := waitFor(t, bob, id); !strings.Contains(s.Reason, "revoked") {
		t.Errorf("the job ended as %+v", s)
	}
	n.Stop()

	bob = nodetest.StartIn(t, dir, config).As("bob")
	var states []wire.State
	for _, j := range must(bob.Status(ctx, wire.StatusRequest{Wait: true}))(t).Jobs {
		states = append(states, j.State)
	}
	if list := must(bob.Stored(ctx, "bob"))(t); list.Used > 0 || !slices.Equal(states, []wire.State{wire.Cancelled, wire.Failed, wire.Failed}) {
		t.Errorf("the jobs are %v, and the store has %+v", states, list)
	}
}

func TestAStoredOutputWaitsForTheClientsWord(t *testing.T) {
	c := nodetest.Start(t, node.Config{}).As("ann")
	job, _ := scripted(t, plusOne, ramp(4))
	changed := errors.New("the input changed")
	job.Outputs[script.SoleOutput], job.Check = client.Ref{Object: put(t, c, "y")}, func() error { return changed }
	if err := c.Run(t.Context(), job); !errors.Is(err, changed) {
		t.Errorf("got %v", err)
	}
	holdsStored(t, c, "y", npy())
	refused(t, errorOf(c.Submit(t.Context(), job)), wire.ErrUsage, `"x" must be in the store`)
}

func TestARepairNeedsNoPlaceInTheQueue(t *testing.T) {
	n := nodetest.Start(t, node.Config{Threads: 1, Queue: 2})
	ctx, c := t.Context(), n.As("ann")
	const spawning = "def step(x):\n  return cast(x + 1, 'u8')\ndef main(x):\n  return spawn(step, x, like = x)"
	from := put(t, c, "0")
	for _, name := range []string{"1", "2"} {
		to := c.Object(wire.Store, name)
		job := storeJob(t, c, spawning, from, to)
		job.Settings.Memory = 0
		if s := waitFor(t, c, must(c.Submit(ctx, job))(t).ID); s.State != wire.Done {
			t.Fatalf("the job ended as %+v", s)
		}
		ok(t, os.Remove(filepath.Join(n.Dir, "store/objects", must(c.Stat(ctx, to))(t).ID)))
		from = to
	}
	waiting := []heldJob{hold(t, c), hold(t, c)}
	holdsStored(t, c, "2", plus(2))
	for _, j := range waiting {
		close(j.open)
		ok(t, j.wait())
	}
}

func TestTheStoreKeepsToItsQuotas(t *testing.T) {
	n := nodetest.Start(t, node.Config{Default: node.User{Store: 1 << 20, Objects: 8 << 20}})
	ctx, c := t.Context(), n.As("ann")
	x, y := put(t, c, "x"), c.Object(wire.Store, "y")
	refused(t, errorOf(c.Put(ctx, y, "", 0, bytes.NewReader(npy()))), wire.ErrBusy, "store:y", "over quota", "1.0 MiB")
	refused(t, errorOf(c.Submit(ctx, storeJob(t, c, plusOne, x, y))), wire.ErrBusy, "store:y", "over quota")
	put(t, n.As("bob"), "x")

	var small bytes.Buffer // as a file, but not in memory
	ok(t, png.Encode(&small, image.NewGray(image.Rect(0, 0, 1000, 1000))))
	must(c.Put(ctx, y, ".png", 0, &small))(t)
	refused(t, errorOf(c.Ref(ctx, y)), wire.ErrBusy, "store:y", "decoding this picture")
}

func TestObjectsGoColdByThemselves(t *testing.T) {
	dir, cold := t.TempDir(), t.TempDir()
	n := nodetest.StartIn(t, dir, node.Config{})
	x := put(t, n.As("ann"), "x")
	n.Stop()
	c := nodetest.StartIn(t, dir, node.Config{Store: node.StoreConfig{ColdDir: cold, ColdAfter: node.Time{Duration: time.Millisecond}}}).As("ann")
	eventually(func() bool { return must(c.Stat(t.Context(), x))(t).Cold })
	if files := must(filepath.Glob(cold + "/*/*"))(t); len(files) != 1 {
		t.Errorf("the cold folder has %v", files)
	}
	holdsStored(t, c, "x", npy())
}
