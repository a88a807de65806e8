package cluster

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

func TestMembersCallAndTellEachOther(t *testing.T) {
	t.Parallel()
	a := found(t)
	b := a.admit(identity.Top)
	left, right := a.admit(identity.Node), b.admit(identity.Node)
	together(t, a, b, left, right)
	if !bytes.Equal(right.host.TagKey(), a.host.TagKey()) {
		t.Error("the nodes have different keys for tags")
	}

	// Beats cross three links.
	listener := must(nats.Connect("", nats.InProcessServer(&right.bus)))(t)
	defer listener.Close()
	must(must(listener.SubscribeSync(left.bus.subject(left.Self())))(t).NextMsg(2 * time.Minute))(t)

	const who fed.Path[bool, string] = "/who"
	entered := make(chan struct{})
	who.Handle(right, func(ctx context.Context, wait bool) (string, error) {
		if wait {
			close(entered)
			<-ctx.Done()
			return "", wire.ErrLost
		}
		return fed.Caller(ctx), nil
	})
	if caller := must(who.Call(t.Context(), left, right.Self(), false))(t); caller != left.Self() {
		t.Errorf("the caller is known as %q", caller)
	}
	while, cancel := fed.While(t.Context(), left, right.Self())
	defer cancel()
	go func() {
		<-entered
		right.stop()
	}()
	_, err := who.Call(t.Context(), left, right.Self(), true)
	refused(t, err, nil, "")
	<-while.Done()
	refused(t, context.Cause(while), fed.ErrGone, right.Self())
}

func TestCertificatesRenewWithTheFirstNodeDown(t *testing.T) {
	a := found(t)
	b := a.admit(identity.Top)
	c := a.admit(identity.Node)
	together(t, a, b, c)
	user := must(a.enrol(a.token(identity.User)))(t)
	// aged keeps an identity as it would be half way through its life.
	aged := func(id *identity.Identity, path string) {
		old := must(a.authority.certify(nil, time.Now().Add(-certificateLife/2), id.Peer, id.Certificate.PublicKey.(ed25519.PublicKey), certificateLife))(t)
		must(0, must(identity.New(id.Authority.Raw, old, id.Key()))(t).Save(path))(t)
	}
	a.stop()
	for _, n := range []*testNode{&b, &c} {
		n.stop()
		path := filepath.Join(n.dir, identityFile)
		aged(n.identity.Load(), path)
		*n = must(start(t, n.config))(t)
		racktest.Until(t, "the node has a new certificate", func() bool { return !must(identity.Load(path))(t).Due() })
	}
	together(t, b, c)

	path := filepath.Join(t.TempDir(), "ann.pem")
	t.Setenv(identity.Variable, path)
	if aged(user, path); !must(identity.Load(path))(t).Due() {
		t.Fatal("an old certificate is not due")
	}
	must(0, must(identity.Dial(t.Context(), c.address))(t).Close())(t)
	if renewed := must(identity.Load(path))(t); renewed.Due() || renewed.Peer != user.Peer {
		t.Errorf("the user is %+v until %v", renewed.Peer, renewed.Certificate.NotAfter)
	}
}

func TestWithNoNodeAtLevel0NoneIsAdmitted(t *testing.T) {
	t.Parallel()
	a := found(t)
	b := a.admit(identity.Node)
	together(t, a, b)
	user := must(a.enrol(a.token(identity.User)))(t)
	a.stop()
	_, err := start(t, configure(t, impatient, joining(t, a.token(identity.Node), b)))
	refused(t, err, identity.ErrUnanswered, a.address)

	b.stop()
	b = must(start(t, b.config))(t)
	if knock(t, b, doors["users"], user.TLS()) == nil {
		t.Error("the node that is left does not serve a remote user")
	}
	together(t, must(start(t, a.config))(t), b)
}

func TestAPortThatIsTakenIsNamed(t *testing.T) {
	t.Parallel()
	for port := range clientPort + 1 {
		config := configure(t)
		must(Init(config.State))(t)
		l := must(net.Listen("tcp", shift(config.Listen, port)))(t)
		defer l.Close()
		_, err := start(t, config)
		refused(t, err, nil, l.Addr().String())
	}
}

func TestBeatsGoOnOnceNATSHasClosedTheConnection(t *testing.T) {
	config := configure(t)
	must(Init(config.State))(t)
	c := must(Open(t.Context(), config, &host{}))(t)
	defer c.Close()
	must(0, c.bus.beat(nil))(t)
	c.bus.conn.Close()
	must(0, c.bus.beat(nil))(t)
}

func TestABeatFromBeforeARestartIsStale(t *testing.T) {
	r := roster{entries: map[string]*entry{}}
	first, second := fed.Member{ID: "a", Started: time.Unix(2, 0)}, fed.Member{ID: "a", Started: time.Unix(1, 0)} // its clock was set back
	r.hear(beat{first, 8})
	r.hear(beat{second, 1})
	first.Absent = "it has stopped"
	r.hear(beat{first, 9})
	if m, _ := r.find("a"); m.Absent != "" || !m.Started.Equal(second.Started) {
		t.Errorf("the node is %+v", m)
	}
}
