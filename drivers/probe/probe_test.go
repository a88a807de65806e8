package probe

import (
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestHistogramJoinsCores(t *testing.T) {
	cores := make([]tally, 2)
	cores[0].Nanoseconds, cores[0].Buckets[9] = 60_000, 90
	cores[1].Nanoseconds, cores[1].Buckets[9], cores[1].Buckets[20] = 3_006_000, 8, 2
	h := histogram("usb_out", cores)
	if want := []Bucket{{1024e-9, 98}, {2097152e-9, 2}}; !slices.Equal(h.Buckets, want) {
		t.Errorf("got %v, want %v", h.Buckets, want)
	}
	if want := "usb_out: 100 in 3.07ms; half under 1.02µs, 99% under 2.1ms"; h.String() != want {
		t.Errorf("got %q, want %q", h, want)
	}
}

func TestSubjectsFollowDevices(t *testing.T) {
	for name, want := range map[string][]Subject{
		"sim": {RunQueue}, "fpga:usb:A:fifo": {RunQueue, USB}, "fpga:pcie:0000:01:00.0": {RunQueue, Interrupts},
	} {
		if got := SubjectsFor([]string{"cpu", name}); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

// BenchmarkWait reports what the probe adds to each wait for a core. Two threads
// on one core wake each other, so an operation is two waits.
func BenchmarkWait(b *testing.B) {
	b.Run("off", pingPong)
	p := Start(RunQueue)
	defer p.Close()
	if p.Missing() != nil {
		b.Skip(p.Missing())
	}
	b.Run("on", pingPong)
}

func pingPong(b *testing.B) {
	var cores, one unix.CPUSet
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	must(unix.SchedGetaffinity(0, &cores))
	for core := 0; one.Count() == 0; core++ {
		if cores.IsSet(core) {
			one.Set(core)
		}
	}
	there, back, done := make([]int, 2), make([]int, 2), make(chan struct{})
	must(unix.Pipe(there))
	must(unix.Pipe(back))
	relay := func(from, to int) {
		runtime.LockOSThread() // and so the thread ends with its goroutine
		must(unix.SchedSetaffinity(0, &one))
		token := []byte{0}
		for range b.N {
			_, err := unix.Read(from, token)
			must(err)
			_, err = unix.Write(to, token)
			must(err)
		}
		done <- struct{}{}
	}
	go relay(there[0], back[1])
	go relay(back[0], there[1])
	_, err := unix.Write(there[1], []byte{0})
	must(err)
	_, _ = <-done, <-done
	for _, fd := range slices.Concat(there, back) {
		must(unix.Close(fd))
	}
}
