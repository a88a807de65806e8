package board

import (
	"sync/atomic"

	"github.com/accelnode/accelnode/drivers"
)

// Traffic is what a real bus has done since it was made.
type Traffic = drivers.Traffic

// Metered is a Bus that counts its traffic. Any goroutine may ask for it.
type Metered interface{ Traffic() Traffic }

// A Meter is Traffic while it is being counted.
type Meter struct{ Transfers, Interrupts, InPlace, Copied, Dry, Late, Faults atomic.Int64 }

// Traffic returns the counts so far.
func (m *Meter) Traffic() Traffic {
	return Traffic{
		Transfers: m.Transfers.Load(), Interrupts: m.Interrupts.Load(),
		InPlace: m.InPlace.Load(), Copied: m.Copied.Load(), Dry: m.Dry.Load(), Late: m.Late.Load(), Faults: m.Faults.Load(),
	}
}
