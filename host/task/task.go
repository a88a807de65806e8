// Package task declares what a computation reads, writes and means. A task says
// nothing of tiles, devices or order: the resource manager picks those.
//
// Help, script checks and the reference page all come from the declaration.
// A Task does not change once declared, and is safe for concurrent use.
package task

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
)

// A Port is a stream that a task reads or writes.
type Port struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
	// Many lets the last input take one or more streams, or the last output of a
	// spawning task give them.
	Many bool `json:"many,omitempty"`
}

// A Task is a computation over streams.
type Task struct {
	Name string
	// Doc is a one-line summary, then optionally a blank line and the definition.
	Doc     string
	In, Out []Port
	Params  []Param

	// Bind checks the input types of a call, then calls Read for each input
	// and Write for each output, in order.
	Bind func(c *Call) error
	// Adapt, if set, lets a script's call depend on the whole video or sound that
	// is its first argument. It adds arguments, and returns the result's tags.
	Adapt func(args Args, whole stream.Layout) (tags []string)
	// Reference computes a tile in plain Go, and so defines the result. Only a
	// task that spawns, or is from a kernel pack, lacks one.
	Reference func(c *Call, t *Tile) error
	// Variants compute the same bytes faster or elsewhere. Of those of one
	// kind that accept a call, the last is used.
	Variants []Variant
	// Spawn, if set, is a graph.Spawn that stands in for all of those: the task
	// makes graphs as it runs. Its Bind calls only Write.
	Spawn Spawner
	// Shift marks a task whose one output is its one input moved by the origin
	// of its otherwise pointwise pattern. It costs no copy.
	Shift bool
	// Inline marks a task that only rearranges samples. Every task that reads
	// its output runs it on each tile, so that the output is never stored.
	Inline bool
	// Version stands for the definition in the hash. Change it with the result.
	Version string
}

// A Spawner is a graph.Spawn, which this package cannot name.
type Spawner interface{ IsSpawn() }

// Hash identifies the task's interface and definition, so that a graph built
// against one task never runs with another of the same name.
func (t *Task) Hash() string {
	text := fmt.Appendf(nil, "%q %q", t.Name, t.Version)
	for _, ports := range [][]Port{t.In, t.Out} {
		text = append(text, ';')
		for _, p := range ports {
			text = fmt.Appendf(text, "%q %t", p.Name, p.Many)
		}
	}
	for _, p := range t.Params {
		text = fmt.Appendf(text, "%q %s", p.Name, p.Default.Kind)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// Input returns the port that takes input number i.
func (t *Task) Input(i int) Port { return t.In[min(i, len(t.In)-1)] }

// All returns every variant, the Go reference first.
func (t *Task) All() []Variant {
	if t.Reference == nil {
		return t.Variants
	}
	reference := Variant{Name: "go", Kind: CPU, Prepare: func(c *Call) (Kernel, error) {
		return Kernel{Run: func(tile *Tile) error { return t.Reference(c, tile) }}, nil
	}}
	return append([]Variant{reference}, t.Variants...)
}
