package conform

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

// fenceable reports whether a device's kernels use this process's own mapping
// of host memory, so that protecting a page stops them.
func fenceable(d drivers.Device) bool {
	info := d.Info()
	return info.Kind == task.CPU && info.Memory == 0
}

// fenced calls run, if protect is set with the trial's fences made unreadable.
func (t *Trial) fenced(host []byte, protect bool, run func() error) error {
	if !protect || len(t.layout.fences) == 0 {
		return run()
	}
	set := func(access int) error {
		for _, offset := range t.layout.fences {
			if err := unix.Mprotect(host[offset:][:os.Getpagesize()], access); err != nil {
				return fmt.Errorf("protect a page: %w", err)
			}
		}
		return nil
	}
	if err := set(unix.PROT_NONE); err != nil {
		return err
	}
	err := run()
	if f := (*fault)(nil); errors.As(err, &f) {
		err = fmt.Errorf("%w, %s", ErrRead, t.layout.describe(t.call, int(f.address-uintptr(unsafe.Pointer(&host[0])))))
	}
	return errors.Join(err, set(unix.PROT_READ|unix.PROT_WRITE))
}

// A fault is a kernel's access to memory that is protected or absent.
type fault struct{ address uintptr }

func (f *fault) Error() string { return fmt.Sprintf("%v, at address %#x", ErrRead, f.address) }
func (f *fault) Unwrap() error { return ErrRead }

// catchFaults makes a kernel return a *fault where it would end the process.
func catchFaults(run func(*task.Tile) error) func(*task.Tile) error {
	return func(t *task.Tile) (err error) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			switch p := recover().(type) {
			case nil:
			case interface{ Addr() uintptr }:
				err = &fault{p.Addr()}
			default:
				panic(p)
			}
		}()
		return run(t)
	}
}
