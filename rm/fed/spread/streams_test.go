package spread_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

func TestOverlapIsSentToANodeOnce(t *testing.T) {
	config := eager()
	config.Spread.Room = 2 << 20
	r := newRack(t, config, "b/a")
	const table = 4 * 64 * 2000
	j := job{name: "matmul", inputs: []graph.Reader{array(stream.F32, 64, 600), array(stream.F32, 2000, 64)}}
	report := same(t, r.client, j)
	for report.Along != "" && report.Node("b").Pieces < 2 {
		report = same(t, r.client, j)
	}
	b := report.Node("b")
	expect(t, report, b.InputBytes >= table && b.InputBytes <= table+4*64*600, "every piece of b's shared one copy of the second matrix")
}

func TestAStalledOutputHoldsBackAPipe(t *testing.T) {
	const length, frame = 240, 128 * 128
	config := eager()
	config.Spread.Room = 64 * frame
	r := newRack(t, config, "b/a", "c/b")
	var read, written, lead atomic.Int64
	j := blurred(length)
	j.piped = true
	pause := sync.OnceFunc(func() { time.Sleep(200 * time.Millisecond) })
	_, report, err := try(t, r.client, j, onWrite(func(position int) {
		pause()
		written.Store(int64(position))
	}), func(c *client.Job) {
		for slot := range c.Inputs {
			c.Inputs[slot] = pipe{j.inputs[0], func(position int) {
				read.Store(int64(position))
				lead.Store(max(lead.Load(), read.Load()-written.Load()))
			}}
		}
	})
	if err != nil || lead.Load() > 64 || report.Frames != length || others(report.Rack) == 0 {
		t.Errorf("the pipe was read %d frames ahead: %v\n%s", lead.Load(), err, show(report.Rack))
	}
}

func TestAFrameOfAPipeDoesNotWaitForLaterOnes(t *testing.T) {
	r := newRack(t, eager(), "b/a")
	j := job{name: "scale", inputs: clip(12), options: map[string]string{"size": "48x32"}, piped: true}
	came := make(chan struct{}, 12)
	same(t, r.client, j, onWrite(func(int) { came <- struct{}{} }), func(c *client.Job) {
		for slot := range c.Inputs {
			c.Inputs[slot] = pipe{j.inputs[0], func(position int) {
				if position > 0 {
					<-came
				}
			}}
		}
	})
}

func TestStoredInputsAreReadWhereTheyAre(t *testing.T) {
	r := newRack(t, eager(), "b/a", "c/a")
	j, o := blurred(90), r.client.Object(wire.Store, "in")
	put := job{name: "convert", inputs: j.inputs}.build(t)
	for slot := range put.Outputs {
		put.Outputs[slot] = client.Ref{Object: o}
	}
	if err := r.client.Run(t.Context(), put); err != nil {
		t.Fatal(err)
	}
	holders := must(r.client.Stat(t.Context(), o))(t).Nodes
	report := same(t, r.client, j, func(c *client.Job) {
		for slot := range c.Inputs {
			c.Inputs[slot] = must(r.client.StoredRef(t.Context(), o, "", false))(t)
		}
	})
	for _, n := range report.Nodes[1:] {
		expect(t, report, len(holders) == 2 && n.Pieces > 0 && slices.Contains(holders, n.ID) == (n.InputBytes == 0), "only a node with no copy fetched any")
	}
}

func TestOneTraceHasEveryNodeAndTransfer(t *testing.T) {
	r := newRack(t, eager(), "b/a", "c/b")
	var text bytes.Buffer
	start := time.Now()
	report := same(t, r.client, blurred(90), func(c *client.Job) { c.Trace = &text })
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			Pid      int
			TS       float64
			Args     map[string]string
		}
	}
	if err := json.Unmarshal(text.Bytes(), &trace); err != nil {
		t.Fatal(err)
	}
	tracks, spans := map[int]string{}, map[string]bool{}
	for _, e := range trace.TraceEvents {
		if verb, _, _ := strings.Cut(e.Name, " "); e.Ph == "M" {
			tracks[e.Pid] = e.Args["name"]
		} else if spans[tracks[e.Pid]], spans[tracks[e.Pid]+" "+verb] = true, true; e.TS < 0 || e.TS > float64(time.Since(start).Microseconds()) {
			t.Errorf("%+v lies outside the job", e)
		}
	}
	home := report.Nodes[0].Address
	want := []string{home + ": cpu"}
	for _, n := range report.Nodes[1:] {
		link := home + ": network with " + n.Address
		want = append(want, n.Address+": cpu", n.Address+": network in fetch", link+" send", link+" fetch")
	}
	for _, span := range want {
		if !spans[span] || len(want) != 9 {
			t.Errorf("there is no %q among %v", span, spans)
		}
	}
}
