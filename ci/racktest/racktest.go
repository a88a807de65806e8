// Package racktest starts racks of real processes on loopback addresses of its
// own, and breaks them. It needs no privileges.
//
//	r := racktest.New(t, binary)
//	a := r.Add(racktest.Spec{})
//	b := r.Add(racktest.Spec{Join: []*racktest.Node{a}})
//	r.Settle()
//	b.Kill()
//
// One goroutine uses a Rack at a time.
package racktest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

// A T is the part of testing.TB that a rack needs, so that benchmarks can have racks too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// ports is how many a node uses.
const ports = 4

// patience is how long a condition may take on a loaded machine.
const patience = 2 * time.Minute

// FreeAddress returns a loopback address, with a host of its own, at which a node can listen.
func FreeAddress(t T) string {
	t.Helper()
	var err error
	for range 100 {
		host := netip.AddrFrom4([4]byte{127, 1 + rand.N[byte](254), rand.N[byte](255), 1 + rand.N[byte](254)})
		address := netip.AddrPortFrom(host, 20000+rand.N[uint16](10000)).String()
		var listeners []net.Listener
		if listeners, err = listen(address); err == nil {
			closeAll(listeners)
			return address
		}
	}
	t.Fatalf("no free port: %v", err)
	return ""
}

// Port returns the address of a later port of a node.
func Port(address string, offset int) string {
	a := netip.MustParseAddrPort(address)
	return netip.AddrPortFrom(a.Addr(), a.Port()+uint16(offset)).String()
}

