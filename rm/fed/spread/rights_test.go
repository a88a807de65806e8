//go:build !race

package spread_test

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/node"
)

func TestAPackGoesOnlyToNodesThatAllowIt(t *testing.T) {
	slow(t)
	home, trusting := eager(), node.Config{Threads: 1, Devices: []string{"cpu", "native"}, Default: node.User{LoadCode: new(true)}}
	home.Default, home.Devices = trusting.Default, trusting.Devices
	r := newRack(t, home, "b/a")
	r.add("c/a", trusting)
	var mu sync.Mutex
	fetched := map[string]int{}
	r.members["a"].intercept("pack", func(next http.Handler, w http.ResponseWriter, q *http.Request) {
		mu.Lock()
		fetched[fed.Caller(q.Context())]++
		mu.Unlock()
		next.ServeHTTP(w, q)
	})
	dir := filepath.Join(t.TempDir(), "soften")
	j := job{name: "soft", text: "def main(v):\n    return soften(v)", inputs: blurred(12).inputs, tasks: kernels.Registry()}
	must(pack.Scaffold(dir, j.tasks))(t)
	must(pack.Load(dir, j.tasks))(t)
	// The second job of a user finds the pack there, and another user's does not.
	for i, user := range []string{"ann", "ann", "bob"} {
		c := r.members["a"].As(user)
		if err := c.LoadPack(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
		report := same(t, c, j)
		b := report.Node("b")
		expect(t, report, b.Pieces == 0 && strings.Contains(b.Fault, user+" is denied -w-") && report.Node("c").Pieces > 0, "c alone took the pack")
		mu.Lock()
		if fetched["b"] > 0 || fetched["c"] != 1+i/2 {
			t.Errorf("after job %d, the pack was fetched %v", i, fetched)
		}
		mu.Unlock()
	}
}

func TestEachNodeSaysWhoMayUseItsDevices(t *testing.T) {
	r := newRack(t, eager())
	b := r.add("b/a", node.Config{Threads: 1, Users: map[string]node.User{"bob": {Devices: []string{}}}})
	report := same(t, r.members["a"].As("bob"), blurred(20))
	expect(t, report, others(report) == 0 && strings.Contains(report.Node("b").Fault, "bob is denied"), "b refused bob")
	report = same(t, r.members["a"].As("ann"), blurred(20))
	if users := b.Usage().Users; len(users) != 1 || users[0].Name != "ann" || users[0].Devices["cpu"].BusySeconds == 0 {
		t.Errorf("b has worked for %+v\n%s", users, show(report))
	}
}

func TestAProtectedProcedureStaysOnItsNode(t *testing.T) {
	r := newRack(t, eager(), "b/a")
	var calls atomic.Int64
	r.members["b"].intercept("order", func(http.Handler, http.ResponseWriter, *http.Request) { calls.Add(1) })
	procedure := must(r.client.Define(t.Context(), wire.Procedure{Name: "p", Script: "def main(input):\n    return {'out': blur(input, sigma = 1)}"}))(t)
	work := blurred(40).build(t)
	work.Graph, work.Task, work.Outputs = nil, procedure, map[string]graph.Writer{"out": &record{}}
	if err := r.client.Run(t.Context(), work); err != nil || calls.Load() > 0 {
		t.Errorf("b was given %d orders: %v", calls.Load(), err)
	}
}

// The hazard writes nothing, so its output shows whatever its buffers held before.
func TestAJobFindsNothingOfAnotherUsersOnAnyNode(t *testing.T) {
	r := newRack(t, eager(), "b/a")
	expect(t, nil, others(same(t, r.members["a"].As("ann"), blurred(40))) > 0, "b had ann's data")
	j := job{name: "peek", text: "def main(v):\n    return hazard(v)", inputs: []graph.Reader{zeros(1 << 20)}, tasks: withHazard()}
	report := same(t, r.members["a"].As("bob"), j)
	expect(t, report, others(report) > 0, "b worked for bob")
}

type zeros int

func (z zeros) Layout() stream.Layout { return stream.Single(stream.Array(stream.U8, int(z))) }

func (zeros) Read(_ context.Context, _ int, dst stream.View) error {
	clear(stream.Row[byte](dst, dst.Box[0].Lo))
	return nil
}

func withHazard() task.Registry {
	tasks := kernels.Registry()
	tasks[nodetest.Hazard.Name] = nodetest.Hazard
	return tasks
}
