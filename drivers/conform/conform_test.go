package conform_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"unsafe"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// card is the CPU posing as a device with memory of its own.
type card struct{ cpu.Device }

func (c card) Info() drivers.Info {
	info := c.Device.Info()
	info.Name, info.Memory = "card", 64<<20
	return info
}

var devices = []drivers.Device{cpu.Device(2), card{2}}

type run = func(*task.Tile) error

// identity binds a task that copies its input.
func identity(t *testing.T, e stream.Elem) *task.Call {
	return conformtest.Call(t, &task.Task{
		Name: "identity", In: []task.Port{{Name: "in"}}, Out: []task.Port{{Name: "out"}},
		Bind: func(c *task.Call) error {
			c.Read(stream.Pointwise(3))
			c.Write(c.In[0])
			return nil
		},
		Reference: func(_ *task.Call, t *task.Tile) error { return right(t) },
	}, nil, stream.Array(e, 200, 40, stream.Open))
}

func right(t *task.Tile) error {
	stream.Copy(t.Out[0], t.In[0])
	return nil
}

const scratch = 5000

// after returns a variant that copies its input, then calls extra.
func after(extra func(*task.Tile)) task.Variant {
	return variant(func(t *task.Tile) error {
		err := right(t)
		extra(t)
		return err
	})
}

func variant(r run) task.Variant {
	return task.Variant{Name: "test", Kind: task.CPU, Prepare: func(*task.Call) (task.Kernel, error) {
		return task.Kernel{Run: r, Scratch: scratch}, nil
	}}
}

// last returns the offset of a view's last element.
func last(v stream.View) int { return v.Offset(v.Box[0].Hi-1, v.Box[1].Hi-1, v.Box[2].Hi-1) }

// at points anywhere relative to b, as assembly can.
func at(b []byte, offset int) *byte { return (*byte)(unsafe.Add(unsafe.Pointer(&b[0]), offset)) }

var sink byte

func TestWrongVariantsAreCaught(t *testing.T) {
	const mismatch = "the reference gives"
	for _, tc := range []struct {
		name, want string
		variant    task.Variant
	}{
		{"idle", mismatch, variant(func(*task.Tile) error { return nil })},
		{"last element", mismatch, after(func(t *task.Tile) { t.Out[0].Data[last(t.Out[0])]++ })},
		{"assumes packed rows", mismatch, variant(func(t *task.Tile) error {
			in := t.In[0]
			in.Stride = []int{1, in.Box[0].Len(), in.Box[:2].Volume()}
			stream.Copy(t.Out[0], in)
			return nil
		})},
		{"assumes alignment", mismatch, after(func(t *task.Tile) { t.Out[0].Data[0] += byte(uintptr(unsafe.Pointer(&t.In[0].Data[0])) % 4) })},
		{"assumes the origin", mismatch, after(func(t *task.Tile) { t.Out[0].Data[0] += byte(min(t.Box[1].Lo, 1)) })},
		{"assumes one frame", mismatch, after(func(t *task.Tile) { t.Out[0].Data[0] += byte(t.Box[2].Len() - 1) })},
		{"assumes clear scratch", mismatch, after(func(t *task.Tile) { t.Out[0].Data[0] += t.Scratch[scratch-1] })},
		{"fails on one application", mismatch, after(func(t *task.Tile) { t.Out[0].Data[0] += byte(1 / t.Box.Volume()) })},
		{"past the end", `1 B past the last byte of output "out"`, after(func(t *task.Tile) { t.Out[0].Data[last(t.Out[0])+1]++ })},
		{"before the start", `3 B before the start of output "out"`, after(func(t *task.Tile) { *at(t.Out[0].Data, -3)++ })},
		{"between rows", `between the rows of output "out"`, after(func(t *task.Tile) {
			if out := t.Out[0]; t.Box[1].Len() > 1 && out.Stride[1] > t.Box[0].Len() {
				out.Data[t.Box[0].Len()]++
			}
		})},
		{"changes its input", `in input "in"`, after(func(t *task.Tile) { t.In[0].Data[0]++ })},
		{"fails", "no luck", variant(func(*task.Tile) error { return errors.New("no luck") })},
		{"panics", "no luck", after(func(*task.Tile) { panic("no luck") })},
		{"overruns scratch", "past the end of its scratch", after(func(t *task.Tile) { *at(t.Scratch, scratch)++ })},
	} {
		for _, d := range devices {
			err := conform.Check(t.Context(), identity(t, stream.U8), conform.Subject{Device: d, Variant: tc.variant}, conform.Options{Samples: 4096})
			var m *stream.MismatchError
			if err == nil || !strings.Contains(err.Error(), tc.want) ||
				errors.As(err, &m) != (tc.want == mismatch) || errors.Is(err, conform.ErrWrite) != (m == nil && tc.want != "no luck") {
				t.Errorf("%s on %s: got %v, want %q", tc.name, d.Info().Name, err, tc.want)
			}
		}
	}
}

