// Package node serves a machine's devices to many users at once. docs/node.md is
// the manual, and docs/security.md says what protects whom.
//
// Each connection is a process, with an environment of its own that goes when it
// does. Every operation is declared through handle, with the rights that it
// needs, and dispatch alone checks tags. Scripts never run here, and no graph is
// decoded here before it has survived a trial in package sandbox.
//
// A Node is safe for concurrent use. Serve returns once its goroutines have ended.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/replica"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node/sandbox"
	"github.com/accelnode/accelnode/rm/store"
	"github.com/accelnode/accelnode/rm/tag"
)

// ballast is bytes that are never touched, and so cost no memory.
const ballast = 16 << 20

var errStopping = wire.Errorf(wire.ErrBusy, "the node is stopping; try again once it is back")

// A Node owns a state directory and the devices of its configuration.
type Node struct {
	// Compute runs a job whose graph and data are ready. It starts as ComputeHere,
	// and may be replaced before Serve.
	Compute func(ctx context.Context, j *Job) (*monitor.Report, error)

	config   Config
	dir      string
	log      *slog.Logger
	operator string // the user that it runs as
	lock     *os.File
	listener net.Listener
	tasks    task.Registry
	tags     *tag.Authority
	shared   *rm.Shared
	store    *store.Store
	keeper   *replica.Keeper // nil unless the store is a rack's
	resuming []func()        // each runs a submitted job that an earlier node left, or the keeper
	sandbox  sandbox.Pool
	rack     fed.Rack // nil unless it is federated
	// emptiers move what the node holds to other members, and return once that is done.
	emptiers    []func(context.Context) error
	revocations *fed.Mirror[tag.Revocations]
	terms       atomic.Pointer[terms] // nil unless the rack has any
	takingTerms sync.Mutex
	gauge       gauge
	seen        observatory

	// open ends when the node starts to drain, and life when it has drained.
	open, life context.Context
	shut, stop context.CancelCauseFunc
	serving    sync.WaitGroup // connections
	working    sync.WaitGroup // jobs, with their replies

	mu       sync.Mutex
	drained  bool // for maintenance
	accounts map[string]*account
	calls    map[*Call]bool
	jobs     map[string]*Job
	objects  map[wire.Object]resident
	tried    map[digest]passed
}

// Open takes a state directory, which it makes if need be, and listens on its
// socket. The caller must call Serve. The program must have called sandbox.Register.
func Open(dir string, config Config, log *slog.Logger) (_ *Node, err error) {
	config = config.withDefaults()
	n := &Node{
		config: config, log: log, operator: userName(os.Getuid()),
		accounts: map[string]*account{}, calls: map[*Call]bool{}, jobs: map[string]*Job{},
		objects: map[wire.Object]resident{}, tried: map[digest]passed{},
	}
	n.observe()
	n.Compute = n.ComputeHere
	n.sandbox.Caps = sandbox.Caps{Memory: int(config.SandboxMemory), Time: config.SandboxTime.Duration}
	n.open, n.shut = context.WithCancelCause(context.Background())
	n.life, n.stop = context.WithCancelCause(context.Background())
	if err := n.takeState(dir); err != nil {
		return nil, fmt.Errorf("state directory %s: %w", dir, err)
	}
	defer func() {
		if err != nil {
			_ = n.lock.Close()
		}
	}()
	_, absent := os.Stat(filepath.Join(n.dir, drainedFile))
	n.drained = absent == nil
	if n.tasks, err = sandbox.Tasks(); err != nil {
		return nil, err
	}
	if n.tags, err = tag.Open(n.dir); err != nil {
		return nil, err
	}
	if len(config.Devices)+len(config.Boards) > 0 {
		if _, err := rm.Open(config.manager()).Devices(n.life); err != nil {
			return nil, fmt.Errorf("the configuration's devices: %w", err)
		}
	}
	n.shared = rm.Share(config.manager(), config.Queue)
	if err := n.openStore(); err != nil {
		return nil, err
	}
	if n.listener, err = listen(filepath.Join(n.dir, wire.Socket)); err != nil {
		return nil, errors.Join(err, n.store.Close())
	}
	if err := n.openMetrics(); err != nil {
		return nil, errors.Join(err, n.listener.Close(), n.store.Close())
	}
	n.recall()
	return n, nil
}

