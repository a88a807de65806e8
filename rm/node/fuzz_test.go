package node_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node"
)

// No arguments of any operation make the node panic, or keep it from serving the next client.
func FuzzCalls(f *testing.F) {
	n := nodetest.Start(f, node.Config{Threads: 1, Memory: 64 << 20, Default: node.User{Objects: 16 << 20, Store: 1 << 20, Spill: 1 << 20}})
	live := wire.NewStream{Name: "s", Layout: stream.Single(stream.Array(stream.U8, 4)), Window: 4}
	s, stored := wire.Object{Kind: wire.Stream, Owner: "ann", Name: "s"}, wire.Object{Kind: wire.Store, Owner: "ann", Name: "o"}
	job, _ := scripted(f, plusOne, ramp(4))
	run := wire.RunRequest{
		Graph: must(job.Graph.Encode())(f), Settings: wire.Settings{Threads: 1, Realtime: &wire.Realtime{Rate: 1000}},
		Inputs: map[string]wire.Binding{"x": {Layout: live.Layout}}, Outputs: map[string]wire.Binding{"out": {Object: stored}},
	}
	samples := []any{
		s, stored, "text", run, wire.NewStream{Name: "t", Layout: live.Layout}, wire.Grant{Object: stored, Rights: wire.Read, To: "bob"},
		wire.Region{Object: s, Box: stream.BoxOf(0)}, wire.Position{Object: s, At: 2}, wire.Transfer{Object: stored, Size: 3},
		wire.Procedure{Name: "p", Script: plusOne, Private: map[string]wire.Value{"x": {Type: stream.Array(stream.U8, 1), Data: []byte{1}}}},
		wire.StatusRequest{IDs: []string{"a"}}, wire.Collection{Owner: "ann", Verify: true}, wire.Binding{Object: stored, Raw: "2x2:gray"},
	}
	for op, sample := range map[string]int{
		"describe": 0, "list": 0, "remove": 0, "store.list": 1, "cancel": 2, "tag.revoke": 2, "run": 3, "submit": 3, "stream.create": 4, "tag.grant": 5,
		"stream.write": 6, "stream.demand": 6, "stream.release": 7, "stream.end": 7, "store.put": 8, "store.get": 8, "task.define": 9,
		"status": 10, "store.collect": 11, "store.describe": 12,
	} {
		f.Add(op, must(json.Marshal(samples[sample]))(f))
	}
	f.Fuzz(func(t *testing.T, op string, args []byte) {
		if !json.Valid(args) {
			return
		}
		c := must(client.New(t.Context(), n.Pipe("ann")))(t)
		defer c.Close()
		_, _ = client.Call(t.Context(), c, wire.CreateStream, live)           // an earlier call may have left it
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond) // some calls wait
		defer cancel()
		_, err := client.Call(ctx, c, wire.Op[json.RawMessage, json.RawMessage](op), args)
		if err != nil && strings.Contains(err.Error(), "a fault of its own") {
			t.Error(err)
		}
	})
}
