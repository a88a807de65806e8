package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
)

// The most that the page is sent. Finished jobs and older faults are left out first.
const mostJobs, mostFaults = 100, 50

// A Viewer is who has signed in, with the tags that were presented then.
type Viewer struct {
	User  string      `json:"user"`
	Home  wire.Object `json:"home"` // the environment of the process that asked
	Tags  []string    `json:"tags"`
	Since time.Time   `json:"since"`
}

// A Query says what a viewer wants to see.
type Query struct {
	// Node, if set, is the only one whose devices are wanted.
	Node string `json:"node,omitempty"`
	// Job, if set, is the id of the one whose graphs are wanted.
	Job string `json:"job,omitempty"`
	// AllJobs lifts the limit on the list of jobs.
	AllJobs bool `json:"all_jobs,omitempty"`
}

// A State is all that the page shows, of one node or of the whole rack.
type State struct {
	User  string        `json:"user,omitempty"`
	Self  string        `json:"self,omitempty"`
	Now   time.Time     `json:"now"`
	Nodes []wire.Member `json:"nodes,omitempty"`
	// Silent says, by node, why it has told nothing.
	Silent  map[string]string `json:"silent,omitempty"`
	Devices []Device          `json:"devices,omitempty"`
	// Jobs has those that run, then those that wait, then the latest to end.
	Jobs    []Job           `json:"jobs,omitempty"`
	Omitted int             `json:"omitted,omitempty"` // jobs
	Graphs  []monitor.Graph `json:"graphs,omitempty"`
	Faults  []Fault         `json:"faults,omitempty"` // latest first
	Users   []User          `json:"users,omitempty"`
}

// A Device is one of a node's, over time.
type Device struct {
	Node string `json:"node"`
	wire.MemberDevice
	History monitor.Series `json:"history"`
}

// A Job is one of a node's table.
type Job struct {
	wire.JobStatus
	// Objects are those that it reads or writes.
	Objects []string `json:"objects,omitempty"`
	// Protected says that it runs a procedure whose stages the viewer may not see.
	Protected bool `json:"protected,omitempty"`
}

// A Fault is something that went wrong, whether or not the work survived it.
type Fault struct {
	Time time.Time `json:"time"`
	Node string    `json:"node"`
	Kind FaultKind `json:"kind"`
	Job  string    `json:"job,omitempty"`
	Text string    `json:"text"`
}

// A FaultKind says what failed.
type FaultKind string

// The kinds of fault. That of a node is any warning or error in its log.
const (
	JobFault    FaultKind = "job"
	DeviceFault FaultKind = "device"
	NodeFault   FaultKind = "node"
)

// A User is what one user has had of all devices, and holds now.
type User struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
	monitor.Use
}

// Add counts in the state of a node.
func (s *State) Add(node string, part State) {
	s.Devices, s.Faults = append(s.Devices, part.Devices...), append(s.Faults, part.Faults...)
	s.Jobs, s.Omitted = append(s.Jobs, part.Jobs...), s.Omitted+part.Omitted
	for _, g := range part.Graphs {
		s.Graphs = monitor.Merge(s.Graphs, g, node)
	}
	for _, u := range part.Users {
		if i := slices.IndexFunc(s.Users, func(v User) bool { return v.Name == u.Name }); i >= 0 {
			s.Users[i].Add(u.Use)
		} else {
			s.Users = append(s.Users, u)
		}
	}
}

// Trim puts the lists in order, and cuts them to what a query asks for.
func (s *State) Trim(q Query) {
	rank := map[wire.State]int{wire.Running: -2, wire.Waiting: -1}
	slices.SortFunc(s.Jobs, func(a, b Job) int {
		return cmp.Or(rank[a.State]-rank[b.State], b.Ended.Compare(a.Ended), a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
	})
	seen := map[string]bool{} // a job that has moved is on two nodes
	s.Jobs = slices.DeleteFunc(s.Jobs, func(j Job) bool {
		if seen[j.ID] {
			return true
		}
		seen[j.ID] = true
		surplus := len(seen) > mostJobs && !q.AllJobs && j.ID != q.Job
		if surplus {
			s.Omitted++
		}
		return surplus
	})
	slices.SortStableFunc(s.Faults, func(a, b Fault) int { return b.Time.Compare(a.Time) })
	s.Faults = s.Faults[:min(len(s.Faults), mostFaults)]
	slices.SortFunc(s.Users, func(a, b User) int { return cmp.Compare(a.Name, b.Name) })
}
