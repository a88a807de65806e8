// Package client lets a Go program use a node that accelnode serve runs.
//
//	c, err := client.Dial(ctx, "/var/lib/accelnode/node.sock")
//	_, err = c.Run(ctx, client.Job{Graph: g, Inputs: in, Outputs: out})
//
// A Client is one process of its user: the streams, procedures and packs that it
// makes, and the jobs that it runs, go when it is closed or its program ends.
// Errors match the codes of package wire. A Client is safe for concurrent use.
package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
)

var errClosed = wire.Errorf(wire.ErrLost, "the client is closed")

// A Client is a connection to a node.
type Client struct {
	conn    *wire.Conn
	welcome wire.Welcome
	served  chan struct{}

	mu      sync.Mutex
	tags    []string
	started int
	runs    map[int]*run
}

// Dial connects to the socket of a node, to the one in its state directory, or
// to host:port. The last takes the identity that accelnode cluster login made.
func Dial(ctx context.Context, address string) (*Client, error) {
	path := address
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, wire.Socket)
	} else if err != nil && identity.CheckAddress(address) == nil {
		return dialRemote(ctx, address)
	}
	conn, err := wire.AtSocket(path, func(address string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", address) })
	var c *Client
	if err == nil {
		c, err = New(ctx, conn)
	}
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return c, nil
	case errno == syscall.ENOENT || errno == syscall.ECONNREFUSED:
		return nil, fmt.Errorf("no node listens at %s: %w; start one with accelnode serve --state DIR, and name DIR/%s", address, errno, wire.Socket)
	case errors.Is(errno, fs.ErrPermission):
		return nil, fmt.Errorf("node %s: %w; every folder on the way to its socket must let you through", address, errno)
	}
	return nil, fmt.Errorf("node %s: %w", address, err)
}

// New starts a client on a connection to a node, which it takes over.
func New(ctx context.Context, conn net.Conn) (_ *Client, err error) {
	c := &Client{served: make(chan struct{}), runs: map[int]*run{}}
	if c.conn, err = wire.Connect(ctx, conn); err != nil {
		return nil, err
	}
	go func() {
		defer close(c.served)
		_ = c.conn.Serve(c.answer) // every call gives the cause
	}()
	if c.welcome, err = Call(ctx, c, wire.Hello, wire.None{}); err != nil {
		c.Close()
		return nil, err
	}
	c.tags = c.welcome.Tags
	return c, nil
}

// Close ends the process. The node then collects all that it held.
func (c *Client) Close() {
	c.conn.Close(errClosed)
	<-c.served
}

// User returns the name by which the node knows the caller.
func (c *Client) User() string { return c.welcome.User }

// Environment returns the object that holds what this process makes.
func (c *Client) Environment() wire.Object { return c.welcome.Environment }

// Object returns the name of an object of the caller's own.
func (c *Client) Object(kind wire.Kind, name string) wire.Object {
	return wire.Object{Kind: kind, Owner: c.User(), Name: name}
}

// Tags returns the tags that every call presents. At first, those are the user's
// standing rights.
func (c *Client) Tags() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.tags)
}

// SetTags replaces them.
func (c *Client) SetTags(tags ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tags = slices.Clone(tags)
}

// Hold adds tags that others have handed on.
func (c *Client) Hold(tags ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tags = slices.Concat(c.tags, tags)
}

// Call asks the node for any operation of package wire.
func Call[Q, R any](ctx context.Context, c *Client, op wire.Op[Q, R], q Q) (R, error) {
	return exchange(ctx, c, op, q, wire.Extras{})
}

func exchange[Q, R any](ctx context.Context, c *Client, op wire.Op[Q, R], q Q, x wire.Extras) (R, error) {
	x.Tags = c.Tags()
	return op.Call(ctx, c.conn, q, x)
}

func do[Q any](ctx context.Context, c *Client, op wire.Op[Q, wire.None], q Q) error {
	_, err := Call(ctx, c, op, q)
	return err
}
