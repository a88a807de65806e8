package board

import "sync/atomic"

// Traffic is what a real bus has done since it was made.
type Traffic struct {
	// Transfers are USB's control and bulk transfers, or DMA descriptors.
	Transfers  int64 `json:"transfers"`
	Interrupts int64 `json:"interrupts"` // that PCIe took
	// InPlace bytes of the job's memory moved by DMA alone, and Copied ones through
	// a buffer of the driver. Only PCIe counts them; USB copies everything.
	InPlace int64 `json:"bytes_in_place"`
	Copied  int64 `json:"bytes_copied"`
	// Dry counts the times that a queue was found empty while the driver held work for it.
	Dry    int64 `json:"ran_dry"`
	Faults int64 `json:"faults"` // stalls and DMA errors
}

// Metered is a Bus that counts its traffic. Any goroutine may ask for it.
type Metered interface{ Traffic() Traffic }

// A Meter is Traffic while it is being counted.
type Meter struct{ Transfers, Interrupts, InPlace, Copied, Dry, Faults atomic.Int64 }

// Traffic returns the counts so far.
func (m *Meter) Traffic() Traffic {
	return Traffic{m.Transfers.Load(), m.Interrupts.Load(), m.InPlace.Load(), m.Copied.Load(), m.Dry.Load(), m.Faults.Load()}
}
