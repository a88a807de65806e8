// Package cluster joins a node to others over TCP, and is the fed.Rack of a real
// rack. docs/racks.md is the manual.
//
// Every connection is mutual TLS under one authority, whose key each node at level
// 0 holds. Those nodes are a NATS cluster, and each node below is a leaf of one
// with a lower level, so links never form a loop. NATS carries the beats by
// which nodes know each other; all else goes straight from node to node over HTTP. There is no leader
// and no quorum: each node believes what it hears.
//
// A Cluster is safe for concurrent use. Close waits for its goroutines.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

// A Host is the node that a Cluster speaks for.
type Host interface {
	// Condition is called four times a second, and must not block.
	Condition() wire.Condition
	// ServeRemote serves a remote user until the connection ends.
	ServeRemote(conn net.Conn, user string)
	// TagKey is given to the nodes that join, which call AdoptTagKey.
	TagKey() []byte
	AdoptTagKey(key []byte) error
	// SaltTags is given a secret that no removed node knows, whenever that may have changed.
	SaltTags(salt string) error
}

// A Config says where a node listens, and how it finds its rack.
type Config struct {
	// State is the node's directory, which the caller has locked.
	State string
	// Listen is host:port. Advertise is the same as others reach it, if that differs.
	Listen, Advertise string
	// Join lists nodes of the rack, the primary first. Any one is enough.
	Join []string
	// TokenFile is read only if the node has no identity yet, or that has expired.
	TokenFile string
	Log       *slog.Logger

	protocol int
	patience time.Duration // in joining
}

// Check reports whether the addresses are well formed. With none, the node is in no rack.
func (c Config) Check() error {
	if c.Listen == "" && c.Advertise+c.TokenFile == "" && len(c.Join) == 0 {
		return nil
	} else if c.Listen == "" {
		return wire.Errorf(wire.ErrUsage, "a node of a rack needs --listen HOST:PORT, at which the others reach it")
	}
	for _, address := range append([]string{c.Listen, cmp.Or(c.Advertise, c.Listen)}, c.Join...) {
		if err := identity.CheckAddress(address); err != nil {
			return err
		}
		if _, port := split(address); port+clientPort > math.MaxUint16 {
			return wire.Errorf(wire.ErrUsage, "a node also uses the three ports after that of %s; give a lower one", address)
		}
	}
	return nil
}

// A Cluster is a node's part of a rack.
type Cluster struct {
	fed.View

	config     Config
	host       Host
	log        *slog.Logger
	seldom     rate.Sometimes
	dir        string
	listenHost string
	port       int
	address    string // as others reach it
	level      int

	identity  atomic.Pointer[identity.Identity]
	authority authority // empty below level 0
	ledger    atomic.Pointer[admissions]
	recording sync.Mutex
	mirror    *fed.Mirror[admissions]
	purge     atomic.Bool // a node was removed, and may still be linked

	self    atomic.Pointer[beat]
	roster  roster
	named   sync.Map // address to id
	showing sync.Mutex
	saved   []byte // the place

	listener         net.Listener
	server           *http.Server
	mux              http.ServeMux
	conns            sync.Map // *tls.Conn to *x509.Certificate
	client, stranger *http.Client
	bus              bus

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Open takes the node's ports, joins the rack if it has yet to, and greets the
// others. They hear of the node only after Start. The caller must Close it.
func Open(ctx context.Context, config Config, host Host) (_ *Cluster, err error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.protocol, config.patience = cmp.Or(config.protocol, fed.Protocol), cmp.Or(config.patience, joinPatience)
	c := &Cluster{config: config, host: host, log: config.Log, dir: filepath.Join(config.State, folder), address: cmp.Or(config.Advertise, config.Listen)}
	c.seldom.Interval, c.bus.c, c.roster.entries = time.Minute, c, map[string]*entry{}
	c.bus.beats = make(chan *nats.Msg, mostUnheard)
	c.client, c.stranger = c.newClient(c.dialMember), c.newClient(c.dialAddress)
	c.life, c.end = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	machine, _ := os.Hostname() // Linux always has one
	if name, port := split(c.address); anywhere(name) {
		c.address = net.JoinHostPort(machine, strconv.Itoa(port))
	}
	// All nodes may be given one list.
	c.config.Join = slices.DeleteFunc(slices.Clone(config.Join), func(address string) bool { return address == c.address || address == config.Listen })
	c.listenHost, c.port = split(config.Listen)
	if c.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, fmt.Errorf("%w; give another --listen", err)
	}
	ledger, err := loadAdmissions(config.State)
	if err != nil {
		return nil, err
	}
	c.ledger.Store(&ledger)
	if err := c.identify(ctx); err != nil {
		return nil, err
	}
	if err := c.saltTags(); err != nil {
		return nil, err
	}
	if err := c.settle(ctx); err != nil {
		return nil, err
	}
	c.self.Store(&beat{Member: fed.Member{
		ID: c.Self(), Host: machine, Address: c.address, Version: version(), Started: time.Now().UTC(), Level: c.level, Condition: host.Condition(),
	}})
	c.show()
	c.mux.Handle(string(probePath), probePath.Handler(func(context.Context, wire.None) (beat, error) { return *c.self.Load(), nil }))
	c.mux.Handle(string(greetPath), greetPath.Handler(func(context.Context, wire.None) (greeting, error) {
		return greeting{*c.self.Load(), c.roster.all()}, nil
	}))
	c.mirror = fed.NewMirror(c, "admissions", c.admissions, c.record)
	c.bus.links = c.links(0)
	if err := c.bus.start(); err != nil {
		return nil, err
	}
	return c, nil
}

// version names the build.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// Start lets in members and remote users. Call it once the handlers are in place.
func (c *Cluster) Start() {
	c.mirror.CatchUp(c.life)
	c.server = c.newServer()
	c.running.Go(func() { _ = c.server.Serve(tls.NewListener(c.listener, c.server.TLSConfig)) }) // only Close ends it
	for _, keep := range []func(){c.keepBeating, c.keepHearing, c.keepLinked, c.keepGreeting, c.keepRenewing, func() { c.mirror.Keep(c.life) }} {
		c.running.Go(keep)
	}
	c.log.Info("in the rack", "node", c.Self(), "address", c.address, "level", c.level)
}

// Close tells the others that the node is leaving, and ends its connections.
func (c *Cluster) Close() {
	c.end()
	if c.server != nil {
		_ = c.server.Close() // nothing is written at the end
	}
	if c.listener != nil {
		_ = c.listener.Close() // the server may have done so
	}
	c.running.Wait()
	c.bus.stop()
	c.client.CloseIdleConnections()
}

// Self implements fed.Rack.
func (c *Cluster) Self() string { return c.identity.Load().ID }

// every calls do at once, and then at intervals until Close.
func (c *Cluster) every(interval time.Duration, do func()) {
	for ticks := time.Tick(interval); c.life.Err() == nil; {
		do()
		select {
		case <-ticks:
		case <-c.life.Done():
		}
	}
}
