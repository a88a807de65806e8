package spread

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

// mostPacks is how many packs of other nodes' jobs a node keeps.
const mostPacks = 4

var errOver = wire.Errorf(wire.ErrMissing, "the job is over")

// An origin is what a job's home offers to the other nodes: its program, its packs and its inputs.
type origin struct {
	service *Service
	address address
	ctx     context.Context
	cancel  context.CancelCauseFunc
	users   gate
	started time.Time
	fault   func(node, text string)
	program program
	packs   map[string][]byte // by hash
	lease   Lease
	bin     *mem.Bin
	readers map[string]graph.Reader
	trace   *monitor.Trace // nil unless one is wanted

	ledger struct {
		sync.Mutex
		rack monitor.RackReport
		// engines holds the latest report of each session of each node.
		engines map[[2]string]json.RawMessage
		// loads has those of the job's own inputs and outputs, and of the network.
		loads monitor.Report
	}
}

// newOrigin takes a job's place on this node, for some works of which other nodes run
// the first. A quota is divided among the first of others. The caller calls publish and close.
func (s *Service) newOrigin(ctx context.Context, job Job, room int, others []string, works ...Work) (_ *origin, err error) {
	o := &origin{service: s, fault: job.Fault, address: address{rand.Text(), s.rack.Self()}, packs: map[string][]byte{}, readers: map[string]graph.Reader{}}
	p := &o.program
	*p = program{User: job.User, Ticket: job.Ticket, Inputs: map[string]stream.Layout{}, Stored: job.Stored, Holders: job.Holders, Room: room, Trace: job.Trace != nil}
	if p.Graph, err = works[0].Graph.Encode(); err != nil {
		return nil, staying{err.Error()}
	}
	if err := o.addPacks(job, works[0].Graph); err != nil {
		return nil, err
	}
	if o.lease, err = job.lease(ctx, room, works...); err != nil {
		return nil, err
	}
	if err = o.enlist(job, others); err == nil {
		o.bin, err = mem.NewBin(o.lease.Spare(), s.config.Scratch, o.lease.Meter())
	}
	if err != nil {
		_ = o.lease.Close() // nothing has run
		return nil, err
	}
	o.ctx, o.cancel = context.WithCancelCause(ctx)
	for _, slot := range works[0].Graph.Inputs {
		p.Inputs[slot.Name] = slot.Layout()
		if reader, ok := job.Inputs[slot.Name].(graph.Reader); ok {
			o.readers[slot.Name] = steady{reader, o, slot.Name}
		}
	}
	if o.started = time.Now(); p.Trace {
		o.trace = job.Trace()
	}
	o.ledger.engines = map[[2]string]json.RawMessage{}
	o.count(o.address.Home, monitor.NodeReport{})
	return o, nil
}

func (o *origin) addPacks(job Job, g *graph.Graph) error {
	if !slices.ContainsFunc(g.Nodes, fromPack) {
		return nil
	}
	packs, err := job.Packs()
	for _, pack := range packs {
		text, _ := json.Marshal(pack) // names and bytes always encode
		hash := hashOf(text)
		o.packs[hash], o.program.Packs = text, append(o.program.Packs, hash)
	}
	return err
}

func fromPack(n *graph.Node) bool {
	if n.Call != nil {
		for _, v := range n.Call.Task.Variants {
			if v.Pack != "" {
				return true
			}
		}
	}
	return false
}

func hashOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// A steady reader's reads last as long as the job, since its owner may take one that
// is given up for a failure.
type steady struct {
	graph.Reader
	origin *origin
	slot   string
}

func (s steady) Read(_ context.Context, member int, dst stream.View) error {
	defer s.origin.bear(monitor.Load{Cause: monitor.Source, Name: s.slot, Lanes: mostFetches}, time.Now())
	return s.Reader.Read(s.origin.ctx, member, dst)
}

// A timedFeed counts the time that its feed takes.
type timedFeed struct {
	graph.Feed
	origin *origin
	slot   string
}

func (f timedFeed) Next(ctx context.Context, dst []stream.View) (int, error) {
	defer f.origin.bear(monitor.Load{Cause: monitor.Source, Name: f.slot, Lanes: 1}, time.Now())
	return f.Feed.Next(ctx, dst)
}

// publish lets other nodes find the job. Its program and readers are final.
func (o *origin) publish() {
	o.service.mu.Lock()
	defer o.service.mu.Unlock()
	o.service.homes[o.address.Job] = o
}

// stop ends all that the job has under way, here and on other nodes.
func (o *origin) stop() {
	o.service.mu.Lock()
	delete(o.service.homes, o.address.Job)
	o.service.mu.Unlock()
	o.cancel(errOver)
	o.users.close()
}

