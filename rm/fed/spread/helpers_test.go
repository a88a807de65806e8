package spread_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed/fedtest"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// A member is a node of a rack inside the test.
type member struct {
	*nodetest.Node
	place *fedtest.Node
}

type rack struct {
	t       testing.TB
	tree    *fedtest.Rack
	members map[string]member
	client  *client.Client // of node a
}

// eager has every job spread, in short pieces.
func eager() node.Config {
	return node.Config{Threads: 1, Spread: node.SpreadConfig{When: node.When{Always: true}, Piece: node.Time{Duration: 2 * time.Millisecond}}}
}

// newRack starts node a at level 0, and others that are given as id/parent.
func newRack(t testing.TB, config node.Config, others ...string) *rack {
	r := &rack{t: t, tree: fedtest.New(t), members: map[string]member{}}
	r.client = r.add("a", config).Dial()
	for _, other := range others {
		r.add(other, node.Config{Threads: 1})
	}
	return r
}

func (r *rack) add(name string, config node.Config) member {
	id, parent, _ := strings.Cut(name, "/")
	place := r.tree.Add(id, parent)
	r.members[id] = member{nodetest.StartMember(r.t, r.t.TempDir(), config, place), place}
	return r.members[id]
}

// intercept has a node's answers to one path go through a function.
func (m member) intercept(path string, serve func(next http.Handler, w http.ResponseWriter, r *http.Request)) {
	m.place.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/spread/"+path {
				serve(next, w, r)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	})
}

// A job is a script with its inputs. Those in piped come as feeds of unknown length.
type job struct {
	name, text string
	options    map[string]string
	inputs     []graph.Reader
	piped      bool
	outputs    []string
	selection  graph.Selection
	settings   wire.Settings
	tasks      task.Registry // if not those that are built in
}

// A pipe gives a reader as a feed.
type pipe struct {
	reader graph.Reader
	// before, if set, is called with each position that is asked for.
	before func(position int)
}

func (p pipe) Layout() stream.Layout {
	l := p.reader.Layout()
	l.Members = slices.Clone(l.Members)
	for i, m := range l.Members {
		l.Members[i].Type = m.Type.WithElem(m.Type.Elem)
		l.Members[i].Type.Dims[len(m.Type.Dims)-1].Size = stream.Open
	}
	return l
}

func (p pipe) Next(ctx context.Context, dst []stream.View) (n int, err error) {
	for i := 0; i < len(dst) && err == nil; i++ {
		box := slices.Clone(dst[i].Box)
		outer := &box[len(box)-1]
		if i == 0 && p.before != nil {
			p.before(outer.Lo)
		}
		*outer = outer.Intersect(stream.Span{Hi: p.reader.Layout().Members[0].Type.Outer().Size})
		if n = outer.Len(); n > 0 {
			err = p.reader.Read(ctx, i, dst[i].Sub(box))
		}
	}
	return n, err
}

// A record is a writer that keeps what a file would, and checks that it comes in order.
type record struct {
	layout  stream.Layout
	members [][]byte
	last    []int
	// wrote, if set, is called after each piece.
	wrote func(position int)
}

func (r *record) Begin(l stream.Layout) error {
	if r.members != nil {
		return fmt.Errorf("%v was begun twice", l)
	}
	r.layout, r.members = l, make([][]byte, len(l.Members))
	return nil
}

func (r *record) Write(_ context.Context, piece []stream.View) error {
	var first []int
	for _, s := range slices.Backward(piece[0].Box) {
		first = append(first, s.Lo)
	}
	if slices.Compare(first, r.last) <= 0 {
		return fmt.Errorf("%v came after %v", piece[0].Box, r.last)
	}
	r.last = first
	for i, v := range piece {
		for run := range wire.Runs(v) {
			r.members[i] = append(r.members[i], run...)
		}
	}
	if r.wrote != nil {
		r.wrote(first[0])
	}
	return nil
}

