package racktest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// chunk is the most that a relay reads at once, and bulk the least that is surely no control message.
const chunk, bulk = 64 << 10, 8 << 10

// A relay is the cable of a node. It listens at the node's advertised address, and
// also governs the connections that the node makes to other relays. A nil one does nothing.
type relay struct {
	node             *Node
	cut              atomic.Bool
	corrupt          atomic.Int64 // chunks yet to be damaged
	damaged, carried atomic.Int64
	in, out          *rate.Limiter

	stop    func()
	running sync.WaitGroup
}

func newRelay(n *Node) *relay {
	return &relay{node: n, in: rate.NewLimiter(rate.Inf, chunk), out: rate.NewLimiter(rate.Inf, chunk)}
}

// Cut holds all traffic to and from the node, as a pulled cable does. Its socket still works.
func (n *Node) Cut() { n.relay.cut.Store(true) }

// Heal undoes Cut.
func (n *Node) Heal() { n.relay.cut.Store(false) }

// Corrupt flips a bit in each of the next few large chunks to or from the node.
func (n *Node) Corrupt(chunks int) { n.relay.corrupt.Store(int64(chunks)) }

// Corrupted returns how many chunks that has hit so far.
func (n *Node) Corrupted() int { return int(n.relay.damaged.Load()) }

// Limit caps the traffic to the node, and that from it.
func (n *Node) Limit(bitsPerSecond float64) {
	n.relay.in.SetLimit(rate.Limit(bitsPerSecond / 8))
	n.relay.out.SetLimit(rate.Limit(bitsPerSecond / 8))
}

// Carried returns the bytes that have gone to and from the node.
func (n *Node) Carried() int { return int(n.relay.carried.Load()) }

func (r *relay) isCut() bool { return r != nil && r.cut.Load() }

func (r *relay) open() error {
	if r == nil {
		return nil
	}
	listeners, err := listen(r.node.Address)
	life, stop := context.WithCancel(context.Background())
	r.stop = func() {
		stop()
		closeAll(listeners)
	}
	for i, l := range listeners {
		r.running.Go(func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				r.running.Go(func() { r.serve(life, conn, Port(r.node.listen, i)) })
			}
		})
	}
	return err
}

func (r *relay) close() {
	if r != nil && r.stop != nil {
		r.stop()
		r.running.Wait()
	}
}

func (r *relay) serve(life context.Context, caller net.Conn, address string) {
	defer caller.Close()
	from := r.node.rack.relayOf(caller)
	node, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer node.Close()
	ctx, cancel := context.WithCancel(life)
	r.running.Go(func() {
		defer cancel()
		carry(ctx, caller, node, from, r)
	})
	r.running.Go(func() {
		defer cancel()
		carry(ctx, node, caller, r, from)
	})
	<-ctx.Done()
}

// carry copies one direction of a connection.
func carry(ctx context.Context, src, dst net.Conn, from, to *relay) {
	buf := make([]byte, chunk)
	for {
		n, err := src.Read(buf)
		for (from.isCut() || to.isCut()) && ctx.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		if err != nil || from.out.WaitN(ctx, n) != nil || to.in.WaitN(ctx, n) != nil {
			return
		}
		for i, r := range []*relay{from, to} {
			r.carried.Add(int64(n))
			if left := r.corrupt.Load(); n >= bulk && left > 0 && r.corrupt.CompareAndSwap(left, left-1) {
				buf[n/2+i] ^= 1
				r.damaged.Add(1)
			}
		}
		if _, err := dst.Write(buf[:n]); err != nil {
			return
		}
	}
}