func TestReadsStopAtTheSlack(t *testing.T) {
	for want, offset := range map[string]func(stream.View) int{
		"":                                  func(v stream.View) int { return last(v) + stream.Slack },
		`129 B past the last byte of input`: func(v stream.View) int { return last(v) + stream.Slack + 1 },
		`1 B before the start of input`:     func(stream.View) int { return -1 },
	} {
		v := after(func(t *task.Tile) { sink += *at(t.In[0].Data, offset(t.In[0])) })
		err := conform.Check(t.Context(), identity(t, stream.U8), conform.Subject{Device: cpu.Device(1), Variant: v}, conform.Options{})
		if want == "" && err != nil || want != "" && (!errors.Is(err, conform.ErrRead) || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestInputsFillTheirRangeAndNoMore(t *testing.T) {
	inRange[uint16](t, stream.Sample(10), 0, 1023)
	inRange[int16](t, stream.I16.WithLanes(2).WithMax(16), -16, 16)
	inRange[int8](t, stream.I8, -128, 127)
	inRange[int64](t, stream.I64, math.MinInt64, math.MaxInt64)
	inRange[uint64](t, stream.U64, 0, math.MaxUint64)
	inRange[float32](t, stream.F32, -1, 1)
	inRange[float64](t, stream.F64.WithLanes(3), -1, 1)
}

func inRange[T stream.Lane](t *testing.T, e stream.Elem, least, greatest T) {
	for _, d := range devices {
		var lo, hi T
		v := after(func(t *task.Tile) {
			t.Box.Rows(func(at []int) {
				for _, x := range stream.Row[T](t.In[0], at...) {
					lo, hi = min(lo, x), max(hi, x)
				}
			})
		})
		err := conform.Check(t.Context(), identity(t, e), conform.Subject{Device: d, Variant: v}, conform.Options{Samples: 4096})
		if err != nil || lo != least || hi != greatest {
			t.Errorf("%v: inputs span %v to %v, want %v to %v: %v", e, lo, hi, least, greatest, err)
		}
	}
}

func TestTolerance(t *testing.T) {
	v := after(func(t *task.Tile) { stream.Lanes[float32](t.Out[0].Data)[0] += 1e-4 })
	for tolerance, passes := range map[float64]bool{0: false, 1e-5: false, 1e-3: true} {
		v.Tolerance = tolerance
		err := conform.Check(t.Context(), identity(t, stream.F32), conform.Subject{Device: cpu.Device(1), Variant: v}, conform.Options{Trials: 3})
		if (err == nil) != passes {
			t.Errorf("tolerance %g: got %v", tolerance, err)
		}
	}
}

func TestReferenceThatDependsOnTiling(t *testing.T) {
	c := identity(t, stream.U8)
	c.Task.Reference = func(_ *task.Call, t *task.Tile) error {
		err := right(t)
		t.Out[0].Data[0]++
		return err
	}
	var m *stream.MismatchError
	if err := conform.Check(t.Context(), c, conform.Subject{Device: cpu.Device(1), Variant: c.Task.All()[0]}, conform.Options{}); !errors.As(err, &m) {
		t.Errorf("got %v, want a mismatch", err)
	}
}

func TestReferenceOnAnotherDevice(t *testing.T) {
	c := identity(t, stream.U8)
	c.Task.Reference = nil
	check := func(v task.Variant, reference *conform.Subject) error {
		return conform.Check(t.Context(), c, conform.Subject{Device: cpu.Device(1), Variant: v}, conform.Options{Reference: reference})
	}
	reference := &conform.Subject{Device: card{1}, Variant: variant(right)}
	if err := check(variant(right), reference); err != nil {
		t.Error(err)
	}
	var m *stream.MismatchError
	if err := check(after(func(t *task.Tile) { t.Out[0].Data[0]++ }), reference); !errors.As(err, &m) {
		t.Errorf("got %v, want a mismatch", err)
	}
	if err := check(variant(right), nil); !errors.Is(err, conform.ErrNoReference) {
		t.Errorf("got %v, want ErrNoReference", err)
	}
	if err := check(after(func(t *task.Tile) { t.In[0].Data[0]++ }), nil); !errors.Is(err, conform.ErrWrite) {
		t.Errorf("got %v, want ErrWrite", err)
	}
}

func TestSmallTrialInAnOpenSession(t *testing.T) {
	const offset = 640
	trial := conform.Small(identity(t, stream.F64))
	if trial.Bytes > 32<<10 || trial.In[0].Box[2].Len() < 2 {
		t.Fatalf("the trial takes %d bytes for %v", trial.Bytes, trial.In[0].Box)
	}
	host := make([]byte, 2*offset+trial.Bytes)
	work := 2*offset + trial.Bytes
	s, err := cpu.Device(1).Open(t.Context(), drivers.Config{Host: host, Memory: work, Scratch: work + scratch + conform.Guard, Lanes: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, memory := range []drivers.Memory{drivers.Host, drivers.Local, drivers.Scratch} {
		for passes, r := range map[bool]run{true: right, false: func(*task.Tile) error { return nil }} {
			kernel, err := s.Load(t.Context(), task.Kernel{Run: r, Scratch: scratch})
			if err != nil {
				t.Fatal(err)
			}
			err = trial.Run(t.Context(), conform.Target{
				Session: s, Kernel: kernel, Host: host, HostOffset: offset, Memory: memory, Offset: 2 * offset, Scratch: scratch, Work: work,
			})
			if (err == nil) != passes {
				t.Errorf("memory %d: got %v, want success to be %t", memory, err, passes)
			}
		}
	}
	if outside := string(host[:offset]) + string(host[offset+trial.Bytes:]); strings.Trim(outside, "\x00") != "" {
		t.Error("the trial wrote outside its host memory")
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	v := after(func(*task.Tile) { cancel() })
	if err := conform.Check(ctx, identity(t, stream.U8), conform.Subject{Device: card{1}, Variant: v}, conform.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
}

func TestTimer(t *testing.T) {
	c := identity(t, stream.U16)
	w := conform.Workload{Box: stream.BoxOf(200, 40, 2), Tile: []int{200, 16, 1}}
	for _, d := range devices {
		for passes, v := range map[bool]task.Variant{true: variant(right), false: after(func(t *task.Tile) { t.Out[0].Data[0]++ })} {
			timer, err := conform.NewTimer(t.Context(), c, conform.Subject{Device: d, Variant: v}, w)
			if err != nil {
				t.Fatal(err)
			}
			up, err1 := timer.Upload(t.Context())
			took, err2 := timer.Compute(t.Context(), 3)
			if err1 != nil || err2 != nil || took.Busy <= 0 || (up.Wall > 0) != (d.Info().Memory > 0) || timer.InBytes != 32000 || timer.OutBytes != 32000 {
				t.Errorf("%s: upload %v, %v; compute %v, %v; %d bytes in and %d out", d.Info().Name, up, err1, took, err2, timer.InBytes, timer.OutBytes)
			}
			if err := errors.Join(timer.Verify(t.Context()), timer.Close()); (err == nil) != passes {
				t.Errorf("%s: got %v, want success to be %t", d.Info().Name, err, passes)
			}
		}
	}
	for _, w := range []conform.Workload{{Box: stream.BoxOf(201, 1, 1)}, {Box: w.Box, Tile: []int{1, 0, 1}}, {Box: stream.BoxOf(200, 40, 1<<20)}} {
		if _, err := conform.NewTimer(t.Context(), c, conform.Subject{Device: card{1}, Variant: variant(right)}, w); err == nil {
			t.Errorf("%v was accepted", w)
		}
	}
}
