// Package fedtest makes racks inside a test's own process, on loopback ports with
// no TLS and no NATS. Its trees change only when the test says so.
//
// Everything here is safe for concurrent use.
package fedtest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

// A Rack is some nodes, which end with the test.
type Rack struct {
	t     testing.TB
	mu    sync.Mutex
	nodes []*Node
}

// New returns a rack with no nodes.
func New(t testing.TB) *Rack { return &Rack{t: t} }

// A Node is a fed.Rack.
type Node struct {
	fed.View

	rack   *Rack
	id     string
	mux    http.ServeMux
	server *httptest.Server
	client *http.Client

	// The rack's lock guards the rest.
	member    fed.Member
	cut       bool
	intercept func(http.Handler) http.Handler
}

const callerHeader = "Fedtest-Caller"

// Add starts a node below a parent, or at level 0 if that is "". It has a CPU of
// one lane. It replaces any node with that id, as a restart does.
func (r *Rack) Add(id, parent string) *Node {
	n := &Node{rack: r, id: id}
	life, stop := context.WithCancel(context.Background())
	n.server = httptest.NewUnstartedServer(http.HandlerFunc(n.serve))
	n.server.Config.BaseContext = func(net.Listener) context.Context { return life }
	n.server.Start()
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	n.client = &http.Client{Transport: router{n, transport}}
	r.t.Cleanup(func() {
		stop()
		n.Cut()
		n.server.Close()
		transport.CloseIdleConnections()
	})
	n.Change(func(m *fed.Member) {
		*m = fed.Member{ID: id, Host: id, Address: n.server.Listener.Addr().String(), Started: time.Now(), Parent: parent, Primary: parent}
		m.Devices = []wire.MemberDevice{{Name: "cpu", Kind: "cpu", Lanes: 1}}
		if above := r.find(parent); above != nil {
			m.Level = above.member.Level + 1
		}
		r.nodes = append(slices.DeleteFunc(r.nodes, func(old *Node) bool { return old.id == id }), n)
	})
	return n
}

func (r *Rack) find(id string) *Node {
	if i := slices.IndexFunc(r.nodes, func(n *Node) bool { return n.id == id }); i >= 0 {
		return r.nodes[i]
	}
	return nil
}

// reaches reports whether two nodes can talk. The caller holds the lock.
func (n *Node) reaches(to *Node) bool {
	return n == to || to != nil && !n.cut && !to.cut && n.rack.find(n.id) == n
}

// Change edits what the node says of itself, and shows that to all.
func (n *Node) Change(edit func(*fed.Member)) {
	n.rack.mu.Lock()
	defer n.rack.mu.Unlock()
	edit(&n.member)
	for _, viewer := range n.rack.nodes {
		var tree fed.Tree
		for _, other := range n.rack.nodes {
			if viewer.reaches(other) {
				tree = append(tree, other.member)
			}
		}
		viewer.Show(tree)
	}
}

// Cut parts the node from all others: it leaves their trees, they leave its own,
// and calls between them break. To them, it has died.
func (n *Node) Cut() {
	n.Change(func(*fed.Member) { n.cut = true })
	n.server.CloseClientConnections()
}

// Heal undoes Cut.
func (n *Node) Heal() { n.Change(func(*fed.Member) { n.cut = false }) }

// Intercept wraps the node's handlers, so as to count, delay, hold or damage
// what it serves. nil undoes that.
func (n *Node) Intercept(wrap func(http.Handler) http.Handler) {
	n.Change(func(*fed.Member) { n.intercept = wrap })
}

func (n *Node) serve(w http.ResponseWriter, r *http.Request) {
	n.rack.mu.Lock()
	caller, wrap := n.rack.find(r.Header.Get(callerHeader)), n.intercept
	n.rack.mu.Unlock()
	ctx, cancel := fed.While(r.Context(), n, caller.id)
	defer cancel()
	var h http.Handler = &n.mux
	if wrap != nil {
		h = wrap(h)
	}
	fed.Answer(h, w, r.WithContext(ctx), caller.id)
}

type router struct {
	from *Node
	next http.RoundTripper
}

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	to, ok := r.from.Tree().Find(request.URL.Host)
	if !ok {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fed.Gone(request.URL.Host)
	}
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host = "http", to.Address
	request.Header.Set(callerHeader, r.from.id)
	return r.next.RoundTrip(request)
}

// Self implements fed.Rack.
func (n *Node) Self() string { return n.id }

// Handle implements fed.Rack.
func (n *Node) Handle(pattern string, h http.Handler) { n.mux.Handle(pattern, h) }

// Client implements fed.Rack.
func (n *Node) Client() *http.Client { return n.client }
