package conform

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

// A rig is a session with one kernel and host memory of its own.
type rig struct {
	Target
	file     *os.File
	separate bool // the device has memory of its own
}

// openRig makes room for trials of the given size. With inScratch they fit in
// the lane's scratch as well as in the device's memory.
func openRig(ctx context.Context, c *task.Call, s Subject, size, lanes int, inScratch bool) (_ *rig, err error) {
	info := s.Device.Info()
	k, err := s.Variant.Prepare(c)
	if err != nil {
		return nil, err
	}
	r := &rig{separate: info.Memory > 0}
	r.Tolerance, r.Scratch, r.fences = s.Variant.Tolerance, k.Scratch, fenceable(s.Device)
	defer func() {
		if err != nil {
			err = errors.Join(err, r.close())
		}
	}()
	config := drivers.Config{Lanes: lanes}
	if r.separate {
		config.Memory = size
		if inScratch {
			r.Work = size
		}
	}
	config.Scratch = r.Work + k.Scratch + Guard
	if need := config.Memory + lanes*config.Scratch; r.separate && need > info.Memory {
		return nil, fmt.Errorf("it needs %d bytes of device memory, but there are %d; use a smaller tile", need, info.Memory)
	}
	if err := r.mapHost(size); err != nil {
		return nil, fmt.Errorf("allocate %d bytes of host memory: %w", size, err)
	}
	config.Host, config.HostFile = r.Host, r.file
	session, err := s.Device.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	r.Session = session
	if r.fences && k.Run != nil {
		k.Run = catchFaults(k.Run)
	}
	if r.Kernel, err = session.Load(ctx, k); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rig) mapHost(size int) error {
	fd, err := unix.MemfdCreate("accelnode-conform", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	r.file, size = os.NewFile(uintptr(fd), "host memory"), roundUp(size, os.Getpagesize())
	if err := r.file.Truncate(int64(size)); err != nil {
		return err
	}
	r.Host, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return err
}

// target puts operands in the given memory, if the device has any of its own.
func (r *rig) target(memory drivers.Memory) Target {
	on := r.Target
	if r.separate {
		on.Memory = memory
	}
	return on
}

func (r *rig) close() (err error) {
	if r.Session != nil {
		err = r.Session.Close()
	}
	if r.Host != nil {
		err = errors.Join(err, unix.Munmap(r.Host))
	}
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	return err
}
