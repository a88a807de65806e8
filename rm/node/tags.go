package node

import (
	"context"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/tag"
)

func init() {
	handle(wire.Hello, func(*Call, wire.None) []Need { return nil }, hello)
	handle(wire.GrantTag, func(_ *Call, g wire.Grant) []Need { return []Need{{g.Object, g.Rights}} }, grant)
	handle(wire.RevokeTag, revokeNeeds, revoke)
}

// device returns the object for a word of --on.
func device(word string) wire.Object {
	return wire.Object{Kind: wire.Device, Name: strings.ToLower(word)}
}

// standing returns the rights that a user has by the node's configuration.
func (n *Node) standing(user string) []wire.Grant {
	limits := n.limits(user)
	grants := []wire.Grant{{Object: wire.Object{Kind: wire.Any, Owner: user, Name: wire.Any}, Rights: wire.AllRights}}
	for _, word := range limits.Devices {
		grants = append(grants, wire.Grant{Object: device(word), Rights: wire.Read | wire.Execute})
	}
	if *limits.LoadCode {
		grants = append(grants, wire.Grant{Object: device(wire.Any), Rights: wire.AllRights})
	}
	if *limits.Admin {
		for _, kind := range []wire.Kind{wire.Job, wire.Environment} {
			grants = append(grants, wire.Grant{Object: wire.Object{Kind: kind, Owner: wire.Any, Name: wire.Any}, Rights: wire.Read | wire.Write})
		}
	}
	return grants
}

// entitled reports whether a user's standing rights meet a need.
func (n *Node) entitled(user string, need Need) bool {
	return slices.ContainsFunc(n.standing(user), func(g wire.Grant) bool { return tag.Allows(g, need.Object, need.Rights) })
}

func hello(_ context.Context, c *Call, _ wire.None) (wire.Welcome, error) {
	w := wire.Welcome{User: c.User, Environment: c.Environment}
	for _, g := range c.node.standing(c.User) {
		t, err := c.node.tags.Standing(c.User, g)
		if err != nil {
			return w, err
		}
		w.Tags = append(w.Tags, t.Text())
	}
	return w, nil
}

func grant(_ context.Context, c *Call, g wire.Grant) (string, error) {
	// A new tag from a borrowed one would outlive its revocation.
	if !c.node.entitled(c.User, Need{g.Object, g.Rights}) {
		return "", wire.Errorf(wire.ErrDenied, "%s does not own %v; derive a tag from the one that gives that right, with --from", c.User, g.Object)
	}
	t, err := c.node.tags.Issue(c.User, g)
	if err != nil {
		return "", wire.Errorf(wire.ErrUsage, "%v", err)
	}
	c.node.log.Info("tag granted", "tag", t.String(), "user", c.User, "object", g.Object.String(), "rights", g.Rights.String())
	return t.Text(), nil
}

// revokeNeeds asks for the right to write all the environments of the tag's issuer.
func revokeNeeds(c *Call, text string) []Need {
	issuer := c.User
	if t, err := tag.Parse(text); err == nil {
		issuer = t.Issuer()
	}
	return []Need{{wire.Object{Kind: wire.Environment, Owner: issuer, Name: wire.Any}, wire.Write}}
}

func revoke(ctx context.Context, c *Call, text string) (none wire.None, err error) {
	which := "all"
	if text == "" {
		c.node.spreadRevocations(ctx) // "all" is counted from the latest that any node knows
		err = c.node.tags.RevokeAll(c.User)
	} else if t, bad := tag.Parse(text); bad != nil {
		err = wire.Errorf(wire.ErrUsage, "the tag to revoke: %v", bad)
	} else {
		which, err = t.String(), c.node.tags.Revoke(t)
	}
	if err == nil {
		c.node.log.Info("tag revoked", "tag", which, "user", c.User)
		c.node.recheck()
		c.node.spreadRevocations(ctx)
	}
	return none, err
}
