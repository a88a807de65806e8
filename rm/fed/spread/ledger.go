package spread

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/monitor"
)

// count adds to what the report says of a node.
func (o *origin) count(id string, more monitor.NodeReport) {
	if m, ok := o.service.rack.Tree().Find(id); ok {
		more.Address = m.Address
	}
	if more.Fault != "" {
		o.fault(cmp.Or(more.Address, id), more.Fault)
	}
	o.ledger.Lock()
	defer o.ledger.Unlock()
	o.ledger.rack.Node(id).Add(&more)
}

// name returns what people know a node by.
func (o *origin) name(id string) string {
	o.count(id, monitor.NodeReport{})
	o.ledger.Lock()
	defer o.ledger.Unlock()
	return cmp.Or(o.ledger.rack.Node(id).Address, id)
}

// traceOf returns the job's trace for the tracks of a node, or nil if there is none.
func (o *origin) traceOf(id string) *monitor.Trace {
	if o.trace == nil {
		return nil
	}
	return o.trace.On(o.name(id))
}

// moved notes a transfer between home and another node that has just ended.
func (o *origin) moved(id, what string, box stream.Box, start time.Time) {
	name, lane := o.name(id), 0
	if o.bear(monitor.Load{Cause: monitor.Network, Node: name, Lanes: 1}, start); o.trace == nil {
		return
	}
	if strings.HasPrefix(what, "fetch") {
		lane = 1
	}
	o.traceOf(o.address.Home).Span("network with "+name, lane, what, box.String(), start, time.Since(start))
}

// bear counts in a load that has just ended.
func (o *origin) bear(l monitor.Load, start time.Time) {
	l.BusySeconds = time.Since(start).Seconds()
	o.ledger.Lock()
	defer o.ledger.Unlock()
	o.ledger.loads.Bear(l)
}

// book takes in the account of a piece that a session of a node has finished.
func (o *origin) book(id, session string, a account) {
	o.count(id, monitor.NodeReport{InputBytes: a.InputBytes, Damaged: a.Damaged})
	if t := o.traceOf(id); t != nil && a.Trace != nil {
		_ = t.Merge(a.Trace, o.started.Add(a.TraceAge)) // a node of this version wrote it
	}
	o.ledger.Lock()
	defer o.ledger.Unlock()
	if a.Report != nil {
		o.ledger.engines[[2]string{id, session}] = a.Report
	}
}

// close ends the job, frees what it held, and returns its report. serial is that of
// its serial part on this node, or nil.
func (o *origin) close(serial *monitor.Report, err error) (*monitor.Report, error) {
	o.stop()
	rack, sum := &o.ledger.rack, &o.ledger.loads
	held, spilled := o.bin.Usage()
	// Home's session has no name, so its devices come first.
	for _, key := range slices.SortedFunc(maps.Keys(o.ledger.engines), func(a, b [2]string) int { return cmp.Compare(a[1], b[1]) }) {
		var r monitor.Report
		_ = json.Unmarshal(o.ledger.engines[key], &r) // a node of this version wrote it
		if o.service.describe(rack.Node(key[0]), &r); key[0] == o.address.Home {
			held += r.PeakBytes
		}
		sum.AddPiece(o.name(key[0]), &r)
	}
	if serial != nil {
		o.service.describe(rack.Nodes[0], serial)
		// It waited for its seams while the section worked, so those limit nothing.
		serial.Loads = slices.DeleteFunc(serial.Loads, func(l monitor.Load) bool { return l.Cause == monitor.Source })
		sum.Add(serial.On(o.name(o.address.Home)))
		held, sum.Frames, rack.Nodes[0].Serial = held+serial.PeakBytes, serial.Frames, true
	}
	for _, n := range rack.Nodes {
		if name := cmp.Or(n.Address, n.ID); n.Wrong {
			sum.Notes = append(sum.Notes, fmt.Sprintf("node %s computes wrongly, so its work was done again; check its hardware and its packs", name))
		} else if n.Fault != "" {
			sum.Notes = append(sum.Notes, fmt.Sprintf("node %s: %s; other nodes took its work", name, n.Fault))
		}
	}
	sum.Seconds, sum.PeakBytes, sum.SpilledBytes, sum.Rack = time.Since(o.started).Seconds(), held, sum.SpilledBytes+spilled, rack
	if err = cmp.Or(err, errors.Join(o.lease.Close(), o.bin.Close())); err != nil {
		sum.Notes = nil // they tell how the job got done
	}
	return sum, err
}
