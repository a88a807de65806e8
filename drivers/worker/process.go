package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
)

// A process is a worker, seen from its parent.
type process struct {
	pid     int
	control *line
	lanes   []*line
	turn    chan struct{} // held while the control line is in use

	kill    context.CancelCauseFunc // the first cause is the one reported
	gone    chan struct{}           // closed when the process has ended and err is set
	err     error
	running sync.WaitGroup
}

// A line is a socket with a deadline.
type line struct {
	*conn
	// ticks counts down to the deadline, and is 0 while no reply is due. Unlike
	// a clock, it stands still while the parent is suspended.
	ticks atomic.Int64
	late  atomic.Bool
	taken atomic.Bool // by a batch
}

const tick = 100 * time.Millisecond

func (l *line) arm(limit time.Duration) { l.ticks.Store(int64(limit/tick) + 2) }

func start(c Command, host *os.File, lanes int) (_ *process, err error) {
	// Either mistake would make the copy run main, and start copies of its own.
	if _, known := kinds.Load(c.Kind); !known || os.Getenv(kindVariable) != "" {
		return nil, fmt.Errorf("start a worker process: the kind %q must be registered from init, and %s must not be set", c.Kind, kindVariable)
	}
	p := &process{turn: make(chan struct{}, 1), gone: make(chan struct{})}
	var theirs []*os.File
	defer func() {
		for _, f := range theirs {
			_ = f.Close()
		}
		if err != nil {
			p.closeLines()
			err = fmt.Errorf("start a worker process: %w", err)
		}
	}()
	for i := range 1 + lanes {
		// Blocking sockets wake a lane at once. The runtime's poller is consulted
		// only every 10 ms while all the cores compute.
		fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		theirs = append(theirs, os.NewFile(uintptr(fds[1]), "parent"))
		l := &line{conn: newConn(os.NewFile(uintptr(fds[0]), "worker"))}
		if i == 0 {
			p.control = l
		} else {
			p.lanes = append(p.lanes, l)
		}
	}

	life, kill := context.WithCancelCause(context.Background())
	p.kill = kill
	cmd := exec.CommandContext(life, "/proc/self/exe", c.Kind)
	cmd.Args[0] = "accelnode-worker"
	cmd.Env = append(append(os.Environ(), c.Env...), kindVariable+"="+c.Kind, "GOTRACEBACK=none")
	cmd.ExtraFiles = append([]*os.File{theirs[0], host}, theirs[1:]...)
	// A session of its own keeps the terminal's signals away, and lets one
	// signal end any compiler that the worker has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = time.Second
	started := make(chan error)
	p.running.Go(func() { p.supervise(life, cmd, started) })
	if err := <-started; err != nil {
		kill(err)
		return nil, err
	}
	p.running.Go(p.watch)
	return p, nil
}

// supervise runs the process, and records why it ended.
func (p *process) supervise(life context.Context, cmd *exec.Cmd, started chan<- error) {
	// The death signal is sent when the thread that forked ends, so hold it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var output tail
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		started <- err
		return
	}
	p.pid = cmd.Process.Pid
	started <- nil
	waited := cmd.Wait()
	switch p.err = context.Cause(life); {
	case errors.Is(p.err, drivers.ErrClosed):
	case p.err != nil:
		p.err = fmt.Errorf("%w%v", p.err, &output)
	case cmd.ProcessState == nil:
		p.err = fmt.Errorf("%w (%w)%v", ErrDied, waited, &output)
	default:
		p.err = fmt.Errorf("%w (%s)%v", ErrDied, describeExit(cmd.ProcessState), &output)
	}
	close(p.gone)
}

func describeExit(s *os.ProcessState) string {
	switch s.Sys().(syscall.WaitStatus).Signal() {
	case syscall.SIGKILL:
		return "killed, perhaps because memory ran out"
	case syscall.SIGSEGV, syscall.SIGBUS:
		return s.String() + "; a kernel may have gone out of bounds"
	default:
		return s.String()
	}
}

// watch kills the process when a reply is late.
func (p *process) watch() {
	lines := append([]*line{p.control}, p.lanes...)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-p.gone:
			return
		case <-ticker.C:
		}
		for _, l := range lines {
			if n := l.ticks.Load(); n > 0 && l.ticks.CompareAndSwap(n, n-1) && n == 1 {
				l.late.Store(true)
				p.kill(fmt.Errorf("%w and was stopped", ErrHung))
			}
		}
	}
}

// failure explains a broken exchange. It returns only when the process is gone,
// so that the caller may reuse the memory that the worker was writing.
func (p *process) failure(l *line, step string, limit time.Duration, err error) error {
	select {
	case <-p.gone:
	case <-time.After(2 * time.Second):
		p.kill(fmt.Errorf("%w (it broke its connection: %w)", ErrDied, err))
		<-p.gone
	}
	if l.late.Load() {
		return fmt.Errorf("%s took more than %v: %w", step, limit, p.err)
	}
	return p.err
}

// request makes one exchange on the control line. If ctx ends first, the
// exchange goes on and its reply is dropped.
func (p *process) request(ctx context.Context, step string, limit time.Duration, message any) (reply, error) {
	select {
	case p.turn <- struct{}{}:
	case <-p.gone:
		return reply{}, p.err
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
	var r reply
	done := make(chan error, 1)
	go func() {
		defer func() { <-p.turn }()
		p.control.arm(limit)
		err := p.control.sendJSON(message)
		if err == nil {
			err = p.control.receiveJSON(&r)
		}
		p.control.ticks.Store(0)
		if err != nil {
			err = p.failure(p.control, step, limit, err)
		} else if r.Err != nil {
			err = r.Err
		}
		done <- err
	}()
	select {
	case err := <-done:
		return r, err
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
}

// close ends the process and waits for it. It is called once.
func (p *process) close() {
	p.kill(drivers.ErrClosed)
	p.running.Wait()
	p.closeLines()
	p.turn <- struct{}{}
}

func (p *process) closeLines() {
	for _, l := range append(p.lanes, p.control) {
		if l != nil {
			_ = l.file.Close()
		}
	}
}

// A tail keeps the end of what a worker prints.
type tail struct{ text []byte }

func (t *tail) Write(b []byte) (int, error) {
	const keep = 1 << 10
	t.text = append(t.text, b...)
	t.text = t.text[max(len(t.text)-keep, 0):]
	return len(b), nil
}

// String gives the text as one line that can end an error message.
func (t *tail) String() string {
	words := strings.Fields(strings.ToValidUTF8(string(t.text), "?"))
	if len(words) == 0 {
		return ""
	}
	return fmt.Sprintf("; it printed %q", strings.Join(words, " "))
}
