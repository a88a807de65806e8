// Package drivers defines what the resource manager asks of a processor.
// A driver moves bytes and starts work; every decision lives in package rm.
//
// A device has one flat memory, which the resource manager divides, and some
// lanes. A lane runs one batch at a time, with scratch memory of its own.
package drivers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/accelnode/accelnode/host/task"
)

// Info describes a device.
type Info struct {
	// Name is stable from run to run, such as cpu or opencl:nvidia-h100:0.
	Name    string    `json:"name"`
	Kind    task.Kind `json:"kind"`
	Model   string    `json:"model"`
	Version string    `json:"version,omitempty"` // of the driver
	// Lanes is how many batches the device can usefully have under way.
	Lanes int `json:"lanes"`
	// Memory is the most that Config.Memory and all scratch may add up to. It
	// is 0 for a device that works in host memory.
	Memory int `json:"memory,omitempty"`

	GPU         bool `json:"gpu,omitempty"`
	SharesCores bool `json:"shares_cores,omitempty"` // it computes on the host's cores
	Unified     bool `json:"unified,omitempty"`      // its memory is taken from the host's
	Display     bool `json:"display,omitempty"`      // it drives a screen

	Lacks task.Arithmetic `json:"lacks,omitempty"`

	// Board is set for an FPGA.
	Board *Board `json:"board,omitempty"`
}

// Refuses returns an error if the device lacks the arithmetic to run a variant's
// kernel, or to give the bytes that other devices do.
func (i Info) Refuses(c *task.Call, v task.Variant, k task.Kernel) error {
	if i.Lacks == 0 {
		return nil
	}
	missing := k.Program.Arithmetic() & i.Lacks
	if v.Tolerance > 0 || c.Task.Reference == nil { // no exact bytes are promised
		missing &= task.Doubles
	}
	if missing != 0 {
		return fmt.Errorf("%s needs %v, which %s lacks", c.Task.Name, missing, i.Name)
	}
	return nil
}

// A Device is a processor. It costs nothing until it is opened.
type Device interface {
	Info() Info
	// Open starts a session for one job. ctx bounds only the opening.
	Open(ctx context.Context, c Config) (Session, error)
}

// Config gives the memory of a session.
type Config struct {
	// Host is the job's host memory. HostFile is the memfd that holds it, and
	// is set for every device but the CPU. Host may be far larger than what is used.
	Host     []byte
	HostFile *os.File
	Memory   int // bytes of device memory, besides scratch; on a board, 0 takes it all
	Scratch  int // bytes for each lane
	Lanes    int // 1 to Info.Lanes
}

// A Session is a device at work for one job. It is safe for concurrent use.
// The driver adds stream.Slack readable bytes after device and scratch memory.
type Session interface {
	// Load makes a kernel ready and returns its number for Op.Kernel.
	Load(ctx context.Context, k task.Kernel) (int, error)
	// Submit queues a batch and does not wait. Batches under way never depend
	// on each other, so they may run in any order.
	Submit(b *Batch)
	// Close stops the device promptly. When it returns, every batch has
	// finished or failed, host memory is no longer touched, and device memory is
	// gone. To reset a device, close it and open it again.
	Close() error
}

// A Batch is operations that run in order on one lane. The driver owns it from
// Submit until it calls Done, which it does exactly once.
type Batch struct {
	Ops []Op
	// Urgent puts the batch before those that are not: other work waits for it.
	Urgent bool
	// Brief lets Submit run the batch itself if a lane is free, because handing it
	// to another thread would take longer.
	Brief bool
	// Limit is how long the batch may run on a device in a worker process before
	// it counts as hung; 0 means a minute. Allow seconds: some runtimes finish
	// compiling a kernel at its first launch.
	Limit time.Duration
	// Done may run on any goroutine, and does not block.
	Done func(*Batch)

	// Err, if the driver sets it, voids all that the batch wrote.
	Err error
	// Lane and Start say where and when the batch ran. Busy is how long it
	// occupied the device or its bus, without any wait for other batches.
	Lane  int
	Start time.Time
	Busy  time.Duration
	// Counters are set by a board.
	Counters Counters
}

// ErrClosed fails the batches that a session had not run when it was closed.
var ErrClosed = errors.New("the device was closed")
