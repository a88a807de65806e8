//go:build !race

package crash

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/ci/rig/guest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A trial kills one node over and over, and knows what its store may hold.
type trial struct {
	*testing.T
	random       *rand.Rand
	program, dir string
	node         *exec.Cmd
	c            *client.Client

	// acknowledged has what each name must hold. In doubt is what the call that
	// was cut off would have changed, where nil is a removal.
	acknowledged, inDoubt map[string][]byte
	submitted             string // the id of the latest job, once it is acknowledged
	resumed               int    // jobs that went on from stored fragments
}

func (t *trial) start() {
	t.node = exec.Command(t.program, "serve", "--state", t.dir, "--config", filepath.Join(t.dir, "node.toml"))
	t.node.Env = append(os.Environ(), "XDG_CACHE_HOME="+t.dir)
	pipe, err := t.node.StderrPipe()
	check(t.T, errors.Join(err, t.node.Start()))
	log := bufio.NewReader(pipe)
	if line, _ := log.ReadString('\n'); !strings.Contains(line, "msg=serving") {
		t.Fatalf("the node did not start: %s", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	t.c, err = client.Dial(t.Context(), t.dir)
	check(t.T, err)
}

func (t *trial) stop() {
	_ = t.node.Process.Kill()
	_ = t.node.Wait()
	t.c.Close()
}

func (t *trial) glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(t.dir, pattern))
		check(t.T, err)
		paths = append(paths, found...)
	}
	return paths
}

func (t *trial) files() int { return len(t.glob("store/objects/*", "cold/*/*")) }

// killAfter kills the node once it has made some changes to the store's files.
func (t *trial) killAfter(changes int) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	check(t.T, err)
	events, node := os.NewFile(uintptr(fd), "inotify"), t.node.Process
	for _, dir := range t.glob("store", "store/objects", "cold/*") {
		_, err := unix.InotifyAddWatch(fd, dir, unix.IN_CREATE|unix.IN_MODIFY|unix.IN_DELETE)
		check(t.T, err)
	}
	go func() {
		defer events.Close()
		for buf := make([]byte, 4096); changes > 0; {
			n, err := events.Read(buf)
			if err != nil {
				break
			}
			for at := 0; at < n; changes-- {
				at += unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(buf[at+12:]))
			}
		}
		_ = node.Kill()
	}()
}

// change makes a call that gives names new contents, all at once.
func (t *trial) change(to map[string][]byte, call func() error) error {
	t.inDoubt = to
	err := call()
	if err == nil {
		t.settle()
	}
	return err
}

func (t *trial) settle() {
	maps.Copy(t.acknowledged, t.inDoubt)
	maps.DeleteFunc(t.acknowledged, func(_ string, data []byte) bool { return data == nil })
	t.inDoubt = nil
}

func (t *trial) object(name string) wire.Object { return t.c.Object(wire.Store, name) }

func (t *trial) putAs(name string, size int) error {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(t.random.Uint32()), byte(t.random.Uint32())}).Read(data[size/2:])
	return t.change(map[string][]byte{name: data}, func() error {
		_, err := t.c.Put(t.Context(), t.object(name), "", 0, bytes.NewReader(data))
		return err
	})
}

func (t *trial) put() error {
	return t.putAs(fmt.Sprint("file ", t.random.IntN(3)), t.random.IntN(1<<20))
}

// The input of the jobs is raw video.
const side, frames = 128, 48

// compute runs a job with two outputs, which differ from those of the last one.
func (t *trial) compute() error {
	ctx, input, add := t.Context(), t.acknowledged["input"], 1+t.random.IntN(200)
	in, err := t.c.StoredRef(ctx, t.object("input"), fmt.Sprintf("%dx%d:gray", side, side), false)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("def main(v):\n  return {'a': cast(v.y + %d, 'u8'), 'b': cast(v.y + %d, 'u8')}", add, add+1)
	s, err := script.Load(ctx, "add.star", strings.NewReader(text), kernels.Registry())
	check(t.T, err)
	g, err := s.Graph(ctx, []stream.Layout{in.Layout()}, nil)
	check(t.T, err)
	job := client.Job{Graph: g, Inputs: map[string]graph.Source{"v": in}, Outputs: map[string]graph.Writer{}, Settings: wire.Settings{Memory: 1 << 20}}
	want := map[string][]byte{}
	for i, name := range []string{"a", "b"} {
		job.Outputs[name], want[name] = client.Ref{Object: t.object(name)}, slices.Clone(input)
		for at := range input {
			want[name][at] = byte(min(int(input[at])+add+i, 255))
		}
	}
	t.submitted = ""
	return t.change(want, func() error {
		status, err := t.c.Submit(ctx, job)
		if err == nil {
			t.submitted = status.ID
			_, err = t.c.Status(ctx, wire.StatusRequest{Wait: true})
		}
		return err
	})
}

