package worker_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

func init() {
	worker.Register("test", func(spec string) (drivers.Device, error) {
		if spec != "" {
			return nil, errors.New(spec)
		}
		return scripted{cpu.Device(1)}, nil
	})
	worker.RegisterQuery("getenv", func(name string) ([]byte, error) { return []byte(os.Getenv(name)), nil })
}

// scripted is the CPU, with kernels that do what their entry says.
type scripted struct{ drivers.Device }

type scriptedSession struct {
	drivers.Session
	host []byte
}

func (d scripted) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	s, err := d.Device.Open(ctx, c)
	return scriptedSession{s, c.Host}, err
}

func (s scriptedSession) Load(ctx context.Context, k task.Kernel) (int, error) {
	entry := k.Program.Entry
	if entry == "slow to load" {
		time.Sleep(300 * time.Millisecond)
	}
	return s.Session.Load(ctx, task.Kernel{Run: func(t *task.Tile) error {
		switch entry {
		case "hang":
			s.host[t.Box[0].Lo] = 1
			time.Sleep(time.Hour)
		case "exit":
			fmt.Println("last\nwords")
			unix.Exit(7)
		case "idle":
			return nil
		}
		return fmt.Errorf("%s %v", entry, t.Box)
	}})
}

// parentVariable makes the test binary open a worker, print its id and wait.
const parentVariable = "WORKER_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) != "" {
		s, err := device("").Open(context.Background(), drivers.Config{Lanes: 1})
		fmt.Println(worker.Pid(s), err)
		time.Sleep(time.Minute)
		return
	}
	goleak.VerifyTestMain(m)
}

func device(spec string) drivers.Device {
	return worker.Command{Kind: "test", Spec: spec}.Device(drivers.Info{Name: "test:0", Lanes: 2})
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func open(tb testing.TB) (drivers.Session, []byte) {
	tb.Helper()
	fd, err := unix.MemfdCreate("host", unix.MFD_CLOEXEC)
	check(tb, err)
	file := os.NewFile(uintptr(fd), "host")
	check(tb, file.Truncate(4096))
	host, err := unix.Mmap(fd, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	check(tb, err)
	s, err := device("").Open(tb.Context(), drivers.Config{Host: host, HostFile: file, Memory: 64, Lanes: 2})
	check(tb, err)
	tb.Cleanup(func() { check(tb, errors.Join(s.Close(), unix.Munmap(host), file.Close())) })
	return s, host
}

func load(tb testing.TB, s drivers.Session, entry string) int {
	tb.Helper()
	k, err := s.Load(tb.Context(), task.Kernel{Program: &task.Program{Entry: entry}})
	check(tb, err)
	return k
}

func submit(s drivers.Session, limit time.Duration, ops ...drivers.Op) <-chan error {
	done := make(chan error, 1)
	s.Submit(&drivers.Batch{Ops: ops, Limit: limit, Done: func(b *drivers.Batch) { done <- b.Err }})
	return done
}

func run(kernel, at int) drivers.Op {
	return drivers.Op{Kind: drivers.Run, Kernel: kernel, Box: stream.Box{{Lo: at, Hi: at + 1}}}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("never happened: " + what)
		}
	}
}

func TestOpsAndErrorsCross(t *testing.T) {
	s, host := open(t)
	floats := stream.Lanes[float32](host)
	floats[0], floats[1] = 1, 2
	at := func(m drivers.Memory, offset, lo, hi int) drivers.Operand {
		return drivers.Operand{Memory: m, Offset: offset, Box: stream.Box{{Lo: lo, Hi: hi}}, Stride: []int{4}}
	}
	window, sizes := at(drivers.Local, 8, -1, 3), []int{2}
	check(t, <-submit(s, 0,
		drivers.Op{Kind: drivers.Gather, Operands: []drivers.Operand{window, at(drivers.Host, 0, 0, 2)}, Edge: stream.Edge{Rule: stream.Wrap}, Sizes: sizes},
		drivers.Op{Kind: drivers.Copy, Operands: []drivers.Operand{at(drivers.Host, 16, -1, 3), window}},
		drivers.Op{Kind: drivers.Fill, Operands: []drivers.Operand{at(drivers.Host, 32, 2, 3)}, Elem: stream.F32, Edge: stream.Edge{Value: 0xc0000000}, Sizes: sizes},
	))
	if got := fmt.Sprint(floats[4:9]); got != "[2 1 2 1 -2]" {
		t.Errorf("got %s", got)
	}

	compare := drivers.Op{Kind: drivers.Compare, Operands: []drivers.Operand{at(drivers.Host, 0, 5, 6), at(drivers.Host, 4, 5, 6)}, Elem: stream.F32, Tolerance: 0.6}
	check(t, <-submit(s, 0, compare))
	compare.Tolerance = 0.4
	err := <-submit(s, 0, compare)
	if m, ok := errors.AsType[*stream.MismatchError](err); !ok || m.At[0] != 5 || m.Error() != err.Error() {
		t.Errorf("got %v, want a mismatch at 5", err)
	}
	if err := <-submit(s, 0, run(load(t, s, "refuse"), 1<<50)); err == nil || err.Error() != "refuse [1125899906842624:1125899906842625]" {
		t.Errorf("got %v", err)
	}
}

