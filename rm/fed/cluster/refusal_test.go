package cluster

import (
	"bufio"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

// A door is something that a node serves on a port.
type door struct {
	port             int
	protocol         string
	request, welcome string
}

func post(path, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: node\r\n%s: %d\r\nContent-Length: %d\r\n\r\n%s", path, protocolHeader, fed.Protocol, len(body), body)
}

var doors = map[string]door{
	"members": {0, "http/1.1", post(string(probePath), "{}"), "HTTP/1.1 200"},
	"certify": {0, "http/1.1", post(string(identity.Certify), `{"protocol":1,"key":"`+strings.Repeat("A", 43)+`="}`), "HTTP/1.1 200"},
	"users":   {0, identity.ClientProtocol, "", "hello ann"},
	"leaves":  {leafPort, "", "", "INFO"},
	"routes":  {routePort, "", "", "INFO"},
	"clients": {clientPort, "", "", "INFO"},
}

// knock returns the open connection if a peer is let in at a door. With no settings, it speaks no TLS.
func knock(t *testing.T, n testNode, d door, config *tls.Config) net.Conn {
	conn := must(net.Dial("tcp", shift(n.address, d.port)))(t)
	t.Cleanup(func() { _ = conn.Close() })
	request, speaker := d.request, conn
	if config == nil {
		request += "CONNECT {}\r\nPING\r\n"
	} else {
		if config = config.Clone(); d.protocol != "" {
			config.NextProtos = []string{d.protocol}
		}
		speaker = tls.Client(conn, config)
	}
	_, _ = io.WriteString(speaker, request)
	if line, _ := bufio.NewReader(speaker).ReadString('\n'); !strings.HasPrefix(line, d.welcome) {
		return nil
	}
	return speaker
}

func TestEveryPortLetsInOnlyThoseWhoBelong(t *testing.T) {
	t.Parallel()
	n := found(t)
	enrolled := func(role identity.Role) *identity.Identity { return must(n.enrol(n.token(role)))(t) }
	removed, removedUser := enrolled(identity.Top), enrolled(identity.User)
	must(n.Expel(t.Context(), removed.ID, false))(t)
	must(n.Expel(t.Context(), "ann", false))(t)
	racktest.Until(t, "NATS has restarted", func() bool { return !n.purge.Load() })
	n.stop() // what it refuses, it must remember
	n = must(start(t, n.config))(t)

	showing := func(id *identity.Identity) *tls.Config {
		config := n.identity.Load().TLS()
		config.GetClientCertificate = id.TLS().GetClientCertificate
		return config
	}
	issued := func(a authority, p identity.Peer, life time.Duration) *tls.Config {
		p.ID = newID()
		return showing(must(a.issue(n.admissions(), p, newKey(), life))(t))
	}
	anonymous := n.identity.Load().TLS()
	anonymous.GetClientCertificate = nil
	spent := n.token(identity.Top)
	must(n.enrol(spent))(t)
	top, user := identity.Peer{Role: identity.Top}, enrolled(identity.User)
	signed := func(p identity.Peer, key ed25519.PrivateKey) *tls.Config {
		return showing(must(n.authority.issue(nil, p, key, time.Hour))(t))
	}
	for name, peer := range map[string]struct {
		config *tls.Config
		enters []string
	}{
		"a node at level 0":         {showing(enrolled(identity.Top)), []string{"members", "certify", "leaves", "routes", "clients"}},
		"a node below":              {showing(enrolled(identity.Node)), []string{"members", "certify", "leaves"}},
		"a user":                    {showing(enrolled(identity.User)), []string{"users", "certify"}},
		"a token":                   {showing(n.token(identity.Top)), []string{"certify"}},
		"a user's token":            {showing(n.token(identity.User)), []string{"certify"}},
		"a spent token":             {config: showing(spent)},
		"an expired token":          {config: issued(n.authority, identity.Peer{Role: identity.Top, Token: true}, -time.Minute)},
		"an expired certificate":    {config: issued(n.authority, top, -time.Minute)},
		"a node of another rack":    {config: issued(must(newAuthority())(t), top, time.Hour)},
		"a removed node":            {config: showing(removed)},
		"a removed user":            {config: showing(removedUser)},
		"what a removed node signs": {config: signed(identity.Peer{ID: newID(), Role: identity.Top}, newKey())},
		"its token":                 {config: signed(identity.Peer{ID: newID(), Role: identity.Top, Token: true}, newKey())},
		"a user that it promotes":   {config: signed(identity.Peer{ID: user.ID, Role: identity.Top}, user.Key())},
		"a user that it renames":    {config: signed(identity.Peer{ID: user.ID, Role: identity.User, Name: "root"}, user.Key())},
		"no certificate":            {config: anonymous},
		"no TLS":                    {},
	} {
		for at, d := range doors {
			if got, want := knock(t, n, d, peer.config) != nil, slices.Contains(peer.enters, at); got != want {
				t.Errorf("%s, at the door for %s: let in is %v", name, at, got)
			}
		}
	}
}

func TestANodeTrustsOnlyNodesOfItsRack(t *testing.T) {
	t.Parallel()
	n, other := found(t), found(t)
	_, err := other.enrol(n.token(identity.Node))
	refused(t, err, wire.ErrDenied, "not a node of this rack")

	user := must(n.enrol(n.token(identity.User)))(t)
	l := must(tls.Listen("tcp", racktest.FreeAddress(t), &tls.Config{Certificates: []tls.Certificate{*user.Shown()}}))(t)
	defer l.Close()
	go func() {
		if conn, err := l.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	_, err = n.dialAddress(t.Context(), l.Addr().String())
	refused(t, identity.Explain(err), wire.ErrDenied, "not a node of this rack")
}

func TestRemovalEndsOpenConnectionsOnEveryNode(t *testing.T) {
	t.Parallel()
	a := found(t)
	b := a.admit(identity.Node)
	c := a.admit(identity.Node)
	together(t, a, b, c)
	user := knock(t, b, doors["users"], must(a.enrol(a.token(identity.User)))(t).TLS())
	if user == nil {
		t.Fatal("the user was not let in")
	}
	must(a.Expel(t.Context(), "ann", false))(t)
	_, _ = io.Copy(io.Discard, user) // it ends

	racktest.Until(t, "it is linked", func() bool { return c.bus.parent() == a.Self() })
	must(b.Expel(t.Context(), c.address, false))(t)
	together(t, a, b)
	together(t, c)
	salt := func(n testNode) any { return n.host.(*host).salt.Load() }
	if salt(a) == "" || salt(a) != salt(b) || salt(c) != "" {
		t.Error("the members lack a common salt for tags, or the removed node has one")
	}
	racktest.Until(t, "only the member is linked", func() bool { return c.bus.parent() == "" && b.bus.parent() == a.Self() })
	racktest.Until(t, "it knows why", func() bool {
		return slices.ContainsFunc(c.Absent(), func(m fed.Member) bool { return strings.Contains(m.Absent, "removed") })
	})

	_, err := b.Expel(t.Context(), a.Self(), false)
	refused(t, err, wire.ErrUsage, "last node at level 0")
	_, err = b.Expel(t.Context(), b.Self(), false)
	refused(t, err, wire.ErrUsage, "ask another")
	_, err = b.Expel(t.Context(), "ann", false)
	refused(t, err, wire.ErrMissing, "no node or remote user")
}

func TestATokenAdmitsOneWhereverItIsSpent(t *testing.T) {
	t.Parallel()
	a := found(t)
	b := a.admit(identity.Top)
	together(t, a, b)
	token := a.token(identity.User)
	var admitted atomic.Int32
	var tries sync.WaitGroup
	for _, n := range []testNode{a, b, a, b} {
		tries.Go(func() {
			if _, err := n.enrol(token); err == nil {
				admitted.Add(1)
			} else {
				refused(t, err, wire.ErrDenied, "was spent")
			}
		})
	}
	if tries.Wait(); admitted.Load() != 1 {
		t.Errorf("it admitted %d", admitted.Load())
	}

	stale := must(a.authority.issue(nil, identity.Peer{ID: newID(), Role: identity.Node, Token: true}, newKey(), -time.Minute))(t)
	_, err := start(t, configure(t, joining(t, stale, a)))
	refused(t, err, nil, "the token expired")
}

func TestOfTwoUsesOfATokenTheEarlierHolds(t *testing.T) {
	at := func(s int64) time.Time { return time.Unix(s, 0).UTC() }
	early, late := admissions{"x": {wire.Admission{Key: "b", Admitted: at(1)}, ""}}, admissions{"x": {wire.Admission{Key: "a", Admitted: at(2), Removed: at(3)}, "salt"}}
	want := admission{wire.Admission{Key: "b", Admitted: at(1), Removed: at(3)}, "salt"}
	if early.with(late)["x"] != want || late.with(early)["x"] != want {
		t.Errorf("got %v and %v", early.with(late), late.with(early))
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	t.Parallel()
	const says = "versions 1 and 2 of the rack's protocol"
	a := found(t)
	config := configure(t, joining(t, a.token(identity.Node), a))
	config.protocol = 2
	_, err := start(t, config)
	refused(t, err, wire.ErrUsage, says)

	config.protocol = 1 // the token is still good
	b := must(start(t, config))(t)
	together(t, a, b)
	b.stop()
	must(0, os.Remove(config.TokenFile))(t)
	config.protocol = 2
	b = must(start(t, config))(t)
	for _, n := range []testNode{a, b} {
		racktest.Until(t, "each says why", func() bool { return len(n.Absent()) == 1 && strings.Contains(n.Absent()[0].Absent, says) })
		together(t, n)
	}
}
