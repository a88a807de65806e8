package opencltest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/task"
)

// Oclgrind returns a simulator that checks for data races, divergent barriers,
// unaligned accesses, and accesses outside local, private or device memory. Any
// report fails the batch that caused it, and the test.
//
// It is slow, and keeps about a hundred bytes of state for each byte of device
// memory. It has one lane.
func Oclgrind(tb testing.TB) drivers.Device {
	tb.Helper()
	d := &oclgrind{tb: tb}
	d.Device, _ = d.fresh()
	return d
}

type oclgrind struct {
	drivers.Device
	tb testing.TB
}

// fresh returns a device with a log of its own, since each worker truncates its log.
func (d *oclgrind) fresh() (device drivers.Device, log string) {
	log = filepath.Join(d.tb.TempDir(), "oclgrind.log")
	return must(d.tb, func() (drivers.Device, error) {
		return first(opencl.Runtime{
			Library: "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
			Env:     []string{"OCLGRIND_LOG=" + log, "OCLGRIND_DATA_RACES=1", "OCLGRIND_CHECK_API=1", "OCLGRIND_MAX_ERRORS=4"},
		})
	}), log
}

func (d *oclgrind) Info() drivers.Info {
	info := d.Device.Info()
	info.Lanes = 1
	return info
}

func (d *oclgrind) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	device, log := d.fresh()
	c.Lanes = 1
	inner, err := device.Open(ctx, c)
	if err != nil {
		return nil, err
	}
	s := &checked{inner: inner, tb: d.tb, log: log}
	s.Lanes = drivers.StartLanes(1, s.run)
	return s, nil
}

// A checked session reads the log after each batch.
type checked struct {
	*drivers.Lanes
	inner drivers.Session
	tb    testing.TB
	log   string
	alone sync.Mutex // Oclgrind is not safe for concurrent use
}

func (s *checked) Load(ctx context.Context, k task.Kernel) (int, error) {
	s.alone.Lock()
	defer s.alone.Unlock()
	return s.inner.Load(ctx, k)
}

func (s *checked) run(b *drivers.Batch) error {
	s.alone.Lock()
	defer s.alone.Unlock()
	done := make(chan struct{})
	inner := &drivers.Batch{Ops: b.Ops, Limit: b.Limit, Done: func(*drivers.Batch) { close(done) }}
	s.inner.Submit(inner)
	<-done
	b.Busy = inner.Busy
	report, err := os.ReadFile(s.log)
	if err == nil && len(report) > 0 {
		err = fmt.Errorf("the simulator reports:%s", report)
	}
	if err != nil {
		s.tb.Error(err)
		return err
	}
	return inner.Err
}

func (s *checked) Close() error {
	err := s.inner.Close()
	_ = s.Lanes.Close()
	return err
}
