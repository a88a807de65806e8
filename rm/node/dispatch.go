package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/tag"
)

// The most tags that a call presents, and objects that it names.
const maxTags, maxNeeds = 64, 1024

// A Need is rights to an object.
type Need struct {
	Object wire.Object
	Rights wire.Rights
}

// A Call is one operation that a process has asked for.
type Call struct {
	*Process
	*wire.Request

	tags   []tag.Tag
	needs  []Need
	cancel context.CancelCauseFunc
}

// An operation decodes its arguments, and returns what it needs and what it does.
type operation func(c *Call) ([]Need, func(context.Context) (json.RawMessage, error), error)

var operations = map[string]operation{}

// handle declares an operation; call it from init. do runs only if the caller's
// tags meet every need, and its context ends if they cease to.
func handle[Q, R any](op wire.Op[Q, R], needs func(c *Call, q Q) []Need, do func(ctx context.Context, c *Call, q Q) (R, error)) {
	operations[string(op)] = func(c *Call) ([]Need, func(context.Context) (json.RawMessage, error), error) {
		q, err := op.Decode(c.Request)
		if err != nil {
			return nil, nil, err
		}
		return needs(c, q), func(ctx context.Context) (json.RawMessage, error) { return wire.Encode(do(ctx, c, q)) }, nil
	}
}

// onObject gives the needs of an operation whose argument is an object.
func onObject(rights wire.Rights) func(*Call, wire.Object) []Need {
	return func(_ *Call, o wire.Object) []Need { return []Need{{o, rights}} }
}

// atHome gives the needs of an operation on the caller's own environment.
func atHome[Q any](rights wire.Rights) func(*Call, Q) []Need {
	return func(c *Call, _ Q) []Need { return []Need{{c.Environment, rights}} }
}

// dispatch answers a call. It is the only way to an operation.
func (p *Process) dispatch(ctx context.Context, r *wire.Request) (reply json.RawMessage, err error) {
	n, c := p.node, &Call{Process: p, Request: r}
	defer func() { err = classify(err) }()
	defer n.survive(&err)
	op := operations[r.Op]
	if op == nil {
		return nil, wire.Errorf(wire.ErrUsage, "the node has no operation %.40q; use its version of accelnode", r.Op)
	}
	if size := len(r.Args) + valueBytes*bytes.Count(r.Args, []byte(",")) + len(r.In) + len(r.Out); size > smallCall {
		refund, err := n.charge(p.User, size, "this call")
		if err != nil {
			return nil, err
		}
		defer refund()
	}
	if c.tags, err = p.present(r.Tags); err != nil {
		return nil, err
	}
	needs, do, err := op(c)
	if err != nil {
		return nil, err
	}
	if len(needs) > maxNeeds {
		return nil, wire.Errorf(wire.ErrUsage, "a call names at most %d objects, not %d", maxNeeds, len(needs))
	}
	ctx, c.cancel = context.WithCancelCause(ctx)
	c.needs = needs
	defer c.watch()()
	if err := c.authorize(); err != nil {
		n.log.Warn(refused, "user", p.User, "operation", r.Op, "error", wire.Portable(err))
		return nil, err
	}
	return do(ctx)
}

// smallCall is the most bytes of a call that count against no quota, so that a
// user whose quota is full can still free it.
const smallCall = 16 << 10

// valueBytes is about the most that a value of JSON takes once it is decoded.
const valueBytes = 128

// presented is the tags of a call, which are usually those of the call before.
type presented struct {
	texts []string
	tags  []tag.Tag
}

func (p *Process) present(texts []string) ([]tag.Tag, error) {
	if last := p.presented.Load(); last != nil && slices.Equal(last.texts, texts) {
		return last.tags, nil
	}
	tags, err := parseTags(texts)
	if err == nil {
		p.presented.Store(&presented{texts, tags})
	}
	return tags, err
}

