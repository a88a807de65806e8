package node_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/tag"
)

// Two Unix users with no names.
const annUID, bobUID = 61001, 61002

// A scene has objects of Ann's, and Bob, who calls on them or on his own.
type scene struct {
	*testing.T
	ctx            context.Context
	node           *nodetest.Node
	ann, bob, root *client.Client
	// self is another process of Bob's, which keeps his standing tags.
	self *client.Client
}

// A guarded call succeeds only with some rights to an object, which owner can grant.
type guarded struct {
	owner  *client.Client
	object wire.Object
	rights wire.Rights
	call   func() error
	others []string // the tags for its other needs
	// lacking is what owner cannot grant.
	lacking wire.Rights
}

func (s scene) grant(owner *client.Client, o wire.Object, rights wire.Rights) string {
	return must(owner.Grant(s.ctx, wire.Grant{Object: o, Rights: rights}))(s)
}

// stream returns a live stream of Ann's, of four bytes.
func (s scene) stream(written bool) wire.Object {
	live := must(s.ann.Create(s.ctx, "s", ramp(4).Layout(), 0))(s)
	if written {
		ok(s, live.Write(s.ctx, 0, ramp(4).View(0)))
	}
	return live.Object
}

func (s scene) task() wire.Object {
	return must(s.ann.Define(s.ctx, wire.Procedure{Name: "p", Script: plusOne}))(s)
}

// ask returns a call of any operation by Bob.
func ask[Q, R any](s scene, op wire.Op[Q, R], q Q) func() error {
	return func() error {
		_, err := client.Call(s.ctx, s.bob, op, q)
		return err
	}
}

func (s scene) anns(o wire.Object, rights wire.Rights, call func() error) guarded {
	return guarded{owner: s.ann, object: o, rights: rights, call: call}
}

func (s scene) own(rights wire.Rights, call func() error) guarded {
	return guarded{owner: s.self, object: s.bob.Environment(), rights: rights, call: call}
}

// running returns a job of Bob's that needs some rights, and has all else.
func (s scene) running(owner *client.Client, o wire.Object, rights wire.Rights, change func(*client.Job)) guarded {
	job, _ := scripted(s, plusOne, ramp(4))
	change(&job)
	g := guarded{owner: owner, object: o, rights: rights, call: func() error { return s.bob.Run(s.ctx, job) }}
	for _, other := range []wire.Object{s.bob.Environment(), cpu} {
		if other != o {
			g.others = append(g.others, s.grant(s.self, other, wire.Execute))
		}
	}
	return g
}

func (s scene) job() (string, wire.Object) {
	j := hold(s.T, s.ann)
	s.Cleanup(func() { _ = j.wait() })
	return j.id, s.ann.Object(wire.Job, j.id)
}

var cpu = wire.Object{Kind: wire.Device, Name: "cpu"}

