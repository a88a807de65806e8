//go:build !race

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
)

// saved counts the files in a node's store that have bytes, and are not among some objects'.
func saved(n *racktest.Node, besides wire.Listing) (count int) {
	files, _ := os.ReadDir(filepath.Join(n.Dir, "store/objects")) // then there are none
	for _, file := range files {
		if info, err := file.Info(); err == nil && info.Size() > 0 && !slices.ContainsFunc(besides.Objects, func(o wire.Stored) bool { return o.ID == file.Name() }) {
			count++
		}
	}
	return count
}

func TestASubmittedJobOutlivesItsPrimary(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for failovers")
	}
	t.Parallel()
	const job = "predict %s --block 8 --search 96 -o residual=%s -o cost=%s"
	f, r := newFolder(t), racktest.New(t, binary)
	spec := racktest.Spec{Config: "devices = ['cpu']\nthreads = 1\nstore.repair_after = '1s'", Top: true}
	a := r.Add(spec)
	spec.Join = []*racktest.Node{a}
	r.Add(spec)
	r.Add(spec)
	r.Settle()
	byID := func(id string) *racktest.Node {
		return r.Nodes[slices.IndexFunc(r.Nodes, func(n *racktest.Node) bool { return n.ID == id })]
	}
	list := func(n *racktest.Node) (l wire.Listing) {
		f.check(json.Unmarshal(f.command("store ls --json --node %s", n.Dir).succeeds(), &l))
		return l
	}
	status := func(c *client.Client, id string, wait bool) wire.JobStatus {
		reply, err := c.Status(t.Context(), wire.StatusRequest{IDs: []string{id}, Wait: wait})
		f.check(err)
		return reply.Jobs[0]
	}
	f.write("in.y4m", generate("noise", 256, 192, 160, "420").y4m())
	f.command("store put clip in.y4m --node %s", a.Dir).succeeds()
	f.command("run "+job+" --on cpu", "in.y4m", "want.y4m", "want.npy").wait(exitDone)

	for _, fault := range []struct{ strike, undo func(*racktest.Node) }{
		{(*racktest.Node).Kill, (*racktest.Node).Start}, {(*racktest.Node).Freeze, (*racktest.Node).Thaw},
	} {
		before, asked := list(a), a.Dial()
		id := strings.TrimSpace(string(f.command("submit "+job+" --memory 8MiB --node %s", "store:clip", "store:res", "store:cost", a.Dir).succeeds()))
		alternate := byID(status(asked, id, false).Alternate)
		// The second copy of the job's outputs begins when the first has come this far.
		racktest.Until(t, "the alternate has part of both outputs", func() bool { return saved(alternate, before) == 2 && status(asked, id, false).Done > 40 })
		fault.strike(a)
		third := r.Nodes[3-slices.Index(r.Nodes, alternate)]
		ended := status(third.Dial(), id, true)
		if ended.State != wire.Done || ended.Node != alternate.ID || ended.Resumed == 0 || ended.Resumed >= ended.Total-1 {
			t.Fatalf("the job ended as %+v", ended)
		}
		f.command("store get res -o got.y4m --node %s", third.Dir).succeeds()
		f.command("store get cost -o got.npy --node %s", alternate.Dir).succeeds()
		if !bytes.Equal(f.read("got.y4m"), f.read("want.y4m")) || !bytes.Equal(f.read("got.npy"), f.read("want.npy")) {
			t.Fatal("the results differ from those of a local run")
		}
		racktest.Until(t, "every object is on both nodes that are left", func() bool {
			return !slices.ContainsFunc(list(third).Objects, func(o wire.Stored) bool { return len(o.Nodes)-len(o.Absent) != 2 })
		})
		f.command("store rm res --node %s", third.Dir).succeeds()
		f.command("store put cost want.y4m --node %s", third.Dir).succeeds()

		fault.undo(a)
		r.Settle()
		racktest.Until(t, "the old primary has given the job up", func() bool {
			self, _ := a.Tree().Find(a.ID)
			return self.Jobs == 0 && saved(a, list(a)) == 0
		})
		if now := status(a.Dial(), id, false); now.State != wire.Done || now.Node != alternate.ID || len(list(a).Objects) != 2 {
			t.Errorf("the old primary has %+v, and says %+v", list(a), now)
		}
		if !bytes.Equal(f.command("store get cost -o - --node %s", a.Dir).succeeds(), f.read("want.y4m")) {
			t.Error("the old primary has replaced a later object")
		}
	}

	f.command("drain --node %s", a.Dir).succeeds()
	a.Stop()
	r.Nodes[1].Kill()
	last := r.Nodes[2]
	r.Settle()
	if !bytes.Equal(f.command("store get clip -o - --node %s", last.Dir).succeeds(), f.read("in.y4m")) {
		t.Error("the last node has another clip")
	}
	put := f.command("store put more want.npy --node %s", last.Dir)
	if put.wait(exitDone); !strings.Contains(put.stderr.String(), "on one node only") {
		t.Errorf("put said %q", put.stderr.String())
	}
	if table := string(f.command("store ls --node %s", last.Dir).succeeds()); !strings.Contains(table, r.Nodes[1].ID+" (absent)") {
		t.Errorf("ls says:\n%s", table)
	}
}