// takeState locks the directory, and clears what processes left in it. Others may
// pass through it to the socket, and can read nothing there.
func (n *Node) takeState(dir string) (err error) {
	if n.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if _, err := os.Stat(dir); err != nil {
		if err := cmp.Or(os.MkdirAll(dir, 0o711), os.Chmod(dir, 0o711)); err != nil {
			return err
		}
	}
	// Whoever could replace its files could forge tags.
	var info unix.Stat_t
	if err := unix.Stat(dir, &info); err != nil {
		return err
	} else if info.Mode&0o002 != 0 || int(info.Uid) != os.Geteuid() && info.Uid != 0 {
		return errors.New("another user can write to it; name a new folder, or one that only the node's user can write to")
	}
	if n.lock, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR|unix.O_NOFOLLOW, 0o600); err != nil {
		return err
	}
	if err = unix.Flock(int(n.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = errors.New("another node is serving it; stop that one, or choose another directory")
	} else if err == nil {
		err = os.RemoveAll(filepath.Join(dir, processPacks))
	}
	if err != nil {
		_ = n.lock.Close()
	}
	return err
}

// listen replaces the socket of an earlier node. Any user may connect to it.
func listen(path string) (net.Listener, error) {
	_ = os.Remove(path) // listening says if it is still there
	l, err := wire.AtSocket(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false) // its address may have gone through a descriptor
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Serve answers callers until ctx ends. Then it drains: it takes no new job, gives
// those under way some time to finish, and frees the state directory.
func (n *Node) Serve(ctx context.Context) error {
	socket := filepath.Join(n.dir, wire.Socket)
	n.log.Info("serving", "socket", socket, "threads", n.Threads())
	// With only its own small heap, Go would collect garbage after every few jobs.
	defer runtime.KeepAlive(make([]byte, ballast))
	for _, resume := range n.resuming {
		n.serving.Go(resume)
	}
	n.resuming = nil
	n.serving.Go(n.tend)
	n.serving.Go(n.keepHistory)
	n.serving.Go(n.serveMetrics)
	n.serving.Go(n.accept)
	<-ctx.Done()
	n.drain()
	err := errors.Join(n.listener.Close(), os.Remove(socket))
	n.serving.Wait()
	n.sandbox.Close()
	n.log.Info("stopped")
	return errors.Join(err, n.store.Close(), n.lock.Close())
}

// Threads returns how many CPU threads compute.
func (n *Node) Threads() int { return n.shared.For(rm.User{}, rm.Config{}).Threads() }

func (n *Node) drain() {
	n.mu.Lock()
	n.shut(errStopping)
	n.mu.Unlock()
	n.log.Info("draining", "limit", n.config.Drain.Duration)
	late := time.AfterFunc(n.config.Drain.Duration, func() {
		for _, j := range n.Jobs() {
			j.cancel(errStopping)
		}
	})
	n.working.Wait()
	late.Stop()
	n.stop(errStopping)
}

func (n *Node) accept() {
	for {
		conn, err := n.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var caller string
		if err == nil {
			if caller, err = peer(conn.(*net.UnixConn)); err != nil {
				_ = conn.Close()
			}
		}
		if err != nil { // descriptors may have run out
			n.log.Warn("cannot accept a caller", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		n.serving.Go(func() { n.ServeConn(conn, caller) })
	}
}

// peer returns the user at the other end of a socket, on the kernel's word.
func peer(conn *net.UnixConn) (string, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return "", err
	}
	var who *unix.Ucred
	if closed := raw.Control(func(fd uintptr) {
		who, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	}); closed != nil || err != nil {
		return "", cmp.Or(closed, err)
	}
	return userName(int(who.Uid)), nil
}

// userName returns the name of a user, or the number of one that has none.
func userName(uid int) string {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil && wire.CheckName(u.Username) == nil {
		return u.Username
	}
	return strconv.Itoa(uid)
}
