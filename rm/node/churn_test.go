package node_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node"
)

var churnSeed = flag.Uint64("churn-seed", 1, "the seed of the faults that a rack's store is put through")

// Each step is a write, a removal or a job on some node, and at some moment of it, a node is cut off.
func TestNothingAcknowledgedIsLostInARack(t *testing.T) {
	ids := []string{"a", "b", "c"}
	s, random := newShelves(t, node.Config{}, soon, ids...), rand.New(rand.NewPCG(*churnSeed, 0))
	ctx, want := t.Context(), map[string][]byte{"x": npy()}
	put(t, s.nodes["a"].ann, "x")
	var jobs []string
	for step := range 16 {
		k, victim := s.nodes[ids[random.IntN(3)]], s.nodes[ids[random.IntN(3)]]
		name, delay := fmt.Sprint("o", random.IntN(4)), time.Duration(random.IntN(8000))*time.Microsecond
		job := storeJob(t, k.ann, plusOne, k.object("x"), k.object(fmt.Sprint("made", step)))
		storedNames(t, k.ann) // so that it knows what it replaces
		struck := background(func() error {
			time.Sleep(delay)
			victim.place.Cut()
			return nil
		})
		switch kind := random.IntN(4); {
		case kind == 0:
			if status, err := k.ann.Submit(ctx, job); err == nil {
				jobs, want[fmt.Sprint("made", step)] = append(jobs, status.ID), plus(1)
			} else {
				refused(t, err, "", "not in the rack now")
			}
		case kind == 1 && want[name] != nil:
			ok(t, k.ann.Remove(ctx, k.object(name)))
			delete(want, name)
		default:
			want[name] = []byte(strings.Repeat(fmt.Sprint(step), 300_000))
			s.write(k, name, string(want[name]))
		}
		if ok(t, struck()); random.IntN(3) == 0 {
			victim.Stop()
			s.start(victim.id)
		} else {
			victim.place.Heal()
		}
	}
	for _, k := range s.nodes {
		for _, id := range jobs {
			if status := waitFor(t, k.ann, id); status.State != wire.Done {
				t.Errorf("%s says %+v", k.id, status)
			}
		}
		if names := storedNames(t, k.ann); names != strings.Join(slices.Sorted(maps.Keys(want)), " ") {
			t.Errorf("%s has %s, want %v", k.id, names, slices.Sorted(maps.Keys(want)))
		}
		for name, data := range want {
			holdsStored(t, k.ann, name, data)
			eventually(func() bool { return len(s.stat(k, name).Nodes) == 2 && s.files(s.stat(k, name).ID) == 2 })
		}
	}
}

// The last two nodes are not among those through which the news goes.
func TestTheEndsOfALargeRackHearEachOther(t *testing.T) {
	s := newShelves(t, node.Config{}, never, strings.Split("abcdefghij", "")...)
	i, j := s.nodes["i"], s.nodes["j"]
	put(t, i.ann, "x")
	id := s.submit(j, "y")
	close(s.alternate(j, id).proceed)
	ok(t, i.ann.Remove(t.Context(), i.object("x")))
	if names := storedNames(t, j.ann); names != "" {
		t.Errorf("the names are %s", names)
	}
	heir := s.status(i, id).Alternate
	j.die()
	s.done(i, id, heir, "y")
}