// visit calls do with a job of this node's. Its context ends with the call or the job.
func (s *Service) visit(ctx context.Context, r *reply, a address, do func(context.Context, *origin) error) error {
	s.mu.Lock()
	o := s.homes[a.Job]
	s.mu.Unlock()
	if o == nil || !o.users.enter() {
		return errOver
	}
	defer o.users.leave()
	ctx, cancel := both(ctx, o.ctx)
	defer cancel()
	defer r.until(ctx)()
	return do(ctx, o)
}

func (s *Service) serveFollow(ctx context.Context, r *reply, a address) error {
	return s.visit(ctx, r, a, func(ctx context.Context, o *origin) error {
		p := o.program
		p.Age = time.Since(o.started)
		if err := send(r, p); err != nil {
			return err
		}
		if err := r.flush(); err != nil {
			return err
		}
		<-ctx.Done()
		return nil
	})
}

func (s *Service) servePack(ctx context.Context, r *reply, q packName) error {
	return s.visit(ctx, r, q.address, func(_ context.Context, o *origin) error {
		_, err := r.Write(o.packs[q.Hash])
		return err
	})
}

// A keptPack is one that a user's job has brought. Another user's job must bring it again.
type keptPack struct {
	user, hash string
	text       []byte
}

// fetchPacks returns the packs of a program, from its home unless this node has them.
func (s *Service) fetchPacks(ctx context.Context, a address, p *program) ([]wire.Pack, error) {
	packs := make([]wire.Pack, len(p.Packs))
	for i, hash := range p.Packs {
		kept := keptPack{user: p.User, hash: hash}
		s.mu.Lock()
		if at := slices.IndexFunc(s.packs, func(k keptPack) bool { return k.user == p.User && k.hash == hash }); at >= 0 {
			kept = s.packs[at]
		}
		s.mu.Unlock()
		if kept.text == nil {
			if err := packPath.call(ctx, s, a.Home, packName{a, hash}, func(r io.Reader) (err error) {
				if kept.text, err = io.ReadAll(io.LimitReader(r, wire.MaxMessage)); err == nil && hashOf(kept.text) != hash {
					err = errDamaged
				}
				return err
			}); err != nil {
				return nil, fmt.Errorf("fetch pack %.12s: %w", hash, err)
			}
			s.mu.Lock()
			s.packs = append(slices.Delete(s.packs, 0, max(len(s.packs)+1-mostPacks, 0)), kept)
			s.mu.Unlock()
		}
		if err := json.Unmarshal(kept.text, &packs[i]); err != nil {
			return nil, err
		}
	}
	return packs, nil
}

func (s *Service) serveRead(ctx context.Context, r *reply, q reading) error {
	return s.visit(ctx, r, q.address, func(ctx context.Context, o *origin) (err error) {
		// Each fragment is read while the one before it is sent.
		var sending errgroup.Group
		for _, f := range q.Fragments {
			var block *mem.Block
			block, err = o.load(ctx, f)
			if err = cmp.Or(sending.Wait(), err); err != nil {
				block.Free()
				return err
			}
			sending.Go(func() error {
				defer block.Free()
				defer o.moved(fed.Caller(ctx), "send "+f.Slot, f.Box, time.Now())
				_, err := r.Write(block.Bytes)
				return err
			})
		}
		return sending.Wait()
	})
}

// load returns a fragment of an input, followed by its checksum. The caller frees that, even after an error.
func (o *origin) load(ctx context.Context, f fragment) (*mem.Block, error) {
	reader := o.readers[f.Slot]
	if reader == nil || !f.fits(reader.Layout()) {
		return nil, wire.Errorf(wire.ErrUsage, "input %.80q has no fragment %v of member %d", f.Slot, f.Box, f.Member)
	}
	elem := reader.Layout().Members[f.Member].Type.Elem
	size := f.Box.Volume() * elem.Size()
	block, err := o.bin.Take(size + sumBytes)
	if err == nil {
		err = reader.Read(ctx, f.Member, cut.View(elem, f.Box, block.Bytes))
		binary.LittleEndian.PutUint64(block.Bytes[size:], xxh3.Hash(block.Bytes[:size]))
	}
	return block, err
}

// fits reports whether a fragment is a small enough part of a layout.
func (f fragment) fits(l stream.Layout) bool {
	if f.Member < 0 || f.Member >= len(l.Members) {
		return false
	}
	t := l.Members[f.Member].Type
	if len(f.Box) != len(t.Dims) || f.Box.Empty() || !t.Box().Contains(f.Box) {
		return false
	}
	size := float64(t.Elem.Size())
	for _, s := range f.Box {
		size *= float64(s.Len())
	}
	return size <= fragmentBytes
}
