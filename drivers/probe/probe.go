// Package probe has the Linux kernel time this process's USB requests, its
// devices' interrupts and its waits for a core, with eBPF. The programs are
// assembled here, so no compiler is needed. They only count: nothing of another
// process is kept.
//
// A probe never fails a job. What it cannot measure, a Reading explains.
// A Probe is safe for concurrent use until Close.
package probe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// A Subject is something that a probe can time.
type Subject int

// The subjects.
const (
	// RunQueue is the time from when a thread of this process or of its new children
	// can run until it does.
	RunQueue Subject = iota
	// USB is the time from when this process submits a request until it completes.
	USB
	// Interrupts is the time in the handlers that this process sets up, as VFIO does.
	Interrupts
)

// String names the subject for people.
func (s Subject) String() string {
	return [...]string{"run-queue waits", "USB requests", "interrupts"}[s]
}

// SubjectsFor returns what is worth timing when the named devices are in use.
func SubjectsFor(devices []string) []Subject {
	subjects := []Subject{RunQueue}
	on := func(bus string) bool {
		return slices.ContainsFunc(devices, func(name string) bool { return strings.HasPrefix(name, bus) })
	}
	if on("fpga:usb:") {
		subjects = append(subjects, USB)
	}
	if on("fpga:pcie:") {
		subjects = append(subjects, Interrupts)
	}
	return subjects
}

// A Probe is programs that are attached to the kernel.
type Probe struct {
	process uint32 // as the kernel numbers it, whatever the namespace
	counts  *ebpf.Map
	types   *btf.Cache
	kinds   []kind // those being counted
	missing []error
	held    []io.Closer
}

// Start begins to time the subjects that it can. Interrupts are seen only of
// devices that are opened later.
func Start(subjects ...Subject) *Probe {
	p := &Probe{types: btf.NewCache()}
	if err := p.prepare(); err != nil {
		p.miss("nothing is timed in the kernel", err, "that takes CAP_BPF and CAP_PERFMON")
		return p
	}
	for _, s := range subjects {
		needs := "the kernel refuses such programs"
		if s == USB {
			needs = "that takes CAP_SYS_ADMIN where USB is a kernel module"
		}
		if err := p.attach(s); err != nil {
			p.miss(s.String()+" are not timed", err, needs)
		}
	}
	p.types = nil // they take megabytes
	return p
}

// miss records a loss. ifDenied replaces the library's guess at why a permission is lacking.
func (p *Probe) miss(loss string, err error, ifDenied string) {
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; %s", fs.ErrPermission, ifDenied)
	}
	p.missing = append(p.missing, fmt.Errorf("%s: %w", loss, err))
}

// Missing says what is not being timed. An error wraps
// fs.ErrPermission where a privilege is lacking.
func (p *Probe) Missing() []error { return p.missing }

// Close detaches the programs.
func (p *Probe) Close() {
	for _, c := range slices.Backward(p.held) {
		_ = c.Close() // they are descriptors that hold no data
	}
}

// prepare makes what all subjects share.
func (p *Probe) prepare() (err error) {
	if p.counts, err = ebpf.NewMap(&countsSpec); err != nil {
		return err
	}
	p.held = append(p.held, p.counts)
	whoAmI, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.RawTracepoint, License: license, Instructions: append(currentProcess(), asm.Return())})
	if err != nil {
		return err
	}
	defer whoAmI.Close()
	p.process, err = whoAmI.Run(&ebpf.RunOptions{})
	return err
}

// attach loads and attaches all of a subject's programs, or none.
func (p *Probe) attach(s Subject) error {
	hooks, kinds, err := p.hooks(s)
	if err != nil {
		return err
	}
	spec := &ebpf.CollectionSpec{
		Maps:     map[string]*ebpf.MapSpec{countsMap: &countsSpec, startsMap: &startsSpec},
		Programs: map[string]*ebpf.ProgramSpec{},
	}
	for _, h := range hooks {
		spec.Programs[h.name] = h.spec()
	}
	loaded, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{
		MapReplacements: map[string]*ebpf.Map{countsMap: p.counts}, Cache: p.types,
	})
	if err != nil {
		return err
	}
	defer loaded.Close() // each link keeps its program
	var links Probe
	for _, h := range hooks {
		var l link.Link
		if program := loaded.Programs[h.name]; h.function {
			l, err = link.AttachTracing(link.TracingOptions{Program: program})
		} else {
			l, err = link.AttachRawTracepoint(link.RawTracepointOptions{Name: h.name, Program: program})
		}
		if err != nil {
			links.Close()
			return fmt.Errorf("attach to %s: %w", h.name, err)
		}
		links.held = append(links.held, l)
	}
	p.held, p.kinds = append(p.held, links.held...), append(p.kinds, kinds...)
	return nil
}