func (j job) sources() (sources []graph.Source) {
	for i, reader := range j.inputs {
		if sources = append(sources, reader); j.piped && (i == 0 || len(reader.Layout().Members[0].Type.Dims) > 2) {
			sources[i] = pipe{reader: reader}
		}
	}
	return sources
}

func (j job) graph(t testing.TB) (*graph.Graph, error) {
	t.Helper()
	if j.tasks == nil {
		j.tasks = kernels.Registry()
	}
	var s *script.Job
	if j.text == "" {
		s = must(jobs.Load(t.Context(), j.name, j.tasks))(t)
	} else {
		s = must(script.Load(t.Context(), j.name+".star", strings.NewReader(j.text), j.tasks))(t)
	}
	var layouts []stream.Layout
	for _, source := range j.sources() {
		layouts = append(layouts, source.Layout())
	}
	return s.Graph(t.Context(), layouts, j.options)
}

func (j job) build(t testing.TB) client.Job {
	t.Helper()
	sources := j.sources()
	c := client.Job{Graph: must(j.graph(t))(t), Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{}, Select: j.selection, Settings: j.settings}
	for i, slot := range c.Graph.Inputs {
		c.Inputs[slot.Name] = sources[i]
	}
	for _, slot := range c.Graph.Outputs {
		if j.outputs == nil || slices.Contains(j.outputs, slot.Name) {
			c.Outputs[slot.Name] = &record{}
		}
	}
	return c
}

// local runs the job with no node.
func (j job) local(t testing.TB) (map[string]graph.Writer, error) {
	c := j.build(t)
	_, err := rm.Open(rm.Config{On: []string{"cpu"}, Threads: 1}).Run(t.Context(), rm.Job{Graph: c.Graph, Inputs: c.Inputs, Outputs: c.Outputs, Select: c.Select})
	return c.Outputs, err
}

// try runs a job through a client, once edit has had it.
func try(t testing.TB, c *client.Client, j job, edit ...func(*client.Job)) (map[string]graph.Writer, *monitor.Report, error) {
	var total monitor.Total
	work := j.build(t)
	work.Report = func(text json.RawMessage) { total.Add(text) }
	for _, e := range edit {
		e(&work)
	}
	err := c.Run(t.Context(), work)
	return work.Outputs, total.Report, err
}

// same runs a job through a client, and checks its outputs against a local run's.
func same(t testing.TB, c *client.Client, j job, edit ...func(*client.Job)) *monitor.RackReport {
	t.Helper()
	want := must(j.local(t))(t)
	got, report, err := try(t, c, j, edit...)
	if err != nil {
		t.Fatal(err)
	}
	for slot, w := range want {
		a, b := got[slot].(*record), w.(*record)
		if fmt.Sprint(a.layout) != fmt.Sprint(b.layout) || !slices.EqualFunc(a.members, b.members, bytes.Equal) {
			t.Errorf("output %q differs from a local run's: %v with %d bytes, not %v with %d\n%s", slot, a.layout, len(a.members[0]), b.layout, len(b.members[0]), show(report.Rack))
		}
	}
	return report.Rack
}

func show(r *monitor.RackReport) string {
	text, _ := json.MarshalIndent(r, "", " ")
	return string(text)
}

// others counts the units that nodes other than the job's home supplied.
func others(r *monitor.RackReport) (units int) {
	for _, n := range r.Nodes[1:] {
		units += n.Units
	}
	return units
}

func expect(t testing.TB, r *monitor.RackReport, so bool, what string) {
	t.Helper()
	if !so {
		t.Errorf("expected that %s:\n%s", what, show(r))
	}
}

// made returns an output of a local run as an input.
func made(t testing.TB, j job, slot string) graph.Reader {
	c, m := j.build(t), &media.Memory{}
	must(rm.Open(rm.Config{On: []string{"cpu"}}).Run(t.Context(), rm.Job{Graph: c.Graph, Inputs: c.Inputs, Outputs: map[string]graph.Writer{slot: m}}))(t)
	return m
}

func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
}
