package wire

import (
	"encoding/json"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

// What a client asks of a node about jobs.
const (
	// Run computes a job, and replies when it is over. Meanwhile the node calls
	// the client for the job's data.
	Run Op[RunRequest, RunReply] = "run"
	// Status lists the jobs that the caller may read.
	Status Op[StatusRequest, StatusReply] = "status"
	// Cancel ends the job with an id, and replies once it has ended.
	Cancel Op[string, JobStatus] = "cancel"
)

// A RunRequest is a job. It has a graph, or names a protected procedure.
type RunRequest struct {
	// Run is the client's number for the job, which the node's calls repeat.
	Run   int             `json:"run"`
	Name  string          `json:"name,omitempty"`
	Graph json.RawMessage `json:"graph,omitempty"`
	Task  Object          `json:"task,omitzero"`
	// GraphAt, if set, is where the graph lies in the samples of the call. No
	// decoder then has to step through it.
	GraphAt stream.Span `json:"graph_at,omitzero"`
	// Script is the one that made the graph. It is needed if the graph calls its spawn.
	Script Script `json:"script,omitzero"`

	Inputs   map[string]Binding `json:"inputs"`
	Outputs  map[string]Binding `json:"outputs"`
	Select   graph.Selection    `json:"select,omitempty"`
	Settings Settings           `json:"settings,omitzero"`
	Trace    bool               `json:"trace,omitempty"`
	// Progress asks for news several times a second.
	Progress bool `json:"progress,omitempty"`
}

// A Script is a file of Starlark.
type Script struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A Binding ties a slot to an object on the node, or with none, to the client.
type Binding struct {
	Object Object `json:"object,omitzero"`
	// Layout and Feed describe an input that the client gives.
	Layout stream.Layout `json:"layout,omitzero"`
	Feed   bool          `json:"feed,omitempty"`
	// Raw and Salvage say how a stored file is read, as in media.Options.
	Raw     string `json:"raw,omitempty"`
	Salvage bool   `json:"salvage,omitempty"`
	// Whole, if set, is where all of an input lies in the samples of the call. The
	// node then asks for none of it.
	Whole stream.Span `json:"whole,omitzero"`
	// Later says that an output may wait for the reply, if it is small.
	Later bool `json:"later,omitempty"`
}

// MaxWhole is the most bytes of samples that go with a request, and with its reply.
const MaxWhole = 16 << 10

// A Result is an output that comes with the reply: its slot, layout and boxes, and their samples.
type Result struct {
	Piece
	Samples []byte `json:"samples"`
}

// Settings are the run options of a job. They only narrow what the node allows.
type Settings struct {
	On           []string      `json:"on,omitempty"`
	Threads      int           `json:"threads,omitempty"`
	Memory       int           `json:"memory,omitempty"`
	DeviceMemory int           `json:"device_memory,omitempty"`
	VerifyAll    bool          `json:"verify_all,omitempty"`
	HangLimit    time.Duration `json:"hang_limit,omitempty"`
	Realtime     *Realtime     `json:"realtime,omitempty"`
}

// Realtime gives each position of the outputs a deadline.
type Realtime struct {
	Rate float64 `json:"rate,omitempty"` // a second; 0 takes it from the input
	Drop bool    `json:"drop,omitempty"` // what would be late
	// Latency is how long after its own time a position is due; 0 takes the default.
	Latency time.Duration `json:"latency,omitempty"`
}

// A RunReply says that a job is done.
type RunReply struct {
	ID string `json:"id"`
	// Report is what run --report writes.
	Report json.RawMessage `json:"report"`
	// Event holds what the client has not been told yet.
	Event   Event    `json:"event"`
	Results []Result `json:"results,omitempty"`
}

// A State is how far a job has come.
type State string

// The states of a job.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Over reports whether the job has ended.
func (s State) Over() bool { return s != Waiting && s != Running }

// A JobStatus describes a job.
type JobStatus struct {
	ID    string `json:"id"`
	User  string `json:"user"`
	Name  string `json:"name"`
	State State  `json:"state"`
	// Reason says why it waits, or why it failed.
	Reason string `json:"reason,omitempty"`
	// Limit says what limited a job that is done, and what would help.
	Limit string `json:"limit,omitempty"`
	// Done and Total count the frames of its first output. Total is 0 while unknown.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Resumed is how many of them an earlier run of a submitted job had saved.
	Resumed int       `json:"resumed,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Node runs a job that was submitted to a rack, and Alternate is ready to take it over.
	Node      string `json:"node,omitempty"`
	Alternate string `json:"alternate,omitempty"`
}

// A StatusRequest picks jobs by id, or with none, all.
type StatusRequest struct {
	IDs []string `json:"ids,omitempty"`
	// Wait holds back the reply until those jobs are over.
	Wait bool `json:"wait,omitempty"`
}

// A StatusReply lists jobs, oldest first.
type StatusReply struct {
	Jobs []JobStatus `json:"jobs"`
	// Usage says what users and devices have done and hold, as far as the caller may read.
	Usage json.RawMessage `json:"usage"`
}

// What a node asks of a client whose job it runs.
const (
	// ReadInput receives a box of a member of a graph.Reader.
	ReadInput Op[Piece, None] = "input.read"
	// NextInput receives boxes of a graph.Feed, and replies with how much it filled.
	NextInput Op[Piece, int] = "input.next"
	// BeginOutput gives a graph.Writer its layout, and WriteOutput sends it boxes: one
	// of each member, for one piece after another.
	BeginOutput Op[Piece, None] = "output.begin"
	WriteOutput Op[Piece, None] = "output.write"
	// WriteTrace sends bytes of the trace.
	WriteTrace Op[Piece, None] = "trace.write"
	// Tell says how the job is getting on.
	Tell Op[Piece, None] = "tell"
)

// A Piece is part of a slot of a job, or news of it.
type Piece struct {
	Run    int           `json:"run"`
	Slot   string        `json:"slot,omitempty"`
	Member int           `json:"member,omitempty"`
	Boxes  []stream.Box  `json:"boxes,omitempty"`
	Layout stream.Layout `json:"layout,omitzero"`
	Event  Event         `json:"event,omitzero"`
}

// An Event is news of a job.
type Event struct {
	Status   JobStatus `json:"status"`
	Warnings []string  `json:"warnings,omitempty"`
}
