package spread_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed"
)

// blurred is a job whose results are too large to travel in events.
func blurred(frames int) job {
	return job{name: "filter", inputs: []graph.Reader{array(stream.U8, 128, 128, frames)}, options: map[string]string{"blur": "1"}}
}

// tamper has the body of each of a node's answers to a path changed.
func (m member) tamper(path string, change func(request, body []byte, caller string)) {
	m.intercept(path, func(next http.Handler, w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(request))
		answer := httptest.NewRecorder()
		if next.ServeHTTP(answer, r); answer.Code == http.StatusOK {
			change(request, answer.Body.Bytes(), fed.Caller(r.Context()))
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}

func TestDamagedFragmentsAreDemandedAgain(t *testing.T) {
	for holder, path := range map[string]string{"a": "read", "b": "result"} {
		r := newRack(t, eager(), "b/a")
		var once sync.Once
		r.members[holder].tamper(path, func(_, body []byte, _ string) { once.Do(func() { body[len(body)/2] ^= 1 }) })
		report := same(t, r.client, blurred(30))
		expect(t, report, report.Node("b").Damaged == 1 && !report.Node("b").Wrong, "one fragment was damaged")
	}
}

func TestWorkIsRedoneWhenItsNodeIsLost(t *testing.T) {
	for path, piped := range map[string]bool{"order": false, "result": true} {
		r := newRack(t, eager(), "b/a", "c/b")
		b, j := r.members["b"], blurred(100)
		j.piped = piped
		// Home may be done before it has measured its link to the node below.
		for below := 0; below == 0 && !t.Failed(); b.place.Heal() {
			var once sync.Once
			b.intercept(path, func(http.Handler, http.ResponseWriter, *http.Request) { once.Do(b.place.Cut) })
			report := same(t, r.client, j)
			expect(t, report, report.Node("b").LostUnits > 0, "b lost work")
			below = report.Node("c").Units
		}
	}
}

func TestAStragglersPieceIsRunTwice(t *testing.T) {
	slow(t)
	t.Parallel()
	r := newRack(t, eager(), "b/a")
	for twice := 0; twice == 0 && !t.Failed(); {
		var orders atomic.Int64
		r.members["b"].intercept("order", func(next http.Handler, w http.ResponseWriter, r *http.Request) {
			if orders.Add(1) != 2 {
				next.ServeHTTP(w, r)
				return
			}
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		})
		report := same(t, r.client, blurred(60))
		twice = report.Node("b").TwiceUnits
		expect(t, report, (twice+report.Node("b").TakenUnits > 0 || orders.Load() < 2) && report.Node("b").Fault == "", "a ran b's second piece")
	}
}

// mislead gives node b wrong inputs with right checksums, so that it computes wrongly.
func mislead(r *rack, when func() bool) {
	r.members["a"].tamper("read", func(request, body []byte, caller string) {
		var q struct{ Fragments []struct{ Box stream.Box } }
		if json.Unmarshal(request, &q) != nil || caller != "b" || !when() {
			return
		}
		for _, f := range q.Fragments {
			data := body[:f.Box.Volume()]
			clear(data)
			binary.LittleEndian.PutUint64(body[len(data):], xxh3.Hash(data))
			body = body[len(data)+8:]
		}
	})
}

func TestANodeThatComputesWronglyIsCaught(t *testing.T) {
	r := newRack(t, eager(), "c/a", "b/c")
	mislead(r, func() bool { return true })
	report := same(t, r.client, blurred(60))
	expect(t, report, report.Node("b").Wrong && report.Node("b").Units == 0 && !report.Node("c").Wrong && report.Node("c").Checked > 0, "b alone was put out of use")
}

func TestAJobFailsIfWrongResultsMayHaveBeenWritten(t *testing.T) {
	config := eager()
	config.Spread.Recheck = 1
	r := newRack(t, config, "b/a")
	var written atomic.Bool
	mislead(r, written.Load)
	// Until b has supplied something, the job would simply do without it.
	for {
		written.Store(false)
		_, _, err := try(t, r.client, blurred(200), onWrite(func(position int) { written.Store(position > 40) }))
		if err != nil {
			if !strings.Contains(err.Error(), "gave a wrong result after unchecked ones of it were used for t [") {
				t.Error(err)
			}
			return
		}
	}
}

func onWrite(wrote func(position int)) func(*client.Job) {
	return func(j *client.Job) {
		for _, w := range j.Outputs {
			w.(*record).wrote = wrote
		}
	}
}

func TestADrainingNodeGetsNoWork(t *testing.T) {
	r := newRack(t, eager(), "b/a", "c/b")
	r.members["b"].place.Change(func(m *fed.Member) { m.Draining = true })
	report := same(t, r.client, blurred(40))
	expect(t, report, report.Node("b").Pieces == 0 && report.Node("c").Pieces > 0, "only the node below it worked")
}

func TestASerialJobGoesToTheFastestNode(t *testing.T) {
	r := newRack(t, eager(), "b/a", "c/a")
	c := r.members["c"]
	c.place.Change(func(m *fed.Member) { m.Devices = append(m.Devices[:0:0], m.Devices[0]); m.Devices[0].Lanes = 8 })
	predict := job{name: "predict", inputs: []graph.Reader{synth.New(256, 192, 30)}, options: map[string]string{"search": "2"}}
	j := job{name: "reconstruct", inputs: []graph.Reader{made(t, predict, "residual"), made(t, predict, "vectors")}, selection: frames(2, 99)}
	report := same(t, r.client, j)
	expect(t, report, report.Node("c").Serial && report.Node("c").Units == 28 && report.Node("b").Pieces == 0, "c ran it")

	c.tamper("whole", func(_, body []byte, _ string) { body[len(body)/2] ^= 1 })
	report = same(t, r.client, j)
	expect(t, report, report.Node("c").OutputBytes > 0 && report.Node("c").Fault != "" && report.Node("a").Serial, "a finished it")
}
