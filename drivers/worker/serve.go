package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

// become turns this process into a worker, if it was started as one of this kind.
func become(kind string, serve func(control *conn) error) {
	if os.Getenv(kindVariable) != kind {
		kinds.Store(kind, true)
		return
	}
	// Where these are refused, the worker runs all the same. A crash should be
	// quick, and the system should take a worker first when memory runs out.
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	dieQuietly()
	// Init runs locked to the main thread, which makes every wake-up a hand-over.
	go func() { exit(serve(inherit(controlFD))) }()
	select {}
}

func exit(err error) {
	if !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
	}
	unix.Exit(1)
}

func inherit(fd int) *conn {
	unix.CloseOnExec(fd)
	return newConn(os.NewFile(uintptr(fd), "parent"))
}

func serveQuery(control *conn, answer func(string) ([]byte, error)) error {
	for {
		var h hello
		if err := control.receiveJSON(&h); err != nil {
			return err
		}
		text, err := answer(h.Spec)
		if err := control.sendJSON(reply{Answer: text, Err: newRemoteError(err)}); err != nil {
			return err
		}
	}
}

func serveDevice(control *conn, device func(string) (drivers.Device, error)) error {
	var h hello
	if err := control.receiveJSON(&h); err != nil {
		return err
	}
	s, err := openSession(h, device)
	r := reply{Err: newRemoteError(err)}
	for {
		if err := control.sendJSON(r); err != nil {
			return err
		}
		var l load
		if err := control.receiveJSON(&l); err != nil {
			return err
		}
		n, err := s.Load(context.Background(), task.Kernel{Program: l.Program, Scratch: l.Scratch})
		r = reply{Kernel: n, Err: newRemoteError(err)}
	}
}

func openSession(h hello, device func(string) (drivers.Device, error)) (drivers.Session, error) {
	// With a processor for each thread that blocks, none waits to be handed one.
	runtime.GOMAXPROCS(h.Lanes + 2)
	lanes := make([]*conn, h.Lanes)
	for i := range lanes {
		lanes[i] = inherit(firstLaneFD + i)
	}
	host, err := mapHost(h.Host)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of host memory: %w", h.Host, err)
	}
	d, err := device(h.Spec)
	if err != nil {
		return nil, err
	}
	s, err := d.Open(context.Background(), drivers.Config{Host: host, Memory: h.Memory, Scratch: h.Scratch, Lanes: h.Lanes})
	if err != nil {
		return nil, err
	}
	for i, lane := range lanes {
		go func() { exit(serveLane(lane, i, s)) }()
	}
	return s, nil
}

func mapHost(size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	host, err := unix.Mmap(hostFD, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	// A core dump that is piped to a handler ignores the limit on its size, and
	// would touch every page. The advice is optional.
	_ = unix.Madvise(host, unix.MADV_DONTDUMP)
	return host, unix.Close(hostFD)
}

func serveLane(c *conn, lane int, s drivers.Session) (err error) {
	// A session built on drivers.Lanes can skip its queue, which saves waking two threads.
	direct, _ := s.(interface{ RunOn(int, *drivers.Batch) })
	done := make(chan struct{}, 1)
	b := &drivers.Batch{Done: func(*drivers.Batch) { done <- struct{}{} }}
	for {
		if b.Ops, err = c.receiveOps(b.Ops); err != nil {
			return err
		}
		if direct != nil {
			direct.RunOn(lane, b)
		} else {
			s.Submit(b)
			<-done
		}
		if err := c.sendOutcome(b); err != nil {
			return err
		}
	}
}
