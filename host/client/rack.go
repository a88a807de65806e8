package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/host/wire"
)

func dialRemote(ctx context.Context, address string) (c *Client, err error) {
	conn, err := identity.Dial(ctx, address)
	if err == nil {
		c, err = New(ctx, conn)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, fmt.Errorf("node %s does not answer (%w); try again, or name another node of the rack", address, err)
	} else if err != nil {
		return nil, fmt.Errorf("node %s: %w", address, identity.Explain(err))
	}
	return c, nil
}

// Nodes returns the rack as the node sees it.
func (c *Client) Nodes(ctx context.Context) (wire.NodesReply, error) {
	return Call(ctx, c, wire.Nodes, wire.None{})
}

// Drain has a node take no new work, and returns once it is empty. It takes an administrator.
func (c *Client) Drain(ctx context.Context, q wire.DrainRequest) error {
	return do(ctx, c, wire.Drain, q)
}

// Admissions lists the nodes and remote users of the rack. It takes an administrator.
func (c *Client) Admissions(ctx context.Context) ([]wire.Admission, error) {
	return Call(ctx, c, wire.Admissions, wire.None{})
}

// Expel removes the node or the remote user with an id, a name or an address. It takes an administrator.
// Removing a node ends every tag that was granted so far.
func (c *Client) Expel(ctx context.Context, who string) ([]wire.Admission, error) {
	return Call(ctx, c, wire.Expel, who)
}

// Retire is Expel for a node whose keys are in safe hands, and ends no tag.
func (c *Client) Retire(ctx context.Context, who string) ([]wire.Admission, error) {
	return Call(ctx, c, wire.Retire, who)
}