// small names the objects that are there to be collected.
var small = []string{"small 0", "small 1", "small 2", "small 3"}

func (t *trial) putSmall() (err error) {
	for i := 0; i < len(small) && err == nil; i++ {
		err = t.putAs(small[i], 1+t.random.IntN(1000))
	}
	return err
}

func (t *trial) collect() error {
	for _, name := range small {
		if err := t.change(map[string][]byte{name: nil}, func() error { return t.c.Remove(t.Context(), t.object(name)) }); err != nil {
			return err
		}
		if _, err := t.c.Collect(t.Context(), wire.Collection{Owner: t.c.User()}); err != nil {
			return err
		}
	}
	return t.putSmall()
}

func (t *trial) putLarge() error { return t.putAs("large", 1<<20+1) }

func (t *trial) relocate() error {
	done, err := t.c.Collect(t.Context(), wire.Collection{Owner: t.c.User(), ColdAfter: new(time.Duration(0))})
	if err != nil {
		return err
	}
	if done.Moved == 0 || done.Failures != nil {
		t.Fatalf("the collection gave %+v", done)
	}
	return t.putLarge()
}

// verify checks a node that has started again.
func (t *trial) verify() {
	ctx := t.Context()
	status, err := t.c.Status(ctx, wire.StatusRequest{Wait: true})
	check(t.T, err)
	for _, j := range status.Jobs {
		if j.State != wire.Done {
			t.Fatalf("a job ended as %+v", j)
		}
		if j.ID == t.submitted {
			t.resumed, t.submitted = t.resumed+min(j.Resumed, 1), ""
			t.settle()
		}
	}
	if t.submitted != "" {
		t.Fatalf("job %s was acknowledged, and is lost", t.submitted)
	}
	list, err := t.c.Stored(ctx, t.c.User())
	check(t.T, err)
	got := map[string][]byte{}
	for _, o := range list.Objects {
		data := bytes.NewBuffer(make([]byte, 0, o.Size))
		_, err := t.c.Get(ctx, t.object(o.Name), data)
		check(t.T, err)
		got[o.Name] = data.Bytes()
	}
	if !maps.EqualFunc(got, t.acknowledged, bytes.Equal) {
		if t.settle(); !maps.EqualFunc(got, t.acknowledged, bytes.Equal) {
			t.Fatalf("the store has %+v, which is neither what was acknowledged nor that and all of the last call", list.Objects)
		}
	}
	if t.inDoubt = nil; t.files() != len(got) {
		t.Fatalf("%d objects have %d files", len(got), t.files())
	}
}

// Each kill comes after a seeded number of changes to the store's files, and lands
// within the moment that a signal takes.
func TestKillsLoseNothing(test *testing.T) {
	t := &trial{T: test, program: guest.Build(test, "./cmd/accelnode"), dir: test.TempDir(), acknowledged: map[string][]byte{}}
	check(test, os.WriteFile(filepath.Join(t.dir, "node.toml"), []byte(`devices = ["cpu"]`), 0o600))
	t.random = rand.New(rand.NewPCG(8, 5))
	t.start()
	defer t.stop()
	check(test, errors.Join(t.putAs("input", side*side*frames), t.relocate()))
	kills := 50
	if testing.Short() {
		kills = 4
	}
	for i, during := range []struct {
		name         string
		before, work func() error
		changes      int // about as many as the work makes
	}{
		{"puts", t.put, t.put, 12},
		{"jobs", t.put, t.compute, 30},
		{"collection", t.putSmall, t.collect, 16},
		{"relocation", t.putLarge, t.relocate, 12},
	} {
		unfinished := 0
		for kill := range kills {
			t.random = rand.New(rand.NewPCG(uint64(i), uint64(kill)))
			err := during.before()
			check(test, err)
			for t.killAfter(1 + t.random.IntN(during.changes)); err == nil; {
				err = during.work()
			}
			if !errors.Is(err, wire.ErrLost) {
				t.Fatalf("kill %d during %s: %v", kill, during.name, err)
			}
			t.stop()
			left := t.files()
			t.start()
			if t.verify(); left > len(t.acknowledged) {
				unfinished++
			}
		}
		t.Logf("%d kills during %s: %d left unfinished files", kills, during.name, unfinished)
		if unfinished == 0 && !testing.Short() && during.name != "collection" {
			t.Errorf("no kill hit %s under way", during.name)
		}
	}
	if t.Logf("%d jobs went on from stored fragments", t.resumed); t.resumed == 0 && !testing.Short() {
		t.Error("no job was resumed")
	}
}
