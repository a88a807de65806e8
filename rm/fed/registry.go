package fed

import (
	"context"

	"github.com/accelnode/accelnode/host/wire"
)

// A Registry is a Rack that also knows who has been let in.
type Registry interface {
	Rack
	// Absent returns the nodes that were members once, and are neither live nor removed.
	Absent() []Member
	// Admissions lists the nodes and remote users, oldest first.
	Admissions() []wire.Admission
	// Expel removes the node or the user with an id, a name or an address. It
	// returns once every member that answers refuses it. Unless a node is
	// trusted to forget its keys, those are made worthless, which ends all granted tags.
	Expel(ctx context.Context, who string, trusted bool) ([]wire.Admission, error)
}
