package opencl_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

func coldCache(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles many times")
	}
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
}

func entries(t *testing.T, section string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(drivers.CacheDir(), "opencl", section, "*"))
	if len(paths) == 0 {
		t.Fatalf("the cache has no %s: %v", section, err)
	}
	return paths
}

// damage rewrites a section's entries, and returns their new contents by path.
func damage(t *testing.T, section string, change func([]byte) []byte) map[string][]byte {
	t.Helper()
	written := map[string][]byte{}
	for _, path := range entries(t, section) {
		entry, err := os.ReadFile(path)
		check(t, err)
		written[path] = change(entry)
		check(t, os.WriteFile(path, written[path], 0o600))
	}
	return written
}

// firstByte returns what a program makes of the byte 255, in a new session.
func firstByte(t *testing.T, c *task.Call, p *task.Program) byte {
	t.Helper()
	r := open(t, opencltest.PoCL(t), 64, 0)
	op, n := runOp(c, r.load(p), stream.BoxOf(8))
	r.host[0] = 255
	r.do(upload(n), op, download(n))
	check(t, r.Close())
	return r.host[op.Operands[1].Offset]
}

func TestBinaryCache(t *testing.T) {
	coldCache(t)
	c := pointwise(t, stream.Array(stream.U8, 8), 1)
	run := func(value byte) {
		t.Helper()
		p := c.Program("a.cl", each("*OUT(0, p) = VALUE;"), "k")
		p.Defines.SetInt("VALUE", int(value))
		if got := firstByte(t, c, p); got != value {
			t.Fatalf("got %d, want %d", got, value)
		}
	}
	run(1)
	path := entries(t, "binaries")[0]
	before, err := os.Stat(path)
	check(t, err)
	run(1)
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
		t.Errorf("a sound entry was rebuilt (%v)", err)
	}

	for name, change := range map[string]func([]byte) []byte{
		"flipped": func(b []byte) []byte { b[len(b)/2] ^= 1; return b },
		"empty":   func([]byte) []byte { return nil },
	} {
		written := damage(t, "binaries", change)
		run(1)
		for path, damaged := range written {
			if now, err := os.ReadFile(path); err != nil || bytes.Equal(now, damaged) {
				t.Errorf("an entry that was %s was not rebuilt (%v)", name, err)
			}
		}
	}

	// The checksum is right, but the runtime refuses the binary.
	sum := sha256.Sum256([]byte(filepath.Base(path) + "stale"))
	check(t, os.WriteFile(path, append(sum[:], "stale"...), 0o600))
	run(1)
	if now, _ := os.ReadFile(path); bytes.HasSuffix(now, []byte("stale")) {
		t.Error("a stale entry was not rebuilt")
	}
	run(2)

	t.Setenv("ACCELNODE_CACHE", filepath.Join(path, "under a file"))
	run(1)
}

// Byte 255 marks the tuning in use: no input of the conformance check holds it.
func TestTuneRemembersTheFastestThatIsRight(t *testing.T) {
	coldCache(t)
	c := pointwise(t, stream.Array(stream.U8.WithMax(9), 256), 1)
	c.Task.Reference = func(_ *task.Call, t *task.Tile) error {
		stream.Copy(t.Out[0], t.In[0])
		return nil
	}
	var tunings []task.Tuning
	for i, d := range []task.Defines{{"WORK": "20000", "ERROR": "0"}, {"WORK": "?"}, {"WORK": "0", "ERROR": "1"}, {"WORK": "100", "ERROR": "0"}} {
		d.SetInt("MARK", i)
		tunings = append(tunings, task.Tuning{Group: [2]int{8, 1}, Defines: d})
	}
	p := c.Program("a.cl", each(`for (volatile int i = 0; i < WORK; i++);
		*OUT(0, p) = *IN(0, p) == 255 ? MARK : *IN(0, p) + ERROR;`), "k", tunings...)
	if got := firstByte(t, c, p); got != 0 {
		t.Errorf("the default is tuning %d", got)
	}
	v := task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(*task.Call) (task.Kernel, error) { return task.Kernel{Program: p}, nil }}
	timings, err := opencl.Tune(t.Context(), c, conform.Subject{Device: opencltest.PoCL(t), Variant: v}, conform.Workload{})
	check(t, err)
	var outcome strings.Builder
	for _, timing := range timings {
		fmt.Fprint(&outcome, timing.Err == nil, "/", timing.Best, " ")
	}
	if got := firstByte(t, c, p); got != 3 || outcome.String() != "true/false false/false false/false true/true " {
		t.Errorf("tuning %d is in use after %+v", got, timings)
	}
}