// guards has a row for each operation and kind of object, named by both.
var guards = map[string]func(s scene) guarded{
	"run environment": func(s scene) guarded {
		return s.running(s.self, s.bob.Environment(), wire.Execute, func(*client.Job) {})
	},
	"run device": func(s scene) guarded { return s.running(s.root, cpu, wire.Execute, func(*client.Job) {}) },
	"run task": func(s scene) guarded {
		o := s.task()
		return s.running(s.ann, o, wire.Execute, func(j *client.Job) { j.Graph, j.Task = nil, o })
	},
	"run input": func(s scene) guarded {
		o := s.stream(true)
		return s.running(s.ann, o, wire.Read, func(j *client.Job) { j.Inputs["x"] = client.Ref{Object: o} })
	},
	"run output": func(s scene) guarded {
		o := s.stream(false)
		return s.running(s.ann, o, wire.Write, func(j *client.Job) { j.Outputs["out"] = client.Ref{Object: o} })
	},
	"status environment": func(s scene) guarded { return s.own(wire.Read, ask(s, wire.Status, wire.StatusRequest{})) },
	"status job": func(s scene) guarded {
		id, o := s.job()
		return s.anns(o, wire.Read, ask(s, wire.Status, wire.StatusRequest{IDs: []string{id}}))
	},
	"cancel job": func(s scene) guarded {
		id, o := s.job()
		return s.anns(o, wire.Write, ask(s, wire.Cancel, id))
	},
	"tag.grant environment": func(s scene) guarded {
		return s.own(wire.Read, ask(s, wire.GrantTag, wire.Grant{Object: s.bob.Environment(), Rights: wire.Read}))
	},
	"tag.revoke environment": func(s scene) guarded {
		return s.anns(s.ann.Object(wire.Environment, wire.Any), wire.Write, ask(s, wire.RevokeTag, s.grant(s.ann, s.stream(false), wire.Read)))
	},
	"list environment": func(s scene) guarded {
		return s.anns(s.ann.Environment(), wire.Read, ask(s, wire.List, s.ann.Environment()))
	},
	"remove environment": func(s scene) guarded {
		return s.anns(s.ann.Environment(), wire.Write, ask(s, wire.Remove, s.ann.Environment()))
	},
	"remove stream": func(s scene) guarded {
		o := s.stream(false)
		return s.anns(o, wire.Write, ask(s, wire.Remove, o))
	},
	"remove task": func(s scene) guarded {
		o := s.task()
		return s.anns(o, wire.Write, ask(s, wire.Remove, o))
	},
	"describe stream": func(s scene) guarded {
		o := s.stream(false)
		return s.anns(o, wire.Read, ask(s, wire.Describe, o))
	},
	"pack.load device": func(s scene) guarded {
		dir := filepath.Join(s.TempDir(), "soften")
		must(pack.Scaffold(dir, kernels.Registry()))(s)
		return guarded{
			owner: s.root, object: wire.Object{Kind: wire.Device, Name: wire.Any}, rights: wire.Write, call: func() error { return s.bob.LoadPack(s.ctx, dir) },
			others: []string{s.grant(s.self, s.bob.Environment(), wire.Write)},
		}
	},
	"stream.create environment": func(s scene) guarded {
		return s.own(wire.Write, ask(s, wire.CreateStream, wire.NewStream{Name: "s", Layout: ramp(4).Layout()}))
	},
	"stream.write stream": func(s scene) guarded {
		o := s.stream(false)
		return s.anns(o, wire.Write, func() error { return s.bob.Stream(o).Write(s.ctx, 0, ramp(4).View(0)) })
	},
	"stream.demand stream": func(s scene) guarded {
		o := s.stream(true)
		return s.anns(o, wire.Read, func() error {
			_, err := s.bob.Stream(o).Demand(s.ctx, 0, ramp(4).View(0))
			return err
		})
	},
	"stream.release stream": func(s scene) guarded {
		o := s.stream(true)
		return s.anns(o, wire.Read, ask(s, wire.ReleaseStream, wire.Position{Object: o, At: 1}))
	},
	"stream.end stream": func(s scene) guarded {
		o := s.stream(true)
		return s.anns(o, wire.Write, ask(s, wire.EndStream, wire.Position{Object: o, At: 4}))
	},
	"task.define environment": func(s scene) guarded {
		return s.own(wire.Write, ask(s, wire.DefineTask, wire.Procedure{Name: "p", Script: plusOne}))
	},
	"task.read task": func(s scene) guarded {
		o := s.task()
		return s.anns(o, wire.Read, ask(s, wire.ReadTask, o))
	},
}

func TestEveryOperationHasAGuardThatIsTested(t *testing.T) {
	tested := []string{string(wire.Hello)}
	for name := range guards {
		tested = append(tested, strings.Fields(name)[0])
	}
	for _, op := range node.Operations() {
		if !slices.Contains(tested, op) {
			t.Errorf("guards has no row for %s", op)
		}
	}
}

func derive(t testing.TB, text string, g wire.Grant) string {
	t.Helper()
	return must(must(tag.Parse(text))(t).Derive(g))(t).Text()
}

// strengthen rewrites the rights in a tag of one link.
func strengthen(t *testing.T, text string, from, to wire.Rights) string {
	parts := strings.Split(text, ".")
	link := must(base64.RawURLEncoding.DecodeString(parts[1]))(t)
	parts[1] = base64.RawURLEncoding.EncodeToString(bytes.Replace(link, fmt.Appendf(nil, `"rights":%d`, from), fmt.Appendf(nil, `"rights":%d`, to), 1))
	return strings.Join(parts, ".")
}

