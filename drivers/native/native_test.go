package native_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/native"
	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/pack/abi"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// walk has every kind of axis, parameter and port, so that its C variant agrees
// with it only if both sides lay out the whole interface alike.
var walk = &task.Task{
	Name: "walk",
	In:   []task.Port{{Name: "a"}, {Name: "b"}},
	Out:  []task.Port{{Name: "sums"}, {Name: "facts"}},
	Params: []task.Param{
		{Name: "n", Default: task.Int(-7)}, {Name: "x", Default: task.Float(2.5)}, {Name: "s", Default: task.Text("héllo")},
	},
	Bind: func(c *task.Call) error {
		c.Read(stream.Pattern{Axes: []stream.Axis{
			{Origin: -1, Extent: 3, Step: 2, Block: stream.Ratio{Num: 3, Den: 2}, Order: 1},
			{Origin: 40, Extent: 1, Step: 1, Block: stream.Ratio{Num: -2, Den: 3}, Order: 0},
		}})
		c.Read(stream.Pointwise(3))
		c.Write(c.In[1].WithElem(stream.F64))
		c.Write(c.In[1].WithElem(stream.I64.WithLanes(2)))
		return nil
	},
	Reference: func(c *task.Call, t *task.Tile) error {
		at, axes := make([]int, 3), c.Reads[0].Axes
		for ok := t.Box.First(at); ok; ok = t.Box.Next(at) {
			last := stream.Row[uint16](t.In[0], axes[0].At(at[1], 2), axes[1].At(at[0], 0))[0]
			stream.Row[float64](t.Out[0], at...)[0] = float64(int(last)+c.Int("n")) * c.Float("x")
			facts := stream.Row[int64](t.Out[1], at...)
			facts[0] = int64(stream.Row[int8](t.In[1], at...)[2])
			facts[1] = int64(len(c.Text("s")) + at[2] + c.Int("n") + 'i' + 16 + 3 + 1023 + 2 + 2 + 3)
		}
		return nil
	},
}

const walkSource = `#include "accelnode.h"
AN_KERNEL(walk, t) {
    const an_view *a = &t->in[0], *b = &t->in[1];
    if (an_param(t, "absent") || (uintptr_t)t->scratch % 64 || a->len[2] != 1 || a->stride[2] != 0)
        return "the header's promises are broken";
    memset(t->scratch, 1, 100);
    AN_EACH(t, p) {
        uint16_t last = *(uint16_t *)(an_at(a, &p) + (a->axis[0].extent - 1) * a->axis[0].step * a->stride[0]);
        *(double *)an_at(&t->out[0], &p) = (last + an_param(t, "n")->whole) * an_param(t, "x")->number;
        int64_t *facts = (int64_t *)an_at(&t->out[1], &p);
        facts[0] = ((int8_t *)an_at(b, &p))[2];
        facts[1] = (int64_t)strlen(an_param(t, "s")->text) + p.at[2] + (int64_t)an_param(t, "n")->number +
                   b->kind + a->bits + b->lanes + (int64_t)a->max + t->inputs + t->outputs + t->args;
    }
    return NULL;
}
`

func checkWalk(t *testing.T, dir string) error {
	tasks := task.NewRegistry(walk)
	packtest.Load(t, dir, tasks)
	c := conformtest.Call(t, tasks["walk"], nil, stream.Array(stream.Sample(10), 90, 70), stream.Array(stream.I8.WithLanes(3), 50, 40, 5))
	return conform.Check(t.Context(), c, conform.Subject{Device: native.New(2), Variant: c.Task.Variants[0]}, conform.Options{Samples: 1 << 14})
}

func walkPack(t *testing.T, code string) string {
	return packtest.Files{
		pack.Manifest: "[[variant]]\ntask = 'walk'\nscratch = 100\n" + code, "walk.c": walkSource, abi.HeaderName: abi.Header,
	}.Write(t)
}

func privateCache(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("ACCELNODE_CACHE", dir)
	return dir
}

func says(t *testing.T, err error, pattern string) {
	t.Helper()
	if err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line that matches %q", err, pattern)
	}
}

func TestSourceIsCompiledOnceAndAgainIfDamaged(t *testing.T) {
	cache, dir := privateCache(t), walkPack(t, "c = 'walk.c'")
	passes := func() {
		t.Helper()
		if err := checkWalk(t, dir); err != nil {
			t.Fatal(err)
		}
	}
	passes()
	path := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	passes()

	entries, _ := filepath.Glob(cache + "/native/*")
	if len(entries) != 1 {
		t.Fatalf("the cache holds %q, want one entry", entries)
	}
	if err := os.Truncate(entries[0], 5000); err != nil {
		t.Fatal(err)
	}
	says(t, checkWalk(t, dir), `walk\.c: there is no C compiler named cc; install one`)
	t.Setenv("PATH", path)
	passes()
	t.Setenv("ACCELNODE_CACHE", entries[0]) // a file, where nothing can be kept
	passes()
}

