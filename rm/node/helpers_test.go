package node_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused checks the class of an error, unless code is empty, and its phrases.
func refused(t *testing.T, err error, code wire.Code, phrases ...string) {
	t.Helper()
	if err == nil || code != "" && !errors.Is(err, code) {
		t.Fatalf("got %v, want an error of class %q", err, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

// eventually waits for a condition, as long as the test may take.
func eventually(holds func() bool) {
	for !holds() {
		time.Sleep(time.Millisecond)
	}
}

// background starts some work, and returns the function that waits for its error.
func background(work func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return func() error { return <-done }
}

// dialAs connects through the socket as another Unix user, which takes root. The
// kernel names the user of the thread that connects. Without root, the node is
// told the user instead.
func dialAs(t *testing.T, n *nodetest.Node, uid int) *client.Client {
	t.Helper()
	if os.Getuid() != 0 {
		return n.As(strconv.Itoa(uid))
	}
	ok(t, errors.Join(os.Chmod(n.Dir, 0o711), os.Chmod(filepath.Dir(n.Dir), 0o711)))
	var conn net.Conn
	ok(t, background(func() (err error) {
		runtime.LockOSThread()
		become := func(uid int) {
			if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, uintptr(uid), uintptr(uid), 0); errno != 0 {
				panic(errno)
			}
		}
		become(uid)
		conn, err = wire.AtSocket(n.Socket, func(address string) (net.Conn, error) { return net.Dial("unix", address) })
		become(0)
		runtime.UnlockOSThread()
		return err
	})())
	c := must(client.New(t.Context(), conn))(t)
	t.Cleanup(c.Close)
	return c
}

// ramp returns bytes that count up from 0.
func ramp(sizes ...int) *media.Memory {
	m := media.NewMemory(stream.Single(stream.Array(stream.U8, sizes...)))
	data := m.View(0).Data
	for i := range data {
		data[i] = byte(i % 251)
	}
	return m
}

// scripted returns the job of a script whose one input is x, and whose output is kept.
func scripted(t testing.TB, text string, x graph.Source) (client.Job, *media.Memory) {
	t.Helper()
	s := must(script.Load(t.Context(), "test.star", strings.NewReader(text), kernels.Registry()))(t)
	out := &media.Memory{}
	return client.Job{
		Name: "test", Graph: must(s.Graph(t.Context(), []stream.Layout{x.Layout()}, nil))(t), Script: wire.Script{Name: "test.star", Text: text},
		Inputs: map[string]graph.Source{"x": x}, Outputs: map[string]graph.Writer{script.SoleOutput: out},
	}, out
}

const plusOne = "def main(x):\n  return cast(x + 1, 'u8')"

// works checks that the node still computes for a client.
func works(t *testing.T, c *client.Client) {
	t.Helper()
	job, out := scripted(t, plusOne, ramp(4))
	if ok(t, c.Run(t.Context(), job)); !bytes.Equal(out.View(0).Data, []byte{1, 2, 3, 4}) {
		t.Fatalf("got %v", out.View(0).Data)
	}
}

// A gated reader says when it is first read, and answers once it is opened.
type gated struct {
	graph.Reader
	asked, open chan struct{}
}

func (g gated) Read(ctx context.Context, member int, dst stream.View) error {
	select {
	case g.asked <- struct{}{}:
	default:
	}
	select {
	case <-g.open:
		return g.Reader.Read(ctx, member, dst)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A heldJob is running, and waits for its client until it is opened.
type heldJob struct {
	id   string
	open chan struct{}
	wait func() error
}

func hold(t *testing.T, c *client.Client) heldJob {
	t.Helper()
	in := gated{ramp(4), make(chan struct{}, 1), make(chan struct{})}
	job, _ := scripted(t, plusOne, in)
	ids := make(chan string, 1)
	job.Progress = func(s wire.JobStatus) {
		select {
		case ids <- s.ID:
		default:
		}
	}
	wait := background(func() error { return c.Run(t.Context(), job) })
	<-in.asked
	return heldJob{<-ids, in.open, wait}
}
