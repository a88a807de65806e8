package wire

import (
	"time"

	"github.com/accelnode/accelnode/host/stream"
)

// What a client asks of a node about tags and environments.
const (
	// Hello tells the caller who it is. It alone needs no tag.
	Hello Op[None, Welcome] = "hello"
	// GrantTag replies with a new tag for something that the caller owns.
	GrantTag Op[Grant, string] = "tag.grant"
	// RevokeTag ends a tag, and all that were derived from it. With no tag, it
	// ends all that the caller has granted.
	RevokeTag Op[string, None] = "tag.revoke"
	// List gives the objects in an environment.
	List Op[Object, []Object] = "list"
	// Describe gives the layout of a stream.
	Describe Op[Object, stream.Layout] = "describe"
	// Remove removes a live stream or a procedure, or ends the process of an environment.
	Remove Op[Object, None] = "remove"
	// LoadPack adds a kernel pack's tasks to the caller's environment.
	LoadPack Op[Pack, None] = "pack.load"
)

// A Welcome describes a client's process.
type Welcome struct {
	User        string `json:"user"`
	Environment Object `json:"environment"`
	// Tags give the user's standing rights. They work for no other user.
	Tags []string `json:"tags"`
}

// A Grant is what a tag allows.
type Grant struct {
	Object  Object    `json:"object"`
	Rights  Rights    `json:"rights"`
	Expires time.Time `json:"expires,omitzero"`
	// To, if set, is the only user for whom the tag works.
	To string `json:"to,omitempty"`
}

// A Pack is the folder of a kernel pack.
type Pack struct {
	Name  string            `json:"name"`
	Files map[string][]byte `json:"files"`
}

// What a client asks of a node about live streams.
const (
	CreateStream Op[NewStream, None] = "stream.create"
	// WriteStream sends a box, and DemandStream receives one once it is written.
	// DemandStream replies with how many of its outermost positions there are.
	WriteStream  Op[Region, None] = "stream.write"
	DemandStream Op[Region, int]  = "stream.demand"
	// ReleaseStream says that the caller will demand nothing before a position.
	ReleaseStream Op[Position, None] = "stream.release"
	// EndStream gives an open stream its length.
	EndStream Op[Position, None] = "stream.end"
)

// A NewStream is a live stream to make in the caller's environment.
type NewStream struct {
	Name   string        `json:"name"`
	Layout stream.Layout `json:"layout"`
	// Window is how many outermost positions the node holds. 0 is all of them.
	Window int `json:"window,omitempty"`
}

// A Region is a box of one member of a stream.
type Region struct {
	Object Object     `json:"object"`
	Member int        `json:"member"`
	Box    stream.Box `json:"box"`
}

// A Position is a place along the outermost dimension of a stream.
type Position struct {
	Object Object `json:"object"`
	At     int    `json:"at"`
}

// What a client asks of a node about protected procedures. Run calls one.
const (
	DefineTask Op[Procedure, None]   = "task.define"
	ReadTask   Op[Object, Procedure] = "task.read"
)

// A Procedure is a script that others may run without seeing into it. Each input
// of its main is on one of three lists: internal, private, or else the caller's.
type Procedure struct {
	Name    string            `json:"name"`
	Script  string            `json:"script"`
	Options map[string]string `json:"options,omitempty"`
	// Internal inputs are shared by all callers, and hidden from them.
	Internal map[string]Value `json:"internal,omitempty"`
	// Private inputs are hidden too, but each process has its own, which starts
	// as given here. An output of the same name replaces it after each call.
	Private map[string]Value `json:"private,omitempty"`
}

// A Value is the whole of a small array.
type Value struct {
	Type stream.Type `json:"type"`
	Data []byte      `json:"data"` // in row-major order
}