func listen(address string) (listeners []net.Listener, err error) {
	for i := range ports {
		l, err := net.Listen("tcp", Port(address, i))
		if err != nil {
			closeAll(listeners)
			return nil, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		_ = l.Close() // it holds no data
	}
}

// Until waits for a condition, and fails the test if that takes minutes.
func Until(t T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// A Rack is some nodes, which are killed when the test ends. If that has failed, it gets their logs.
type Rack struct {
	// Relayed, if set before the first Add, takes all traffic between nodes through
	// this process. Cut, Corrupt, Limit and Carried need that.
	Relayed bool
	Nodes   []*Node

	t           T
	binary, dir string
	mu          sync.Mutex // relays read Nodes and their processes
}

// New returns a rack with no nodes, for a built accelnode.
func New(t T, binary string) *Rack { return &Rack{t: t, binary: binary, dir: t.TempDir()} }

// A Spec describes a node.
type Spec struct {
	// Join is its --join. The first node of a rack has none.
	Join []*Node
	// Top puts it at level 0, as the first is.
	Top bool
	// Config is its TOML. The default is one thread of the CPU.
	Config string
	// Env is added to its environment, and Wrap goes before its command, as taskset -c 0 would.
	Env, Wrap []string
}

// A Node is a process of accelnode serve.
type Node struct {
	Spec
	// Dir is its state directory, which --node takes, and Address is where others reach it.
	ID, Dir, Address string

	rack    *Rack
	listen  string
	relay   *relay
	process *exec.Cmd
	exited  chan struct{}
	frozen  bool
}

func (r *Rack) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// Command returns a command of the binary, whose settings and caches are the rack's own.
func (r *Rack) Command(args ...string) *exec.Cmd { return r.command(nil, "client", args) }

func (r *Rack) command(wrap []string, home string, args []string) *exec.Cmd {
	line := slices.Concat(wrap, []string{r.binary}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(r.dir, home+".cache"), "XDG_CONFIG_HOME="+filepath.Join(r.dir, home+".config"),
		"ACCELNODE_NODE=none", "ACCELNODE_IDENTITY=", "ACCELNODE_BOARDS=", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Must runs a command that has to succeed, and returns its standard output.
func (r *Rack) Must(args ...string) string {
	r.t.Helper()
	out, err := r.Command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("accelnode %s: %w: %s", strings.Join(args, " "), err, exit.Stderr)
	}
	r.check(err)
	return string(out)
}

// Add admits a node and starts it. It returns once that answers, which may be before the others see it.
func (r *Rack) Add(s Spec) *Node {
	r.t.Helper()
	n := &Node{Spec: s, Dir: filepath.Join(r.dir, fmt.Sprint("node", len(r.Nodes))), rack: r, listen: FreeAddress(r.t)}
	if n.Address = n.listen; r.Relayed {
		n.Address, n.relay = FreeAddress(r.t), newRelay(n)
	}
	if n.Config == "" {
		n.Config = "devices = ['cpu']\nthreads = 1"
	}
	if len(r.Nodes) == 0 {
		r.Must("cluster", "init", "--state", n.Dir)
	} else {
		r.Must("cluster", "token", "--state", r.Nodes[0].Dir, fmt.Sprint("--top=", s.Top), "-o", n.Dir+".token")
	}
	r.mu.Lock()
	r.Nodes = append(r.Nodes, n)
	r.mu.Unlock()
	r.t.Cleanup(func() {
		if n.Kill(); r.t.Failed() {
			r.t.Logf("node %s, in %s:\n%s", n.ID, filepath.Base(n.Dir), n.Log())
		}
	})
	n.Start()
	return n
}

// Settle waits until the nodes that are running, and neither frozen nor cut off, see
// just each other, and each is linked to its primary if that is among them.
func (r *Rack) Settle() {
	r.t.Helper()
	well := slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool { return !n.Running() || n.frozen || n.relay.isCut() })
	for _, viewer := range well {
		Until(r.t, "the rack has settled, as "+viewer.ID+" sees it", func() bool {
			tree := viewer.Tree()
			return len(tree) == len(well) && !slices.ContainsFunc(well, func(n *Node) bool {
				m, seen := tree.Find(n.ID)
				_, primary := tree.Find(m.Primary)
				_, parent := tree.Find(m.Parent)
				return !seen || primary && m.Parent != m.Primary || !parent && tree[0].Level < m.Level
			})
		})
	}
}

// Start starts a node that was killed or stopped, with its present Spec, and waits until it answers.
func (n *Node) Start() {
	r := n.rack
	r.t.Helper()
	args := []string{"serve", "--state", n.Dir, "--config", n.Dir + ".toml", "--listen", n.listen, "--advertise", n.Address}
	for _, above := range n.Join {
		args = append(args, "--join", above.Address, "--token-file", n.Dir+".token")
	}
	r.check(os.WriteFile(n.Dir+".toml", []byte(n.Config), 0o600))
	log, err := os.OpenFile(n.Dir+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	r.check(err)
	defer log.Close()
	process, exited := r.command(n.Wrap, filepath.Base(n.Dir), args), make(chan struct{})
	r.check(os.MkdirAll(n.Dir+".tmp", 0o700))
	process.Env, process.Stderr = slices.Concat(process.Env, []string{"TMPDIR=" + n.Dir + ".tmp"}, n.Env), log
	r.check(n.relay.open())
	r.mu.Lock()
	if err = process.Start(); err == nil {
		n.process, n.exited, n.frozen = process, exited, false
	}
	r.mu.Unlock()
	r.check(err)
	go func() {
		defer close(exited)
		_ = process.Wait() // the log says why
	}()
	Until(r.t, "the node answers", func() bool {
		reply, err := n.nodes()
		if !n.Running() {
			r.t.Fatalf("the node has exited:\n%s", n.Log())
		} else if err == nil {
			n.ID = reply.Self
		}
		return err == nil
	})
}

// Running reports whether the node's process exists.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

// PID returns the id of its latest process.
func (n *Node) PID() int { return n.process.Process.Pid }

func (n *Node) signal(s syscall.Signal) {
	if n.Running() {
		_ = n.process.Process.Signal(s) // it may have just exited
	}
}

func (n *Node) end(s syscall.Signal) {
	if n.signal(s); n.process != nil {
		<-n.exited
	}
	n.relay.close()
}

// Kill ends the node as a crash would.
func (n *Node) Kill() { n.end(syscall.SIGKILL) }

// Stop ends the node as its service manager would.
func (n *Node) Stop() { n.end(syscall.SIGTERM) }

// Freeze suspends the node, whose connections stay open.
func (n *Node) Freeze() {
	n.signal(syscall.SIGSTOP)
	n.frozen = true
}

// Thaw undoes Freeze.
func (n *Node) Thaw() {
	n.signal(syscall.SIGCONT)
	n.frozen = false
}

// Log returns all that the node has logged.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.Dir + ".log") // there is none before it starts
	return string(text)
}

// Dial connects to the node's socket. The client is closed when the test ends.
func (n *Node) Dial() *client.Client {
	n.rack.t.Helper()
	c, err := client.Dial(context.Background(), n.Dir)
	n.rack.check(err)
	n.rack.t.Cleanup(c.Close)
	return c
}

func (n *Node) nodes() (wire.NodesReply, error) {
	c, err := client.Dial(context.Background(), n.Dir)
	if err != nil {
		return wire.NodesReply{}, err
	}
	defer c.Close()
	return c.Nodes(context.Background())
}

// Tree returns the live members, as the node sees them.
func (n *Node) Tree() fed.Tree {
	n.rack.t.Helper()
	reply, err := n.nodes()
	n.rack.check(err)
	return slices.DeleteFunc(reply.Nodes, func(m fed.Member) bool { return m.Absent != "" })
}
