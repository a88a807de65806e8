package node_test

import (
	"errors"

	"github.com/accelnode/accelnode/host/wire"
)

func init() {
	everyone := wire.Object{Kind: wire.Environment, Owner: wire.Any, Name: wire.Any}
	// Past its guard, a node that is alone says that it has no rack.
	admin := func(s scene, call func() error) guarded {
		return guarded{owner: s.root, object: everyone, rights: wire.Write, call: func() error {
			if err := call(); !errors.Is(err, wire.ErrMissing) {
				return err
			}
			return nil
		}}
	}
	guards["nodes environment"] = func(s scene) guarded { return s.own(wire.Read, ask(s, wire.Nodes, wire.None{})) }
	guards["drain environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Drain, wire.DrainRequest{Undo: true})) }
	guards["cluster.list environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Admissions, wire.None{})) }
	guards["cluster.remove environment"] = func(s scene) guarded { return admin(s, ask(s, wire.Expel, "ann")) }
}