// Each fault strikes with one batch running on every lane and one in the queue.
func TestFaultsFailEveryBatch(t *testing.T) {
	for name, c := range map[string]struct {
		limit  time.Duration
		strike func(drivers.Session) error
		want   error
	}{
		"kill":  {0, func(s drivers.Session) error { return unix.Kill(worker.Pid(s), unix.SIGKILL) }, worker.ErrDied},
		"hang":  {time.Second, func(drivers.Session) error { return nil }, worker.ErrHung},
		"stop":  {time.Second, func(s drivers.Session) error { return unix.Kill(worker.Pid(s), unix.SIGSTOP) }, worker.ErrHung},
		"close": {0, drivers.Session.Close, drivers.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, host := open(t)
			k := load(t, s, "hang")
			under := []<-chan error{submit(s, c.limit, run(k, 0)), submit(s, 0, run(k, 1)), submit(s, 0, run(k, 2))}
			eventually(t, "both lanes start", func() bool { return host[0]+host[1] == 2 })
			check(t, c.strike(s))
			for i, done := range under {
				if err := <-done; !errors.Is(err, c.want) {
					t.Errorf("batch %d: got %v, want %v", i, err, c.want)
				}
				if err := unix.Kill(worker.Pid(s), 0); !errors.Is(err, unix.ESRCH) {
					t.Errorf("batch %d failed while the worker could still write", i)
				}
			}
			if _, err := s.Load(t.Context(), task.Kernel{Program: &task.Program{}}); !errors.Is(err, c.want) {
				t.Errorf("Load: got %v, want %v", err, c.want)
			}
		})
	}
}

func TestLoneBatchesKeepToOneLane(t *testing.T) {
	s, _ := open(t)
	lane := make(chan int)
	b := &drivers.Batch{Ops: []drivers.Op{run(load(t, s, "idle"), 0)}, Done: func(b *drivers.Batch) { lane <- b.Lane }}
	for range 8 {
		if s.Submit(b); <-lane != 0 {
			t.Fatal("a lone batch went to a cold lane")
		}
	}
}

func TestOutputGoesIntoTheError(t *testing.T) {
	s, _ := open(t)
	err := <-submit(s, 0, run(load(t, s, "exit"), 0))
	if want := `the worker process died (exit status 7); it printed "last words"`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestCancelledLoadLeavesTheSessionUsable(t *testing.T) {
	s, _ := open(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Load(ctx, task.Kernel{Program: &task.Program{Entry: "slow to load"}}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	check(t, <-submit(s, 0, run(load(t, s, "idle"), 0)))
}

func TestOpenFails(t *testing.T) {
	if _, err := device("no card").Open(t.Context(), drivers.Config{Lanes: 1}); err == nil || err.Error() != "open test:0: no card" {
		t.Errorf("got %v", err)
	}
	if _, err := (worker.Command{Kind: "unheard of"}).Ask(t.Context()); err == nil || !strings.Contains(err.Error(), "must be registered") {
		t.Errorf("got %v", err)
	}
}

func TestAsk(t *testing.T) {
	answer, err := worker.Command{Kind: "getenv", Spec: "COLOUR", Env: []string{"COLOUR=green"}}.Ask(t.Context())
	if string(answer) != "green" {
		t.Errorf("got %q, %v", answer, err)
	}
}

// The worker is stopped, so that it cannot notice its socket closing.
func TestWorkerDiesWithItsParent(t *testing.T) {
	parent := exec.CommandContext(t.Context(), "/proc/self/exe")
	parent.Env = append(os.Environ(), parentVariable+"=1")
	out, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	var pid int
	if _, err = fmt.Fscan(bufio.NewReader(out), &pid); err != nil || pid == 0 {
		t.Fatalf("no worker: %v", err)
	}
	if group, _ := unix.Getpgid(pid); group != pid {
		t.Error("the worker shares its parent's process group, so Ctrl-C would reach it")
	}
	check(t, errors.Join(unix.Kill(pid, unix.SIGSTOP), parent.Process.Kill()))
	_ = parent.Wait()
	eventually(t, "the worker ends", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z")
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	s, _ := open(b)
	done := make(chan struct{}, 1)
	batch := &drivers.Batch{Ops: []drivers.Op{run(load(b, s, "idle"), 0)}, Done: func(*drivers.Batch) { done <- struct{}{} }}
	b.ReportAllocs()
	for b.Loop() {
		s.Submit(batch)
		<-done
	}
	check(b, batch.Err)
}
