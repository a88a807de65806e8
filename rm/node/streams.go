package node

import (
	"context"
	"fmt"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node/live"
)

func init() {
	handle(wire.CreateStream, atHome[wire.NewStream](wire.Write), createStream)
	handle(wire.WriteStream, func(_ *Call, q wire.Region) []Need { return []Need{{q.Object, wire.Write}} }, writeStream)
	handle(wire.DemandStream, func(_ *Call, q wire.Region) []Need { return []Need{{q.Object, wire.Read}} }, demandStream)
	handle(wire.ReleaseStream, func(_ *Call, q wire.Position) []Need { return []Need{{q.Object, wire.Read}} }, releaseStream)
	handle(wire.EndStream, func(_ *Call, q wire.Position) []Need { return []Need{{q.Object, wire.Write}} }, endStream)
	handle(wire.Describe, onObject(wire.Read), describeStream)
}

func (n *Node) liveStream(o wire.Object) (*live.Stream, error) {
	if o.Kind != wire.Stream {
		return nil, wire.Errorf(wire.ErrUsage, "%v is not a stream", o)
	}
	return find[*live.Stream](n, o)
}

func createStream(_ context.Context, c *Call, q wire.NewStream) (wire.None, error) {
	bytes, err := live.Size(q.Layout, q.Window)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, c.lodge(wire.Stream, q.Name, bytes+len(c.Args), func() interface{ Close(error) } { return live.New(q.Layout, q.Window) })
}

// region returns a live stream, and a call's samples as a view of it.
func (c *Call) region(q wire.Region, samples []byte) (*live.Stream, stream.View, error) {
	s, err := find[*live.Stream](c.node, q.Object)
	if err != nil {
		return nil, stream.View{}, err
	}
	members := s.Layout().Members
	if q.Member < 0 || q.Member >= len(members) {
		return nil, stream.View{}, wire.Errorf(wire.ErrUsage, "%v has %d members, so none is number %d", q.Object, len(members), q.Member)
	}
	views, err := wire.Unpack(samples, members[q.Member:][:1], []stream.Box{q.Box})
	if err != nil {
		return nil, stream.View{}, err
	}
	return s, views[0], nil
}

func writeStream(ctx context.Context, c *Call, q wire.Region) (wire.None, error) {
	s, v, err := c.region(q, c.In)
	if err == nil {
		err = checkRange(q.Object.String(), s.Layout().Members[q.Member].Type.Elem, v)
	}
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, s.Write(ctx, q.Member, v)
}

// reader returns the process's name as a reader of a stream. It holds back the
// stream's window until it ends, or until the tags of its latest call cease to work.
func (c *Call) reader(s *live.Stream) string {
	name := c.Environment.Name
	claim := &Call{Process: c.Process, tags: c.tags, needs: c.needs, cancel: func(cause error) {
		if cause != nil {
			s.Leave(name)
		}
	}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for other, stop := range c.reading {
		if other == s || other.Closed() {
			stop()
			delete(c.reading, other)
		}
	}
	c.reading[s] = claim.watch()
	return name
}

func demandStream(ctx context.Context, c *Call, q wire.Region) (int, error) {
	s, v, err := c.region(q, c.Out)
	if err != nil {
		return 0, err
	}
	return s.Demand(ctx, c.reader(s), q.Member, v)
}

func releaseStream(_ context.Context, c *Call, q wire.Position) (wire.None, error) {
	s, err := find[*live.Stream](c.node, q.Object)
	if err == nil {
		s.Release(c.reader(s), q.At)
	}
	return wire.None{}, err
}

func endStream(_ context.Context, c *Call, q wire.Position) (wire.None, error) {
	s, err := find[*live.Stream](c.node, q.Object)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, s.End(q.At)
}

func describeStream(_ context.Context, c *Call, o wire.Object) (stream.Layout, error) {
	s, err := c.node.liveStream(o)
	if err != nil {
		return stream.Layout{}, err
	}
	return s.Layout(), nil
}

func (j *Job) streamSource(o wire.Object) (graph.Source, error) {
	s, err := j.node.liveStream(o)
	if err != nil {
		return nil, err
	}
	feed := live.Feed{Stream: s, Reader: newID()}
	s.Release(feed.Reader, 0) // so that it keeps what the job has yet to read
	j.onEnd(func() { s.Leave(feed.Reader) })
	return feed, nil
}

func (j *Job) streamSink(o wire.Object) (graph.Writer, error) {
	s, err := j.node.liveStream(o)
	if err != nil {
		return nil, err
	}
	w := &live.Writer{To: s}
	j.atEnd(func(err error) error {
		if err == nil {
			return w.End()
		}
		if w.Begun() { // or its readers would wait for ever
			s.Close(fmt.Errorf("job %s, which was writing %v, did not finish", j.ID, o))
		}
		return err
	})
	return w, nil
}
