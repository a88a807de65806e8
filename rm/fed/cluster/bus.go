package cluster

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/accelnode/accelnode/host/identity"
)

// The ports of NATS, counted from the main one.
const (
	leafPort  = 1 // for the nodes below
	routePort = 2 // among those of level 0
	// A server takes no routes unless it also takes clients. None connects there.
	clientPort = 3
)

// The timing of links.
const (
	pingEvery   = 500 * time.Millisecond
	mostPings   = 3 // unanswered
	redialEvery = 500 * time.Millisecond
	dialLimit   = time.Second
	tlsLimit    = 5 // seconds
)

// The limits on beats.
const (
	mostPayload = 128 << 10
	mostPending = 4 << 20 // bytes for one link, which is seconds of the largest rack's
	mostUnheard = 1024    // beats
)

// A bus is the node's NATS server, and its own connection to that. Only one
// goroutine starts, links and stops it.
type bus struct {
	c      *Cluster
	server atomic.Pointer[server.Server]
	fatal  atomic.Pointer[error]
	conn   *nats.Conn
	beats  chan *nats.Msg // of the others
	// links are the addresses of the other nodes at level 0, or of the nodes above in order of preference.
	links []string
	// attempt makes each list of nodes above a new one to NATS, which then starts at its head.
	attempt int
}

func (b *bus) options() *server.Options {
	c, off := b.c, server.CompressionOpts{Mode: server.CompressionOff}
	o := &server.Options{
		ServerName: c.Self(), DontListen: c.level > 0, NoSigs: true, NoSystemAccount: true,
		// Another beat follows, so a link that falls behind loses some, and holds up no other.
		MaxPayload: mostPayload, MaxPending: mostPending, NoFastProducerStall: true,
		LeafNode: server.LeafNodeOpts{
			Host: c.listenHost, Port: c.port + leafPort, NoAdvertise: true, Compression: off,
			TLSConfig: c.secure(identity.Peer.IsNode), TLSHandshakeFirst: true, TLSTimeout: tlsLimit, AuthTimeout: 2 * tlsLimit,
			PingInterval: pingEvery, MaxPingsOut: mostPings, ReconnectInterval: redialEvery, DialTimeout: dialLimit,
		},
	}
	if c.level == 0 {
		top := func(p identity.Peer) bool { return p.IsNode() && p.Role == identity.Top }
		if o.Host, o.Port = c.listenHost, c.port+clientPort; anywhere(o.Host) {
			o.Host = "127.0.0.2" // which leaves the port free on 127.0.0.1
		}
		o.TLSConfig, o.TLSVerify, o.TLSHandshakeFirst, o.TLSTimeout = c.secure(top), true, true, tlsLimit
		o.Cluster = server.ClusterOpts{
			Name: "top", Host: c.listenHost, Port: c.port + routePort, Advertise: shift(c.address, routePort), NoAdvertise: true, Compression: off,
			TLSConfig: c.secure(top), TLSTimeout: tlsLimit, AuthTimeout: 2 * tlsLimit, PoolSize: -1, PingInterval: pingEvery, MaxPingsOut: mostPings,
		}
		o.Routes = b.urls(routePort, "")
	} else if len(b.links) > 0 {
		o.LeafNode.Remotes = []*server.RemoteLeafOpts{{
			URLs: b.urls(leafPort, strconv.Itoa(b.attempt)), NoRandomize: true, IgnoreDiscoveredServers: true, Compression: off,
			TLSConfig: c.secure(identity.Peer.IsNode), TLSHandshakeFirst: true, TLSTimeout: tlsLimit,
		}}
	}
	return o
}

func (b *bus) urls(port int, query string) (urls []*url.URL) {
	for _, address := range b.links {
		urls = append(urls, &url.URL{Scheme: "tls", Host: shift(address, port), RawQuery: query})
	}
	return urls
}

// shift returns the address of a later port.
func shift(address string, by int) string {
	host, port := split(address)
	return net.JoinHostPort(host, strconv.Itoa(port+by))
}

// anywhere reports whether a host stands for all of the machine's addresses.
func anywhere(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// split takes apart an address that has been checked.
func split(address string) (host string, port int) {
	host, number, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(number)
	return host, port
}

// start starts the server, in place of any earlier one.
func (b *bus) start() error {
	b.stopServer()
	s, err := server.NewServer(b.options())
	if err != nil {
		return err
	}
	b.fatal.Store(nil)
	s.SetLogger(b, false, false)
	b.server.Store(s)
	for s.Start(); !s.ReadyForConnections(tick); {
		if err := b.fatal.Load(); err != nil {
			return fmt.Errorf("%w; a node needs the port of --listen and the next three", *err)
		}
	}
	return nil
}

// beat sends the node's beat to all the others, at most once. One goroutine calls it.
func (b *bus) beat(data []byte) error {
	// NATS reconnects after a restart of the server, but closes for good on most of its errors.
	if b.conn == nil || b.conn.IsClosed() {
		conn, err := nats.Connect("", nats.InProcessServer(b), nats.NoEcho(), nats.Timeout(time.Minute),
			nats.MaxReconnects(-1), nats.ReconnectWait(tick/5), nats.ReconnectJitter(0, 0),
			nats.ReconnectBufSize(-1), // a beat that has waited would tell of the past
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.Errorf("%v", err) }))
		if err != nil {
			return err
		}
		if _, err := conn.ChanSubscribe(b.subject("*"), b.beats); err != nil {
			conn.Close()
			return err
		}
		b.conn = conn
	}
	return b.conn.Publish(b.subject(b.c.Self()), data)
}

// subject returns the subject of a node's beats.
func (b *bus) subject(from string) string {
	return fmt.Sprintf("v%d.beat.all.%s", b.c.config.protocol, from)
}

// InProcessConn implements nats.InProcessConnProvider.
func (b *bus) InProcessConn() (net.Conn, error) { return b.server.Load().InProcessConn() }

func (b *bus) stopServer() {
	if s := b.server.Load(); s != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

func (b *bus) stop() {
	if b.conn != nil {
		_ = b.conn.FlushTimeout(time.Second) // the others also notice silence
		b.conn.Close()
	}
	b.stopServer()
}

// link replaces the links. Below level 0, it drops the one that is in use.
func (b *bus) link(addresses []string) {
	b.links, b.attempt = slices.Clone(addresses), b.attempt+1
	if err := b.server.Load().ReloadOptions(b.options()); err != nil {
		b.links = nil
		b.Errorf("%v", err)
	}
}

// parent returns the node above to which the server is linked, if any.
func (b *bus) parent() string {
	if leaves, err := b.server.Load().Leafz(nil); err == nil {
		for _, l := range leaves.Leafs {
			if l.IsSpoke {
				return l.Name
			}
		}
	}
	return ""
}

// Fatalf and the five methods after it implement server.Logger.
func (b *bus) Fatalf(format string, v ...any) { b.fatal.Store(new(fmt.Errorf(format, v...))) }
func (b *bus) Errorf(format string, v ...any) { b.c.complain(fmt.Sprintf(format, v...)) }
func (b *bus) Warnf(format string, v ...any)  { b.Noticef(format, v...) }
func (b *bus) Noticef(format string, v ...any) {
	b.c.log.Debug("nats", "note", fmt.Sprintf(format, v...))
}
func (*bus) Debugf(string, ...any) {}
func (*bus) Tracef(string, ...any) {}