func parseTags(texts []string) (tags []tag.Tag, err error) {
	if len(texts) > maxTags {
		return nil, wire.Errorf(wire.ErrUsage, "a call presents at most %d tags, not %d", maxTags, len(texts))
	}
	tags = make([]tag.Tag, len(texts))
	for i, text := range texts {
		if tags[i], err = tag.Parse(text); err != nil {
			return nil, wire.Errorf(wire.ErrDenied, "tag %d of the call: %v", i+1, err)
		}
	}
	return tags, nil
}

// inAbsence returns a call that stands for a user who is not connected, with the tags that
// a job has kept. cancel is told once they cease to meet its needs, if it is watched.
func (n *Node) inAbsence(user string, tags []string, needs []Need, cancel context.CancelCauseFunc) (c *Call, err error) {
	c = &Call{Process: &Process{User: user, node: n}, needs: needs, cancel: cancel}
	c.tags, err = parseTags(tags)
	return c, err
}

// watch has the call checked again whenever a tag is revoked or one of its own
// expires, until stop is called.
func (c *Call) watch() (stop func()) {
	n := c.node
	var timers []*time.Timer
	for _, t := range c.tags {
		if at := t.Grant().Expires; !at.IsZero() {
			timers = append(timers, time.AfterFunc(time.Until(at)+time.Millisecond, c.recheck))
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.calls[c] = true
	return func() {
		for _, t := range timers {
			t.Stop()
		}
		c.cancel(nil)
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.calls, c)
	}
}

func (c *Call) recheck() {
	if err := c.authorize(); err != nil {
		c.cancel(err)
	}
}

// recheck ends the calls under way whose tags no longer meet their needs.
func (n *Node) recheck() {
	n.mu.Lock()
	calls := slices.Collect(maps.Keys(n.calls))
	n.mu.Unlock()
	for _, c := range calls {
		c.recheck()
	}
}

func (c *Call) authorize() error {
	for _, need := range c.needs {
		if err := c.check(need); err != nil {
			return err
		}
	}
	return nil
}

// may reports whether the call's tags give rights to an object. Operations use it
// to leave out of a reply what the caller is not to see.
func (c *Call) may(o wire.Object, rights wire.Rights) bool { return c.check(Need{o, rights}) == nil }

// check is the one place where tags are judged. A tag counts if it covers the
// need, is genuine and in force for this user, and its issuer still has the right.
func (c *Call) check(need Need) error {
	why := errors.New("no tag gives that right; ask its owner for one, and pass it with --tag-file")
	if need.Object.Kind == wire.Device {
		why = errors.New("no tag gives that right; the node's configuration grants it, with devices for x and load_code for w")
	} else if need.Object.Kind == wire.Environment && need.Object.Owner == wire.Any {
		why = errors.New("no tag gives that right; root and the node's own user have it, and the node's configuration grants it with admin")
	}
	for _, t := range c.tags {
		if !tag.Allows(t.Grant(), need.Object, need.Rights) {
			continue
		}
		if why = c.node.tags.Check(t, c.User, time.Now()); why != nil {
			continue
		}
		if c.node.entitled(t.Issuer(), need) {
			return nil
		}
		why = fmt.Errorf("tag %v is from %s, who no longer has that right", t, t.Issuer())
	}
	return wire.Errorf(wire.ErrDenied, "%s is denied %v on %.300q: %v", c.User, need.Rights, need.Object, why)
}

// survive turns a panic into an error, when it is deferred.
func (n *Node) survive(err *error) {
	if p := recover(); p != nil {
		n.log.Error("panic", "value", fmt.Sprint(p), "stack", string(debug.Stack()))
		*err = errors.New("the node failed at this by a fault of its own, and has logged the details")
	}
}

// classify gives the resource manager's errors their classes on the wire.
func classify(err error) error {
	switch {
	case errors.Is(err, rm.ErrUsage):
		return wire.Errorf(wire.ErrUsage, "%v", err)
	case errors.Is(err, rm.ErrBusy):
		return wire.Errorf(wire.ErrBusy, "%v", err)
	}
	return err
}