func TestOnlyTheRightTagIsAccepted(t *testing.T) {
	n := nodetest.Start(t, node.Config{})
	for name, setUp := range guards {
		t.Run(name, func(t *testing.T) {
			for _, user := range []int{annUID, bobUID} { // the last row's objects must be gone
				eventually(func() bool { _, connections := n.Held(fmt.Sprint(user)); return connections == 0 })
			}
			s := scene{t, t.Context(), n, dialAs(t, n, annUID), dialAs(t, n, bobUID), n.Dial(), dialAs(t, n, bobUID)}
			if s.ann.User() != fmt.Sprint(annUID) || s.bob.User() != fmt.Sprint(bobUID) {
				t.Fatalf("the callers are known as %s and %s", s.ann.User(), s.bob.User())
			}
			g := setUp(s)
			right, weaker := s.grant(g.owner, g.object, g.rights), s.grant(g.owner, g.object, wire.AllRights&^g.rights&^g.lacking)
			revoked := s.grant(g.owner, g.object, g.rights)
			ok(t, g.owner.Revoke(s.ctx, revoked))
			// A holder may try to drop the link that weakened its tag.
			parts := strings.Split(derive(t, right, wire.Grant{Expires: time.Unix(1, 0)}), ".")
			type attempt struct {
				tags []string
				why  string
			}
			attempts := map[string]attempt{
				"none":                   {nil, "no tag"},
				"weaker":                 {[]string{weaker}, "no tag"},
				"for another object":     {[]string{s.grant(s.ann, s.ann.Object(wire.Any, "other"), wire.AllRights)}, "no tag"},
				"expired":                {[]string{strings.Join(parts, ".")}, "expired"},
				"revoked":                {[]string{revoked}, "revoked"},
				"derived from a revoked": {[]string{derive(t, revoked, wire.Grant{})}, "revoked"},
				"altered":                {[]string{strengthen(t, weaker, wire.AllRights&^g.rights&^g.lacking, g.rights)}, "altered"},
				"cut short":              {[]string{strings.Join(slices.Delete(parts, 2, 3), ".")}, "altered"},
				"another user's":         {[]string{derive(t, right, wire.Grant{To: s.ann.User()})}, "works only for"},
				"Ann's standing ones":    {s.ann.Tags(), ""},
			}
			if g.owner == s.ann {
				attempts["Bob's standing ones"] = attempt{s.self.Tags(), "no tag"}
			}
			for name, a := range attempts {
				s.bob.SetTags(slices.Concat(g.others, a.tags)...)
				t.Run(name, func(t *testing.T) { refused(t, g.call(), wire.ErrDenied, a.why, g.object.String()) })
			}
			s.bob.SetTags(append(g.others, derive(t, right, wire.Grant{To: s.bob.User(), Expires: time.Now().Add(time.Hour)}))...)
			ok(t, g.call())
		})
	}
}

func TestLosingATagEndsWhatItBegan(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{}), t.Context()
	ann, bob := n.As("ann"), n.As("bob")
	live := must(ann.Create(ctx, "s", ramp(4).Layout(), 0))(t)
	granted := must(ann.Grant(ctx, wire.Grant{Object: live.Object, Rights: wire.Read}))(t)
	job, _ := scripted(t, plusOne, client.NewRef(live.Object, ramp(4).Layout()))

	standing := bob.Tags()
	bob.Hold(derive(t, granted, wire.Grant{Expires: time.Now().Add(50 * time.Millisecond)}))
	refused(t, bob.Run(ctx, job), wire.ErrDenied, "expired")

	bob.SetTags(append(standing, granted)...)
	wait := background(func() error { return bob.Run(ctx, job) })
	eventually(func() bool {
		return slices.ContainsFunc(n.Jobs(), func(j *node.Job) bool { return j.Status().State == wire.Running })
	})
	ok(t, ann.RevokeAll(ctx))
	refused(t, wait(), wire.ErrDenied, "revoked")
	works(t, ann) // her standing tags are spared
}

