//go:build guest

// These tests run only in the guest of ci/rig. They drive QEMU's edu device, as
// docs/specs/edu.rst in QEMU's source describes it, once it is bound to vfio-pci.
package vfio

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

const (
	eduID          = 0x00
	eduInvert      = 0x04
	eduFactorial   = 0x08
	eduStatus      = 0x20
	eduRaised      = 0x24
	eduRaise       = 0x60
	eduAcknowledge = 0x64
	eduSource      = 0x80
	eduDestination = 0x88
	eduCount       = 0x90
	eduCommand     = 0x98
	eduBuffer      = 0x40000
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type edu struct {
	*Device
	Registers
	t         *testing.T
	interrupt *Interrupt
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func findEdu(t *testing.T) Function {
	functions := Functions("/")
	i := slices.IndexFunc(functions, func(f Function) bool { return f.Vendor == 0x1234 && f.Device == 0x11E8 })
	if i < 0 {
		t.Fatalf("there is no edu device among %+v", functions)
	}
	return functions[i]
}

// holdings counts the process's locked memory, and its descriptors and mappings of VFIO.
func holdings(t *testing.T) string {
	status, err := os.ReadFile("/proc/self/status")
	must(t, err)
	_, locked, _ := strings.Cut(string(status), "VmLck:")
	maps, err := os.ReadFile("/proc/self/maps")
	must(t, err)
	files, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return fmt.Sprintf("%s kB locked, %d mappings, %d files", strings.Fields(locked)[0],
		bytes.Count(maps, []byte("vfio"))+bytes.Count(maps, []byte("/dev/zero")), len(files))
}

// openEdu opens the device. When the test ends, closing it must leave nothing behind.
func openEdu(t *testing.T) *edu {
	before := holdings(t)
	d, err := Open(findEdu(t))
	must(t, err)
	t.Cleanup(func() {
		during := holdings(t)
		if must(t, d.Close()); holdings(t) != before || during == before {
			t.Errorf("%s before, %s while open, and %s after", before, during, holdings(t))
		}
	})
	e := &edu{Device: d, t: t}
	e.Registers, err = d.BAR(0)
	must(t, err)
	e.interrupt, err = d.Interrupt()
	must(t, err)
	must(t, d.SetMaster(true))
	return e
}

// await takes one interrupt, which must have the given cause.
func (e *edu) await(cause uint32) {
	e.t.Helper()
	must(e.t, e.interrupt.SetDeadline(time.Now().Add(time.Minute)))
	if n, err := e.interrupt.Wait(); n != 1 || e.Read(eduRaised) != cause {
		e.t.Fatalf("%d interrupts, for %#x: %v", n, e.Read(eduRaised), err)
	}
	e.Write(eduAcknowledge, cause)
}

// dma moves n bytes to the device's buffer, or from it, and waits for the interrupt.
func (e *edu) dma(address uint64, n int, toHost bool) {
	e.t.Helper()
	const start, fromDevice, interrupt, finished = 1, 2, 4, 0x100
	source, destination, command := uint32(address), uint32(eduBuffer), uint32(start|interrupt)
	if toHost {
		source, destination, command = destination, source, command|fromDevice
	}
	e.Write(eduSource, source)
	e.Write(eduDestination, destination)
	e.Write(eduCount, uint32(n))
	e.Write(eduCommand, command)
	e.await(finished)
}

func TestRegistersAndInterrupts(t *testing.T) {
	e := openEdu(t)
	if e.Write(eduInvert, 0x12345678); e.Read(eduID)&0xFFFF != 0xED || e.Read(eduInvert) != ^uint32(0x12345678) {
		t.Fatalf("it is %#x, and inverts to %#x", e.Read(eduID), e.Read(eduInvert))
	}
	const interruptWhenDone = 0x80
	e.Write(eduStatus, interruptWhenDone)
	e.Write(eduFactorial, 10)
	if e.await(1); e.Read(eduFactorial) != 3628800 {
		t.Errorf("10! is %d", e.Read(eduFactorial))
	}
	e.Write(eduRaise, 0x40)
	e.await(0x40)
	must(t, e.interrupt.SetDeadline(time.Now()))
	if n, err := e.interrupt.Wait(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%d interrupts with no cause: %v", n, err)
	}
	if bar, err := e.BAR(3); bar != nil || err != nil {
		t.Errorf("an unused BAR has %d registers: %v", len(bar), err)
	}
	if _, err := Open(findEdu(t)); err == nil || !strings.Contains(err.Error(), "another program") {
		t.Errorf("a second open: %v", err)
	}
}

func TestDMA(t *testing.T) {
	const n = 3000
	e := openEdu(t)
	source, from, err := e.Alloc(8192, Read)
	must(t, err)
	want := source[2001:][:n] // across a page
	for i := range want {
		want[i] = byte(i%251 + 1)
	}
	e.dma(from+2001, n, false)

	// Only the first of two pages is mapped, so the IOMMU must cut the write short.
	target, err := unix.Mmap(-1, 0, 8192, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	must(t, err)
	defer func() { must(t, unix.Munmap(target)) }()
	to, err := e.Reserve(len(target))
	must(t, err)
	must(t, e.Map(target[:4096], to, Write))
	if e.dma(to+4096-(n-8), n, true); !bytes.Equal(target[4096-(n-8):4096], want[:n-8]) || target[4096] != 0 {
		t.Error("the mapped page has other bytes, or the device reached the unmapped one")
	}
	must(t, e.Map(target[4096:], to+4096, Write))
	if e.dma(to+4000, n, true); !bytes.Equal(target[4000:][:n], want) {
		t.Error("two mappings side by side do not act as one")
	}
	if e.dma(from, 8, true); source[0] != 0 {
		t.Error("the device wrote to memory that it may only read")
	}
}

func TestTheLimitOnLockedMemory(t *testing.T) {
	e := openEdu(t)
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: 64 << 10, Max: limit.Max}))
	const nobody = 65534 // root is exempt from the limit
	must(t, unix.Setresuid(-1, nobody, -1))
	_, _, small := e.Alloc(32<<10, Read)
	_, _, large := e.Alloc(128<<10, Read)
	must(t, errors.Join(unix.Setresuid(-1, 0, -1), unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit)))
	if small != nil || !errors.Is(large, ErrLocked) {
		t.Errorf("within the limit: %v; past it: %v", small, large)
	}
}
