package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

// protocolHeader carries fed.Protocol with each request of a member.
const protocolHeader = "Accelnode-Protocol"

// The limits on a connection.
const (
	headerLimit = 10 * time.Second // for the handshake, and for a request's header
	idleLimit   = 5 * time.Minute
	idleMost    = 64 // kept open to each member
	bufferBytes = 64 << 10
)

type (
	certificateKey struct{}
	connKey        struct{}
)

func incompatible(theirs, ours int) error {
	return wire.Errorf(wire.ErrUsage, "nodes that speak versions %d and %d of the rack's protocol cannot work together; install the same release of accelnode on both",
		min(theirs, ours), max(theirs, ours))
}

// secure returns the settings for either end of a connection. The other end must
// have a certificate of this rack, which the ledger does not bar and which fits.
func (c *Cluster) secure(fits func(identity.Peer) bool) *tls.Config {
	config := c.identity.Load().TLS()
	config.ClientAuth, config.ClientCAs, config.SessionTicketsDisabled = tls.RequireAndVerifyClientCert, config.RootCAs, true
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.identity.Load().Shown(), nil }
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.identity.Load().Shown(), nil }
	config.VerifyConnection = func(s tls.ConnectionState) error {
		if p := identity.Holder(s.PeerCertificates[0]); !fits(p) {
			return wire.Errorf(wire.ErrDenied, "the certificate of %s %s is not good for this port", p.Role, p.ID)
		}
		return c.admissions().bars(s.PeerCertificates[0])
	}
	return config
}

// newServer returns the server of the main port, for members, remote users and newcomers.
func (c *Cluster) newServer() *http.Server {
	config := c.secure(func(identity.Peer) bool { return true })
	config.NextProtos = []string{identity.ClientProtocol, "http/1.1"}
	return &http.Server{
		TLSConfig: config, Handler: http.HandlerFunc(c.serveHTTP), ReadHeaderTimeout: headerLimit, IdleTimeout: idleLimit,
		TLSNextProto: map[string]func(*http.Server, *tls.Conn, http.Handler){identity.ClientProtocol: c.serveUser},
		ErrorLog:     log.New(complaints{c}, "", 0),
		BaseContext:  func(net.Listener) context.Context { return c.life },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				c.conns.Delete(conn)
			}
		},
	}
}

// complaints takes the log of the HTTP server, which is mostly of refused peers.
type complaints struct{ c *Cluster }

func (w complaints) Write(line []byte) (int, error) {
	w.c.complain(strings.TrimSpace(string(line)))
	return len(line), nil
}

// complain logs trouble with a peer. Peers try again and again, so most is only for debugging.
func (c *Cluster) complain(text string) {
	c.log.Debug("trouble with a peer", "error", text)
	c.seldom.Do(func() { c.log.Warn("trouble with a peer", "error", text) })
}

// track notes whose a connection is, so that dropBarred finds it, and returns why it is barred already.
func (c *Cluster) track(conn *tls.Conn, shown *x509.Certificate) error {
	c.conns.LoadOrStore(conn, shown)
	return c.admissions().bars(shown)
}

func (c *Cluster) dropBarred() {
	for conn, shown := range c.conns.Range {
		if c.admissions().bars(shown.(*x509.Certificate)) != nil {
			_ = conn.(*tls.Conn).NetConn().Close() // it may have just ended
		}
	}
}

func (c *Cluster) serveUser(_ *http.Server, conn *tls.Conn, _ http.Handler) {
	shown := conn.ConnectionState().PeerCertificates[0]
	p := identity.Holder(shown)
	if err := c.track(conn, shown); err != nil {
		wire.Refuse(conn, err)
	} else if p.Token || p.Role != identity.User {
		wire.Refuse(conn, wire.Errorf(wire.ErrDenied, "that is not the identity of a user; accelnode cluster login makes one from a token"))
	} else {
		c.host.ServeRemote(conn, p.Name)
	}
}

func (c *Cluster) serveHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, shown := r.Context(), r.TLS.PeerCertificates[0]
	p := identity.Holder(shown)
	protocol, _ := strconv.Atoi(r.Header.Get(protocolHeader)) // 0 is no version
	switch err := c.track(ctx.Value(connKey{}).(*tls.Conn), shown); {
	case err != nil:
		wire.Fail(w, err)
	case r.URL.Path == string(identity.Certify):
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(3 * headerLimit)) // the read reports a closed connection
		r.Body = http.MaxBytesReader(w, r.Body, bufferBytes)
		identity.Certify.Handler(c.certify).ServeHTTP(w, r.WithContext(context.WithValue(ctx, certificateKey{}, shown)))
	case !p.IsNode():
		w.Header().Set("Connection", "close")
		wire.Fail(w, wire.Errorf(wire.ErrDenied, "only a node of the rack may ask for that"))
	case protocol != c.config.protocol:
		wire.Fail(w, incompatible(protocol, c.config.protocol))
	default:
		fed.Answer(&c.mux, w, r, p.ID)
	}
}

// newClient returns a client whose connections dial makes.
func (c *Cluster) newClient(dial func(ctx context.Context, host string) (net.Conn, error)) *http.Client {
	return &http.Client{Transport: versioned{strconv.Itoa(c.config.protocol), &http.Transport{
		DialTLSContext:      func(ctx context.Context, _, host string) (net.Conn, error) { return dial(ctx, host) },
		MaxIdleConnsPerHost: idleMost, IdleConnTimeout: idleLimit / 2, DisableCompression: true,
		ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
	}}}
}

// dialMember connects to the node with an id, and to no other that may have taken its address.
func (c *Cluster) dialMember(ctx context.Context, host string) (net.Conn, error) {
	id, _, _ := strings.Cut(host, ":")
	m, ok := c.member(id)
	if !ok {
		return nil, fed.Gone(id)
	}
	config := c.secure(identity.Peer.IsNode)
	config.ServerName = identity.NodeName(id)
	return identity.Connect(ctx, m.Address, config)
}

func (c *Cluster) dialAddress(ctx context.Context, address string) (net.Conn, error) {
	return identity.Connect(ctx, address, c.secure(identity.Peer.IsNode))
}

// versioned adds the protocol's version to requests.
type versioned struct {
	protocol string
	*http.Transport
}

func (v versioned) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(protocolHeader, v.protocol)
	return v.Transport.RoundTrip(r)
}

// Handle implements fed.Rack.
func (c *Cluster) Handle(pattern string, h http.Handler) { c.mux.Handle(pattern, h) }

// Client implements fed.Rack.
func (c *Cluster) Client() *http.Client { return c.client }
