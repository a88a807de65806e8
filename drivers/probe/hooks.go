package probe

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// A hook is a program and its place in the kernel.
type hook struct {
	name string
	// function says that the place is a function's entry, and not a tracepoint. A
	// kprobe would miss calls that interrupt another kprobe.
	function bool
	code     asm.Instructions
}

// license is the project's. The kernel shows its structures only to programs
// that may also be taken under the GPL.
const license = "Dual MIT/GPL"

func (h hook) spec() *ebpf.ProgramSpec {
	s := &ebpf.ProgramSpec{Name: "accelnode", Type: ebpf.RawTracepoint, License: license, Instructions: h.code}
	if h.function {
		s.Type, s.AttachType, s.AttachTo = ebpf.Tracing, ebpf.AttachTraceFEntry, h.name
	}
	return s
}

// hooks returns a subject's programs, in an order that is safe to attach, and
// the histograms that they fill.
func (p *Probe) hooks(s Subject) ([]hook, []kind, error) {
	const pointer, number = asm.DWord, asm.Word
	switch s {
	case RunQueue:
		// A thread waits from when it wakes, or else from when it lost its core.
		return []hook{
			{"sched_process_free", false, program(key(0, pointer), forget())},
			{"sched_wakeup", false, program(key(0, pointer), find(end), stamp())},
			{"sched_process_fork", false, program(key(0, pointer), find(end), key(1, pointer), remember())},
			{"sched_switch", false, program(
				key(1, pointer), find("new"), stamp(), jump("next"),
				label("new"), p.ours("next"), remember(),
				label("next"), key(2, pointer), find(end), choose(runQueue), count(),
			)},
		}, []kind{runQueue}, nil
	case USB:
		// Only the requests of programs end in async_completed, and not those of
		// the kernel's own drivers.
		pipe, err := p.pipeOffset()
		return []hook{
			{"async_completed", true, program(key(0, pointer), find(end), chooseByPipe(pipe), count(), forget())},
			{"usb_submit_urb", true, program(key(0, pointer), p.claim())},
		}, []kind{usbOut, usbIn, usbControl}, err
	}
	return []hook{
		{"irq_handler_entry", false, program(key(0, number), find(end), stamp())},
		{"irq_handler_exit", false, program(key(0, number), find(end), choose(interrupt), count())},
		{"request_threaded_irq", true, program(key(0, number), p.claim())},
	}, []kind{interrupt}, nil
}

// pipeOffset finds the field of the kernel's struct urb that names the endpoint.
func (p *Probe) pipeOffset() (int16, error) {
	var urb *btf.Struct
	find := func(types *btf.Spec, err error) error {
		if err != nil {
			return err
		}
		return types.TypeByName("urb", &urb)
	}
	err := find(p.types.Kernel())
	if errors.Is(err, btf.ErrNotFound) {
		err = find(p.types.Module("usbcore"))
	}
	if err != nil {
		return 0, fmt.Errorf("the kernel has no USB, or no BTF for it: %w", err)
	}
	i := slices.IndexFunc(urb.Members, func(m btf.Member) bool { return m.Name == "pipe" })
	if i < 0 {
		return 0, errors.New("this kernel's USB requests have an unknown form")
	}
	return int16(urb.Members[i].Offset.Bytes()), nil
}
