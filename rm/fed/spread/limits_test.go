//go:build !race

package spread_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/rm/node"
)

func TestEveryNodeKeepsToTheBudget(t *testing.T) {
	slow(t)
	r := newRack(t, eager(), "b/a")
	// All of the pipe is needed twice, so most of it waits on the disk.
	j := job{name: "twice", inputs: []graph.Reader{synth.New(512, 256, 100)}, text: "def main(v):\n    return v.y - cast(mean(blur(v.y, sigma = 1)), 'u8')", piped: true}
	j.settings.Memory = 12 << 20
	var most atomic.Int64
	var whole json.RawMessage
	r.members["b"].intercept("order", func(next http.Handler, w http.ResponseWriter, q *http.Request) {
		next.ServeHTTP(w, q)
		most.Store(max(most.Load(), int64(r.members["b"].Usage().Devices[0].HeldBytes)))
	})
	report := same(t, r.client, j, func(c *client.Job) {
		add := c.Report
		c.Report = func(text json.RawMessage) { whole = text; add(text) }
	})
	var got struct {
		Peak    int `json:"peak_bytes"`
		Spilled int `json:"spilled_bytes"`
	}
	if err := json.Unmarshal(whole, &got); err != nil || got.Peak > j.settings.Memory || got.Spilled == 0 || most.Load() == 0 || most.Load() > int64(j.settings.Memory) {
		t.Errorf("home held and spilled %+v, and b held %d: %v\n%s", got, most.Load(), err, show(report))
	}
	for r.members["b"].Usage().Devices[0].HeldBytes > 0 { // b lets go of all once the job is over
		time.Sleep(time.Millisecond)
	}
}

func TestAQuotaHoldsOverAllNodes(t *testing.T) {
	for _, c := range []struct {
		quota, memory int
		says          string
		spreads       bool
	}{
		{12 << 20, 0, "quota has no room for another node", false},
		{40 << 20, 12 << 20, "has room for 3 of 4 nodes", true},
		{256 << 20, 0, "", true},
	} {
		config := eager()
		config.Default.Memory = node.Size(c.quota)
		r := newRack(t, config)
		for _, name := range []string{"b/a", "c/b", "d/a"} {
			r.add(name, config)
		}
		j := blurred(40)
		j.settings.Memory = c.memory
		var most atomic.Int64
		var whole string
		measure := func(int) {
			held := 0
			for _, m := range r.members {
				for _, d := range m.Usage().Devices {
					held += d.HeldBytes
				}
			}
			most.Store(max(most.Load(), int64(held)))
		}
		report := same(t, r.client, j, func(work *client.Job) {
			add := work.Report
			work.Report = func(text json.RawMessage) { whole = string(text); add(text) }
			for _, w := range work.Outputs {
				w.(*record).wrote = measure
			}
		})
		if most.Load() == 0 || most.Load() > int64(c.quota) {
			t.Errorf("the nodes held %d bytes under a quota of %d", most.Load(), c.quota)
		}
		if !strings.Contains(whole, c.says) || c.says == "" && strings.Contains(whole, "room for") || others(report) > 0 != c.spreads {
			t.Errorf("want %+v, got %s", c, whole)
		}
	}
}

func TestAJobDoesWithoutASlowLink(t *testing.T) {
	slow(t)
	r := newRack(t, node.Config{Threads: 1}, "b/a")
	var orders, probes atomic.Int64
	r.members["b"].place.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
			switch q.URL.Path {
			case "/spread/order":
				orders.Add(1)
			case "/spread/probe":
				if time.Sleep(300 * time.Millisecond); probes.Add(1) > 1 {
					return // one is enough
				}
			}
			next.ServeHTTP(w, q)
		})
	})
	j := job{name: "predict", inputs: []graph.Reader{synth.New(640, 480, 40)}, outputs: []string{"prediction"}}
	for _, j.piped = range []bool{false, true} {
		for same(t, r.client, j); probes.Load() < 2; {
			time.Sleep(10 * time.Millisecond)
		}
		report := same(t, r.client, j)
		expect(t, report, report.Along == "t" && orders.Load() == 0 && report.Nodes[0].Units == 40, "a did it all")
		expect(t, report, j.piped || report.Nodes[0].Pieces == 1, "a knew from the job before that it need not measure itself")
	}
}
