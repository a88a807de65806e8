//go:build !race

package spread_test

import (
	"encoding/json"
	"net/http"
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
	}
}
