// Package nodetest starts nodes inside a test's own process. Importing it gives
// the test binary's sandbox the built-in tasks.
package nodetest

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/node/sandbox"
)

func init() {
	sandbox.Register(func() task.Registry {
		tasks := kernels.Registry()
		tasks[Hazard.Name] = Hazard
		return tasks
	})
}

// A Node is being served, until Stop or the end of its test.
type Node struct {
	*node.Node
	Dir, Socket string
	// Stop drains the node, and waits for it.
	Stop func()

	t       testing.TB
	callers sync.WaitGroup
}

// Start serves a new state directory. Its jobs use only the CPU, unless the
// configuration names devices.
func Start(t testing.TB, config node.Config) *Node { return StartIn(t, t.TempDir(), config) }

// StartIn serves a state directory that may have been served before.
func StartIn(t testing.TB, dir string, config node.Config) *Node {
	t.Helper()
	return StartWith(t, dir, config, func(*node.Node) {})
}

// StartMember serves a state directory as a member of a rack. All such nodes have one key for tags.
func StartMember(t testing.TB, dir string, config node.Config, r fed.Rack) *Node {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "tag.key"), make([]byte, 32), 0o600); err != nil {
		t.Fatal(err)
	}
	return StartWith(t, dir, config, func(n *node.Node) { n.Federate(r) })
}

// StartWith serves a state directory, once prepare has had the node.
func StartWith(t testing.TB, dir string, config node.Config, prepare func(*node.Node)) *Node {
	t.Helper()
	if config.Devices == nil {
		config.Devices = []string{"cpu"}
	}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	opened, err := node.Open(dir, config, log)
	if err != nil {
		t.Fatal(err)
	}
	prepare(opened)
	n := &Node{Node: opened, Dir: dir, Socket: filepath.Join(dir, wire.Socket), t: t}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- n.Serve(ctx) }()
	n.Stop = sync.OnceFunc(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
		n.callers.Wait()
	})
	t.Cleanup(n.Stop)
	return n
}

// Dial connects through the socket, as the user who runs the test. The client is
// closed when the test ends.
func (n *Node) Dial() *client.Client {
	n.t.Helper()
	return n.keep(client.Dial(n.t.Context(), n.Socket))
}

// As connects as any user, through a pipe and so with no shared memory.
func (n *Node) As(user string) *client.Client {
	n.t.Helper()
	return n.keep(client.New(n.t.Context(), n.Pipe(user)))
}

// Pipe returns the client's end of a user's connection.
func (n *Node) Pipe(user string) net.Conn {
	ours, theirs := net.Pipe()
	n.callers.Go(func() { n.ServeConn(theirs, user) })
	return ours
}

func (n *Node) keep(c *client.Client, err error) *client.Client {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(c.Close)
	return c
}
