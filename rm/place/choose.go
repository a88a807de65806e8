package place

import (
	"slices"
	"time"

	"github.com/accelnode/accelnode/rm/plan"
)

const (
	// A declined device gets another cell once this many times the cost of
	// that has passed, so retrying costs about 2% at worst.
	retryAfter = 50
	// Until a cost has this many samples, a device is tried unless it looks
	// more than hopeless times slower than the best.
	enoughSamples, hopeless = 3, 20
	// A device that is this many times slower than another is of no use beside it.
	usefulShare = 4
)

// An Offer is what one cell would cost on one device.
type Offer struct {
	Device                    *Device
	Compute, Transfer, Launch time.Duration
	Setup                     time.Duration // to load another core on a board

	stage *plan.Stage
	apps  int
}

func (o *Offer) alone() time.Duration { return o.Setup + o.Compute + o.Transfer + o.Launch }

// pace returns the time between cells when the device has many, and overlaps them.
func (o *Offer) pace() time.Duration {
	return max(o.Compute, o.Transfer, o.Launch/time.Duration(o.Device.Fit.Lanes))
}

// outclassedBy reports whether an offer's device would add so little beside
// another that it would cost more, in cores that feed the other and in waiting
// for its late cells, than it gave.
func (o *Offer) outclassedBy(other Offer) bool {
	return other.Compute > 0 && o.Compute > usefulShare*other.pace()
}

// Traffic tells how many bytes would have to go up to a device and come down
// from any, if that device took the cell.
type Traffic func(d *Device) (up, down int)

// offer predicts the cost of some applications of a stage.
func (p *Placer) offer(d *Device, s *plan.Stage, apps, up, down int) Offer {
	o := Offer{Device: d, stage: s, apps: apps, Compute: d.wall(d.Predict(s, apps)), Setup: d.setup(s)}
	bus := d
	if d.Info.Memory == 0 {
		bus = p.Devices[max(slices.IndexFunc(p.Devices, func(d *Device) bool { return d.Info.Memory > 0 && d.State == Ready }), 0)]
	} else {
		o.Launch = d.Launch.Predict(1)
	}
	o.Transfer = bus.Upload.Predict(up) + bus.Download.Predict(down)
	return o
}

// finish predicts when an offer would be done. Transfers overlap with the work
// that is queued, and devices that share the host's cores share one queue.
func (p *Placer) finish(o Offer) time.Duration {
	d, queue := o.Device, time.Duration(0)
	for _, other := range p.Devices {
		if other == d || other.Info.SharesCores && d.Info.SharesCores {
			queue += other.queue
		}
	}
	return max(queue, d.bus+o.Transfer) + o.Setup + o.Launch + o.Compute
}

// Choose returns the best offer among the ready devices for a cell of a stage.
// It has no device if none is ready.
func (p *Placer) Choose(s *plan.Stage, apps int, traffic Traffic) Offer {
	if len(p.Devices) == 1 && p.Devices[0].Able(s) {
		return Offer{Device: p.Devices[0], stage: s, apps: apps}
	}
	var room [8]Offer
	offers := room[:0]
	for _, d := range p.Devices {
		if d.State == Ready && p.Allowed(d, s) {
			up, down := traffic(d)
			offers = append(offers, p.offer(d, s, apps, up, down))
		}
	}
	var best Offer
	for _, o := range offers {
		if !slices.ContainsFunc(offers, o.outclassedBy) && (best.Device == nil || p.before(o, best)) {
			best = o
		}
	}
	for _, o := range offers {
		if o.Device != best.Device && p.worthTrying(o, best) {
			return o
		}
	}
	return best
}

// before reports whether one offer beats another. A measured one beats a guess.
func (p *Placer) before(a, b Offer) bool {
	wa, wb := a.work(), b.work()
	switch {
	case wa.compute.Known() != wb.compute.Known():
		return wa.compute.Known()
	case !wa.compute.Known():
		return wa.pending < wb.pending && p.promising(a.Device, a.stage)
	default:
		return p.finish(a) < p.finish(b)
	}
}

func (o *Offer) work() *work { return &o.Device.stages[o.stage.ID] }

// worthTrying reports whether a losing offer should get the cell anyway, so
// that its cost is measured, or measured again.
func (p *Placer) worthTrying(o, best Offer) bool {
	w := o.work()
	switch {
	case w.pending > 0 || !p.promising(o.Device, o.stage):
		return false
	case len(w.compute.samples) < enoughSamples:
		return o.alone() <= hopeless*best.alone()
	case w.chosen.IsZero():
		w.chosen = time.Now()
	}
	return time.Since(w.chosen) > retryAfter*max(o.alone(), time.Millisecond)
}

// promising reports whether a device might beat the CPU at a stage. One that
// runs on the same cores can only with better code: it must have measured
// faster, or else have its code from a pack.
func (p *Placer) promising(d *Device, s *plan.Stage) bool {
	cpu := p.Devices[0]
	switch {
	case d == cpu || d.Named || !d.Info.SharesCores || !cpu.Able(s):
		return true
	case d.stages[s.ID].compute.Known() && cpu.stages[s.ID].compute.Known():
		apps := applications(s)
		return d.wall(d.Predict(s, apps)) < cpu.wall(cpu.Predict(s, apps))
	}
	return slices.ContainsFunc(d.Fit.Routes[s.ID].Kernels, func(k plan.Kernel) bool { return k.Variant.Pack != "" })
}

// Host returns the offer of the CPU for work that only it can do.
func (p *Placer) Host(s *plan.Stage, apps int) Offer {
	if len(p.Devices) == 1 {
		return Offer{Device: p.Devices[0], stage: s, apps: apps}
	}
	return p.offer(p.Devices[0], s, apps, 0, 0)
}

// Brief reports whether the offer is the CPU's, and its last such cell took less
// time than waking a thread does.
func (o *Offer) Brief() bool {
	const wake = 15 * time.Microsecond
	if o.Device == nil || o.Device.ID != 0 {
		return false
	}
	samples := o.work().compute.samples
	return len(samples) > 0 && samples[len(samples)-1]*float32(o.apps) < float32(wake)
}

// Accept adds an offer to its device's load.
func (o *Offer) Accept() {
	w := o.work()
	o.Device.core = o.Device.Fit.Routes[o.stage.ID].Core
	o.Device.queue += o.Setup + o.Compute
	o.Device.bus += o.Transfer
	if w.pending++; o.Compute > 0 {
		w.chosen = time.Now()
	}
}

// Settle takes an accepted offer off its device's load. busy is the time that
// its lanes spent, or 0 if the work failed.
func (o *Offer) Settle(busy time.Duration) {
	w := o.work()
	o.Device.queue -= o.Setup + o.Compute
	o.Device.bus -= o.Transfer
	if w.pending--; busy > 0 {
		w.compute.Observe(busy, o.apps)
	}
}
