package node

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node/sandbox"
)

// The node remembers some trials, and keeps the graph of each that took few bytes.
const (
	mostTried  = 128
	smallGraph = 1 << 20
)

// A digest identifies a trial of one user's.
type digest [sha256.Size]byte

// A passed trial has its verdict, and perhaps its graph.
type passed struct {
	sandbox.Verdict
	graph *graph.Graph
}

// decode builds the job's graph, once that has survived a trial. It builds none
// whose tasks spawn.
func (j *Job) decode(tasks task.Registry, packs []string) error {
	n := j.node
	trial := sandbox.Trial{
		Script: j.Request.Script, Inputs: map[string]wire.Binding{}, Outputs: slices.Sorted(maps.Keys(j.Work.Outputs)), Select: j.Work.Select,
		Threads: n.Manager(j).Threads(), Memory: cmp.Or(j.Request.Settings.Memory, int(n.config.Memory)), Packs: packs,
	}
	for slot, source := range j.Work.Inputs {
		_, reader := source.(graph.Reader)
		trial.Inputs[slot] = wire.Binding{Layout: source.Layout(), Feed: !reader}
	}
	text, err := json.Marshal(trial)
	if err != nil {
		return err
	}
	key := digest(sha256.Sum256(slices.Concat([]byte(j.User+"/"), text, j.Request.Graph)))
	n.mu.Lock()
	p, known := n.tried[key]
	n.mu.Unlock()
	if trial.Graph = j.Request.Graph; !known {
		if !json.Valid(trial.Graph) {
			return wire.Errorf(wire.ErrUsage, "the job has no graph, or one that is not JSON")
		}
		if p.Verdict, err = n.sandbox.Try(j.ctx, trial); err != nil {
			return err
		}
	}
	if !p.Spawns {
		err = j.reserve("the graph of this job")(p.Bytes)
		if j.Work.Graph = p.graph; err == nil && p.graph == nil {
			j.Work.Graph, err = graph.Decode(j.Request.Graph, tasks)
		}
	}
	if err == nil && !known {
		if p.Bytes <= smallGraph {
			p.graph = j.Work.Graph
		}
		n.remember(key, p)
	}
	return err
}

func (n *Node) remember(key digest, p passed) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for old := range n.tried { // any one makes room
		if len(n.tried) < mostTried {
			break
		}
		delete(n.tried, old)
	}
	n.tried[key] = p
}
