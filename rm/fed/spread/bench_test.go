package spread

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/fed/deal"
	"github.com/accelnode/accelnode/rm/fed/fedtest"
	"github.com/accelnode/accelnode/rm/monitor"
)

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A secured node is one whose calls go over TLS, to the only other node.
type secured struct {
	*fedtest.Node
	mux    *http.ServeMux
	server *httptest.Server
	client *http.Client
}

func (s secured) Handle(pattern string, h http.Handler) { s.mux.Handle(pattern, h) }
func (s secured) Client() *http.Client                  { return s.client }

func (s secured) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	d := tls.Dialer{Config: s.server.Client().Transport.(*http.Transport).TLSClientConfig}
	return d.DialContext(ctx, "tcp", s.server.Listener.Addr().String())
}

type leased struct {
	*rm.Lease
}

func (l leased) Spare() int { return l.Lease.Spare }

func (l leased) First() int { return l.Lease.First }

func (l leased) Meter() func(int) error { return l.Lease.Meter }

func (l leased) Run(ctx context.Context, track int, w Work, later time.Duration, trace *monitor.Trace) (*monitor.Report, error) {
	return l.Lease.Run(ctx, track, rm.Job{Graph: w.Graph, Inputs: w.Inputs, Outputs: w.Outputs, Boxes: w.Boxes}, later, trace)
}

func engine(ctx context.Context, spare int, works ...Work) (Lease, error) {
	w := works[0]
	l, err := rm.Share(rm.Config{Threads: 1, On: []string{"cpu"}}, 0).For(rm.User{}, rm.Config{On: []string{"cpu"}}).
		Lease(ctx, spare, rm.Job{Graph: w.Graph, Inputs: w.Inputs, Outputs: w.Outputs, Boxes: w.Boxes})
	return leased{l}, err
}

// pair returns a job on node a that adds one to an array in memory, and the service of node b.
func pair(b *testing.B, sizes ...int) (*origin, *Service) {
	life := b.Context()
	tree := fedtest.New(b)
	var nodes [2]secured
	for i, id := range []string{"a", "b"} {
		mux := http.NewServeMux()
		nodes[i] = secured{Node: tree.Add(id, ""), mux: mux, server: httptest.NewTLSServer(mux)}
	}
	in := media.NewMemory(stream.Single(stream.Array(stream.U8, sizes...)))
	data := in.View(0).Data
	for i := range data {
		data[i] = byte(i)
	}
	job := check(script.Load(life, "add.star", strings.NewReader("def main(x):\n    return {'out': x + 1}"), kernels.Registry()))
	g := check(job.Graph(life, []stream.Layout{in.Layout()}, nil))
	var services [2]*Service
	for i, n := range nodes {
		n.client = &http.Client{Transport: &http.Transport{DialTLSContext: nodes[1-i].dial, MaxIdleConnsPerHost: 16, ReadBufferSize: 64 << 10}}
		services[i] = New(life, n, Config{}, func(context.Context, Visit) (Guest, error) { return Guest{Graph: g, Engine: engine}, nil })
		b.Cleanup(func() {
			services[i].Close()
			n.client.CloseIdleConnections()
			n.server.Close()
		})
	}
	out := g.Outputs[0].Layout().Members
	p := program{Outputs: []string{"out"}, Terms: deal.Terms{Most: 1}, Grid: cut.Grid{
		Outputs: []cut.Output{{Slot: "out", Members: out, Boxes: []stream.Box{out[0].Type.Box()}, Pace: 1}}, Rounds: sizes[len(sizes)-1], Bands: 1,
	}}
	o := check(services[0].newOrigin(life, Job{Work: Work{Inputs: map[string]graph.Source{"x": in}}, Engine: engine}, DefaultRoom, nil, p.outline(g)))
	o.program.Outputs, o.program.Terms, o.program.Grid = p.Outputs, p.Terms, p.Grid
	o.publish()
	b.Cleanup(func() { check(o.close(nil, nil)) })
	return o, services[1]
}

// A piece of video has about so many frames of so many bytes.
const frames, frameBytes = 12, 2 << 20

// BenchmarkFragments fetches inputs as a piece does, from a reader in memory.
func BenchmarkFragments(b *testing.B) {
	o, worker := pair(b, frameBytes, frames)
	r := &reply{w: httptest.NewRecorder()}
	b.SetBytes(frames * frameBytes)
	check(0, worker.attend(b.Context(), r, o.address, func(ctx context.Context, s *session) error {
		for b.Loop() {
			fresh := check(s.makeRoom([]fragment{{"x", 0, stream.BoxOf(frameBytes, frames)}}))
			check(0, s.fetch(ctx, fresh, &haul{}))
			for _, c := range fresh {
				c.block.Free()
			}
		}
		return nil
	}))
}

// BenchmarkPlainTLS streams as many bytes from memory to memory.
func BenchmarkPlainTLS(b *testing.B) {
	from, to := bytes.Repeat([]byte{1}, frames*frameBytes), make([]byte, frames*frameBytes)
	keys := secured{server: httptest.NewTLSServer(nil)}
	defer keys.server.Close()
	l := check(tls.Listen("tcp", "127.0.0.1:0", keys.server.TLS))
	defer l.Close()
	var sending errgroup.Group
	sending.Go(func() error {
		conn := check(l.Accept())
		defer conn.Close()
		for {
			if _, err := conn.Write(from); err != nil {
				return err
			}
		}
	})
	conn := check(tls.Dial("tcp", l.Addr().String(), keys.server.Client().Transport.(*http.Transport).TLSClientConfig))
	b.SetBytes(frames * frameBytes)
	for b.Loop() {
		check(io.ReadFull(conn, to))
	}
	_, _ = conn.Close(), sending.Wait()
}

// BenchmarkPiece keeps four orders under way, each for one row of 64 bytes. The
// other node fetches the row, plans and runs the graph, and sends the result.
func BenchmarkPiece(b *testing.B) {
	const rows, depth = 1 << 16, 4
	o, _ := pair(b, 64, rows)
	defer runtime.KeepAlive(make([]byte, 16<<20)) // as a node does, to collect garbage less often
	var orders errgroup.Group
	orders.SetLimit(depth)
	for i := 0; b.Loop(); i++ {
		orders.Go(func() error {
			q := order{address: o.address, Units: stream.Span{Lo: i % rows, Hi: i%rows + 1}}
			return orderPath.call(b.Context(), o.service, "b", q, func(r io.Reader) error {
				var e event
				if err := json.NewDecoder(r).Decode(&e); err != nil || e.Result == nil || e.Result.Data[0] != byte(64*i+1) {
					return fmt.Errorf("got %+v, %w", e, err)
				}
				return nil
			})
		})
	}
	check(0, orders.Wait())
}