func TestAReaderWhoseTagIsRevokedNoLongerHoldsBackTheWriter(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{}), t.Context()
	ann, bob := n.As("ann"), n.As("bob")
	live := must(ann.Create(ctx, "s", ramp(4).Layout(), 2))(t)
	bob.Hold(must(ann.Grant(ctx, wire.Grant{Object: live.Object, Rights: wire.Read}))(t))
	ok(t, bob.Stream(live.Object).Release(ctx, 0))
	ok(t, live.Release(ctx, 2))
	written := background(func() error { return live.Write(ctx, 0, ramp(4).View(0)) })
	ok(t, ann.RevokeAll(ctx))
	ok(t, written())
}

func TestABorrowedTagGrantsNothingNew(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{}), t.Context()
	ann, bob := n.As("ann"), n.As("bob")
	all := wire.Grant{Object: ann.Object(wire.Any, wire.Any), Rights: wire.AllRights}
	bob.Hold(must(ann.Grant(ctx, all))(t))
	_, err := bob.Grant(ctx, all)
	refused(t, err, wire.ErrDenied, "bob does not own")
}

func TestTagsAndRevocationsOutliveTheNodeButNotTheirIssuersRights(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	config := node.Config{Default: node.User{Devices: []string{}}, Users: map[string]node.User{"ann": {Devices: []string{"CPU"}}}}
	n := nodetest.StartIn(t, dir, config)
	ann := n.As("ann")
	kept, revoked := must(ann.Grant(ctx, wire.Grant{Object: cpu, Rights: wire.Execute}))(t), must(ann.Grant(ctx, wire.Grant{Object: cpu, Rights: wire.Execute}))(t)
	ok(t, ann.Revoke(ctx, revoked))
	n.Stop()

	job, _ := scripted(t, plusOne, ramp(4))
	n = nodetest.StartIn(t, dir, config)
	bob := n.As("bob")
	bob.Hold(revoked)
	refused(t, bob.Run(ctx, job), wire.ErrDenied, "revoked")
	bob.Hold(kept)
	works(t, bob)
	n.Stop()

	config.Users = nil
	bob = nodetest.StartIn(t, dir, config).As("bob")
	bob.Hold(kept)
	refused(t, bob.Run(ctx, job), wire.ErrDenied, "ann, who no longer has that right")
}

func TestSecretsStayOutOfLogsAndErrors(t *testing.T) {
	dir := t.TempDir()
	logFile := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer logFile.Close()
	n := must(node.Open(dir, node.Config{}, slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug}))))(t)
	ctx, stop := context.WithCancel(t.Context())
	served := background(func() error { return n.Serve(ctx) })
	c := must(client.Dial(ctx, dir))(t)
	granted := must(c.Grant(ctx, wire.Grant{Object: c.Environment(), Rights: wire.AllRights}))(t)
	ok(t, c.Revoke(ctx, granted))
	secrets := append(c.Tags(), granted)
	c.SetTags(granted)
	err := c.Run(ctx, client.Job{Task: c.Object(wire.Task, "p"), Outputs: map[string]graph.Writer{"out": media.NewMemory(stream.Layout{})}})
	refused(t, err, wire.ErrDenied, "revoked")
	c.Close()
	stop()
	ok(t, served())

	parsed := must(tag.Parse(granted))(t)
	said := fmt.Sprintf("%s %v %v %+v %#v", must(os.ReadFile(logFile.Name()))(t), err, parsed, &parsed, parsed)
	for _, want := range []string{"tag granted", "tag revoked", "refused", "tag=" + parsed.String()} {
		if !strings.Contains(said, want) {
			t.Errorf("the log lacks %q:\n%s", want, said)
		}
	}
	for _, secret := range secrets {
		if strings.Contains(said, secret[strings.LastIndex(secret, ".")+1:]) {
			t.Errorf("a signature shows in %s", said)
		}
	}
	for _, entry := range must(os.ReadDir(dir))(t) {
		if mode := must(entry.Info())(t).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("others can use %s: %v", entry.Name(), mode)
		}
	}
}