func TestBuiltLibrary(t *testing.T) {
	dir := walkPack(t, "library = 'libwalk.so'")
	cc := exec.Command("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", "libwalk.so", "walk.c")
	cc.Dir = dir
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	privateCache(t)
	says(t, checkWalk(t, walkPack(t, "c = 'walk.c'\nentry = 'abs'")), `walk\.c has no kernel abs; define it with AN_KERNEL\(abs, tile\)`)
	t.Setenv("PATH", t.TempDir())
	if err := checkWalk(t, dir); err != nil {
		t.Error(err)
	}
	says(t, checkWalk(t, walkPack(t, "library = 'walk.c'")), `load .*walk\.c: .*must be a shared library`)
}

// kernel returns a call of a task over 10-bit samples, whose C has the given body on line 4.
func kernel(t testing.TB, body string) (*task.Call, task.Variant) {
	tasks := task.Registry{}
	packtest.Load(t, packtest.Files{
		pack.Manifest: `[[task]]
			name = "k"
			c = "k.c"
			scratch = 10
			input = { name = "a", type = "u16" }
			output = { name = "out", like = "a" }`,
		"k.c": "#include <stdlib.h>\n#include \"accelnode.h\"\nAN_KERNEL(k, t) { uint16_t *out = (uint16_t *)t->out[0].data; int64_t n = t->len[0];\n" + body + "\nreturn NULL; }",
	}.Write(t), tasks)
	c := conformtest.Call(t, tasks["k"], nil, stream.Array(stream.Sample(10), 1<<20))
	return c, c.Task.Variants[0]
}

func TestFaultyKernels(t *testing.T) {
	privateCache(t)
	for body, want := range map[string]string{
		"out[n] = 0;":                        `k\.c: kernel k, on the tile .*: it wrote out of bounds, past the end of out\[0\]`,
		"out[-1000] = 0;":                    `before the start of out\[0\]`,
		"((char *)t->scratch)[10] = 0;":      `past the end of its 10 bytes of scratch`,
		"out[n + 100] = 0;":                  `died.*out of bounds`,
		"out[-50000000] = 0;":                `died.*out of bounds`,
		"out[0] = t->in[0].data[100000000];": `died.*out of bounds`,
		"t->in[0].data[0] ^= 1;":             `wrote out of bounds, in input "a"`,
		"*(volatile int *)t->arg = 1;":       `died.*out of bounds`,
		"volatile int zero = 0; out[0] = n / zero; __builtin_trap();": `died \(signal: `,
		"abort();":                        `died.*abort`,
		"exit(0);":                        `died.*exit status 0`,
		"out[0] = 1024;":                  `a value to out\[0\] that u16\(10-bit\) cannot hold`,
		`return "the input is\nno good";`: `it reports: the input is no good$`,
		"int x = ;":                       `does not compile: .*mine/k\.c:4:\d+: error: `,
		"undeclared(n);":                  `mine/k\.c:4:\d+: error: .*undeclared`,
		"void missing(void); missing();":  `k\.c:4.*undefined reference to .missing`,
		"#include \"other.h\"":            `mine/k\.c:4:\d+: fatal error: .*list it before the source`,
	} {
		t.Run(body, func(t *testing.T) {
			c, v := kernel(t, body)
			says(t, conform.Check(t.Context(), c, conform.Subject{Device: native.New(1), Variant: v}, conform.Options{Trials: 1, Samples: 1000}), want)
		})
	}
}

func TestEndlessLoopIsStopped(t *testing.T) {
	privateCache(t)
	c, v := kernel(t, "for (;;) *(volatile uint16_t *)out = 1;")
	s, err := native.New(1).Open(t.Context(), drivers.Config{Scratch: 64, Lanes: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	k, _ := v.Prepare(c)
	id, err := s.Load(t.Context(), k)
	if err != nil {
		t.Fatal(err)
	}
	one := drivers.Operand{Memory: drivers.Scratch, Box: stream.BoxOf(1), Stride: []int{2}}
	done := make(chan error)
	s.Submit(&drivers.Batch{
		Ops:   []drivers.Op{{Kind: drivers.Run, Kernel: id, Box: one.Box, Inputs: 1, Operands: []drivers.Operand{one, one}}},
		Limit: 100 * time.Millisecond, Done: func(b *drivers.Batch) { done <- b.Err },
	})
	if err := <-done; !errors.Is(err, worker.ErrHung) {
		t.Errorf("got %v, want a hang", err)
	}
}

func BenchmarkCopyKernel(b *testing.B) {
	b.Setenv("ACCELNODE_CACHE", b.TempDir())
	c, _ := kernel(b, "memcpy(out, t->in[0].data, 2 * n);")
	for _, n := range []int{1, 1 << 17} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			conformtest.Bench(b, native.New(1), c, conform.Workload{Box: stream.BoxOf(n)})
		})
	}
}
