package wire

import (
	"time"

	"github.com/accelnode/accelnode/host/stream"
)

// What a client asks of a node's store. Remove removes a stored object.
const (
	// PutStored takes an object's bytes through NextInput, and replies once they are durable.
	PutStored Op[Transfer, Stored] = "store.put"
	// GetStored sends an object's bytes through BeginOutput and WriteOutput.
	GetStored Op[Transfer, Stored] = "store.get"
	// ListStored describes one object, or all of an owner's if the name is Any.
	ListStored Op[Object, Listing] = "store.list"
	// DescribeStored gives the layout that an object has as the input of a job.
	DescribeStored Op[Binding, stream.Layout] = "store.describe"
	// Collect frees what has no name, and tends an owner's objects.
	Collect Op[Collection, Collected] = "store.collect"
	// Submit starts a job whose slots are all in the store, and replies once it is
	// durable and has been taken in.
	Submit Op[RunRequest, JobStatus] = "submit"
)

// Confirm asks the client of a job whether its inputs held good to the end. The
// node asks that before it gives stored outputs their names.
const Confirm Op[Piece, None] = "confirm"

// BytesSlot is the slot through which the bytes of a Transfer go.
const BytesSlot = "bytes"

// BytesLayout is the layout of that slot.
func BytesLayout() stream.Layout { return stream.Single(stream.Array(stream.U8, stream.Open)) }

// Folder is the format of a stored folder, whose bytes are a tar archive.
const Folder = "folder"

// A Transfer moves the bytes of a stored object.
type Transfer struct {
	// Run is the client's number for it, which the node's calls repeat.
	Run    int    `json:"run"`
	Object Object `json:"object"`
	// Format and Size describe what is put. Size is 0 if it is unknown.
	Format string `json:"format,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

// A Stored describes a stored object.
type Stored struct {
	Name string `json:"name"`
	// ID differs for each object that has had the name.
	ID   string `json:"id"`
	Size int64  `json:"size"`
	// Format is the extension of a file, or Folder. The output of a job has a Layout instead.
	Format string         `json:"format,omitempty"`
	Layout *stream.Layout `json:"layout,omitempty"`
	Recipe bool           `json:"recipe"`
	// Cold objects are compressed, to ColdSize bytes.
	Cold     bool      `json:"cold"`
	ColdSize int64     `json:"cold_size,omitempty"`
	Created  time.Time `json:"created"`
	Used     time.Time `json:"used"`
	// Nodes are those of a rack that have its bytes. Absent ones are not in the rack now.
	Nodes  []string `json:"nodes,omitempty"`
	Absent []string `json:"absent,omitempty"`
}

// A Listing describes stored objects, in order of name.
type Listing struct {
	Objects []Stored `json:"objects"`
	// Used and Quota are the owner's, if all their objects are listed. A Quota of 0 is none.
	Used  int64 `json:"used"`
	Quota int64 `json:"quota"`
}

// A Collection says whose objects to tend, and how.
type Collection struct {
	Owner string `json:"owner"`
	// ColdAfter, if set, stands in for the node's time after which an unused object is cold.
	ColdAfter *time.Duration `json:"cold_after,omitempty"`
	// Verify reads every fragment, and so repairs those that can be.
	Verify bool `json:"verify,omitempty"`
}

// A Collected tells what a collection did.
type Collected struct {
	// Freed is the bytes that had no name.
	Freed int64 `json:"freed"`
	// Moved objects went to cold storage, where their MovedBytes take ColdBytes.
	Moved      int   `json:"moved"`
	MovedBytes int64 `json:"moved_bytes"`
	ColdBytes  int64 `json:"cold_bytes"`
	// Verified objects are sound, after the repair of Repaired fragments.
	Verified int   `json:"verified"`
	Repaired int64 `json:"repaired"`
	// Failures has a line for each object that is damaged or could not be moved.
	Failures []string `json:"failures,omitempty"`
}
