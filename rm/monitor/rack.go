package monitor

import "slices"

// A RackReport says how a job was shared among nodes.
type RackReport struct {
	// Along is the dimension that was split, if any. Why says why none was.
	Along string `json:"along,omitempty"`
	Why   string `json:"why,omitempty"`
	// Nodes starts with the one that the job was given to.
	Nodes []*NodeReport `json:"nodes"`
}

// A NodeReport counts what one node did for a job.
type NodeReport struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	// Pieces counts those that it finished. Units is how much of the job they
	// supplied, which for a video split along t is frames.
	Pieces int `json:"pieces"`
	Units  int `json:"units"`
	// Serial says that it ran the part of the job that cannot be split.
	Serial      bool    `json:"serial,omitempty"`
	BusySeconds float64 `json:"busy_seconds"`
	// InputBytes and OutputBytes crossed the network to it and from it.
	InputBytes  int `json:"input_bytes"`
	OutputBytes int `json:"output_bytes"`
	// LostUnits were under way or held there at a fault, and were demanded again.
	LostUnits int `json:"lost_units,omitempty"`
	// TakenUnits were taken from it by idle nodes, and TwiceUnits run a second time
	// while it had them.
	TakenUnits int `json:"taken_units,omitempty"`
	TwiceUnits int `json:"twice_units,omitempty"`
	// Damaged counts fragments to or from it that did not match their checksums.
	Damaged int `json:"damaged,omitempty"`
	// Checked counts its pieces of which another node computed a sample again, and
	// Wrong says that one differed.
	Checked int  `json:"checked,omitempty"`
	Wrong   bool `json:"wrong,omitempty"`
	// Fault is the last thing that went wrong there, or why it refused the job.
	Fault   string          `json:"fault,omitempty"`
	Devices []*DeviceReport `json:"devices,omitempty"`
}

// Node returns the entry of a node, which it adds if need be.
func (r *RackReport) Node(id string) *NodeReport {
	i := slices.IndexFunc(r.Nodes, func(n *NodeReport) bool { return n.ID == id })
	if i < 0 {
		i, r.Nodes = len(r.Nodes), append(r.Nodes, &NodeReport{ID: id})
	}
	return r.Nodes[i]
}

// Worked counts the nodes that did part of the job. r may be nil.
func (r *RackReport) Worked() (nodes int) {
	for i := 0; r != nil && i < len(r.Nodes); i++ {
		if r.Nodes[i].Units > 0 || r.Nodes[i].Serial {
			nodes++
		}
	}
	return nodes
}

// add returns the sum of the reports of two runs of a job. Either may be nil.
func (r *RackReport) add(run *RackReport) *RackReport {
	if r == nil {
		return run
	} else if run == nil {
		return r
	}
	if run.Along != "" {
		r.Along, r.Why = run.Along, ""
	}
	for _, n := range run.Nodes {
		r.Node(n.ID).Add(n)
	}
	return r
}

// Add counts in more that the same node did.
func (n *NodeReport) Add(more *NodeReport) {
	n.Pieces += more.Pieces
	n.Units += more.Units
	n.BusySeconds += more.BusySeconds
	n.InputBytes += more.InputBytes
	n.OutputBytes += more.OutputBytes
	n.LostUnits += more.LostUnits
	n.TakenUnits += more.TakenUnits
	n.TwiceUnits += more.TwiceUnits
	n.Damaged += more.Damaged
	n.Checked += more.Checked
	n.Serial, n.Wrong = n.Serial || more.Serial, n.Wrong || more.Wrong
	if more.Address != "" {
		n.Address = more.Address
	}
	if more.Fault != "" {
		n.Fault = more.Fault
	}
	sum := Report{Devices: n.Devices}
	sum.Add(&Report{Devices: more.Devices})
	n.Devices = sum.Devices
}
