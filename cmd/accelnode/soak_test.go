//go:build !race

package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/racktest"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak lasts; with none, it does each chore once")

// A round is this long at least. Its users work through one fault, and then the rack is emptied and measured.
const soakRound = 12 * time.Second

// mostGrowth is how much more a node may hold late in a soak than early. In half an
// hour, hundreds of jobs and of objects pass each node between the two. Its idle
// connections alone vary by more than this over the first few minutes.
var mostGrowth = map[racktest.Holding]int{
	racktest.Heap: 2 << 10, racktest.Resident: 8 << 10, racktest.Mappings: 2, racktest.Goroutines: 20,
	racktest.Descriptors: 15, racktest.Children: 1, racktest.Files: 2, racktest.FileSizes: 2 << 10,
}

// A soak is a rack of four real nodes. A node that ends hides its leaks, so top and home never do.
//
//	top ── home      other ── leaf
type soak struct {
	folder
	*racktest.Rack
	lasting, mortal []*racktest.Node
	ids, metrics    map[*racktest.Node]string
	clips           []soakClip
	users           []*soakUser

	// turmoil is odd from the start of a fault until the rack has settled after it.
	turmoil atomic.Int64
	victim  atomic.Pointer[racktest.Node]
	starved atomic.Int64 // when

	mu    sync.Mutex
	tally map[string]int
}

func newSoak(t *testing.T) *soak {
	s := &soak{folder: newFolder(t), Rack: racktest.New(t, binary), ids: map[*racktest.Node]string{}, metrics: map[*racktest.Node]string{}, tally: map[string]int{}}
	s.Relayed = true
	go s.watchClock()
	add := func(top bool, join ...*racktest.Node) *racktest.Node {
		metrics := racktest.FreeAddress(t)
		n := s.Add(racktest.Spec{Join: join, Top: top, Env: []string{"GOGC=50"}, Config: fmt.Sprintf(
			"devices = ['cpu']\nthreads = 1\nmetrics = %q\nstore.repair_after = '2s'\nspread = { when = 'always', piece = '5ms', room = '1MiB' }", metrics)})
		s.ids[n], s.metrics[n] = n.ID, metrics
		return n
	}
	top := add(true)
	other := add(true, top)
	s.lasting, s.mortal = []*racktest.Node{top, add(false, top, other)}, []*racktest.Node{other, add(false, other, top)}
	s.Settle()
	s.makeClips()
	s.admitUsers()
	return s
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what]++
}

// disturb makes one fault, and returns once the rack is over it.
func (s *soak) disturb(random *rand.Rand) {
	faults := []struct {
		name         string
		victims      []*racktest.Node
		strike, undo func(*racktest.Node)
	}{
		{"killed", s.mortal, (*racktest.Node).Kill, (*racktest.Node).Start},
		{"stopped", s.mortal, (*racktest.Node).Stop, (*racktest.Node).Start},
		{"frozen", s.Nodes, (*racktest.Node).Freeze, (*racktest.Node).Thaw},
		{"cut off", s.Nodes, (*racktest.Node).Cut, (*racktest.Node).Heal},
		{"corrupted", s.Nodes, func(n *racktest.Node) { n.Corrupt(3) }, func(n *racktest.Node) { n.Corrupt(0) }},
	}
	f := faults[random.IntN(len(faults))]
	n, length := f.victims[random.IntN(len(f.victims))], time.Duration(500+random.IntN(4500))*time.Millisecond
	s.t.Logf("%s: node %s is %s for %v", time.Now().Format(time.TimeOnly), n.ID, f.name, length)
	s.count("faults: " + f.name)
	s.victim.Store(n)
	s.turmoil.Add(1)
	f.strike(n)
	time.Sleep(length)
	f.undo(n)
	s.Settle()
	s.turmoil.Add(1)
}

var sighting = regexp.MustCompile(`time=(\S+) level=\w+ msg="node is (absent|live)" node=(\w+)`)

// missed reports whether any node has missed one of some others since a given time.
// On a loaded machine, that takes no fault.
func (s *soak) missed(since time.Time, nodes ...*racktest.Node) bool {
	for _, viewer := range s.Nodes {
		absent := map[string]bool{}
		for _, line := range sighting.FindAllStringSubmatch(viewer.Log(), -1) {
			at, _ := time.Parse(time.RFC3339, line[1]) // slog wrote it
			absent[line[3]] = line[2] == "absent" || at.After(since)
		}
		if slices.ContainsFunc(nodes, func(n *racktest.Node) bool { return absent[s.ids[n]] }) {
			return true
		}
	}
	return false
}

// watchClock notes when the machine last kept the test, which carries the nodes' traffic, waiting for long.
func (s *soak) watchClock() {
	for last := time.Now(); s.t.Context().Err() == nil; last = time.Now() {
		if time.Sleep(100 * time.Millisecond); time.Since(last) > time.Second {
			s.starved.Store(time.Now().UnixNano())
		}
	}
}

// everyone has all the users do something side by side, while the test does another.
func (s *soak) everyone(do func(*soakUser), meanwhile func()) {
	var working sync.WaitGroup
	defer working.Wait()
	for _, u := range s.users {
		working.Go(func() { do(u) })
	}
	meanwhile()
}

func (s *soak) round(random *rand.Rand) {
	var over atomic.Bool
	s.everyone(func(u *soakUser) {
		for !over.Load() {
			u.do(chores[u.random.IntN(len(chores))])
			time.Sleep(time.Duration(u.random.IntN(800)) * time.Millisecond)
		}
	}, func() {
		defer over.Store(true)
		end := time.After(soakRound)
		time.Sleep(time.Duration(1000+random.IntN(2000)) * time.Millisecond)
		s.disturb(random)
		<-end
	})
}

// rest checks and removes what the users have stored, and waits until no node has a job.
func (s *soak) rest() {
	s.Settle()
	s.everyone((*soakUser).tidy, func() {})
	racktest.Until(s.t, "no node has a job", func() bool {
		return !slices.ContainsFunc(s.Nodes, func(n *racktest.Node) bool {
			self, _ := n.Tree().Find(n.ID)
			return self.Jobs > 0
		})
	})
}

// TestSoak has several users run all kinds of work on a rack with faults. Each output
// must be that of a local run, and no node may hold more as time goes on.
func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a rack")
	}
	t.Parallel()
	s, random := newSoak(t), rand.New(rand.NewPCG(*chaosSeed, 0))
	files, _ := racktest.CountFiles(s.dir)
	for i, c := range chores {
		s.users[i%len(s.users)].do(c)
	}
	s.rest()
	series := map[*racktest.Node]map[racktest.Holding][]int{s.lasting[0]: {}, s.lasting[1]: {}}
	defer s.judge(series)
	for end := time.Now().Add(*soakTime); time.Now().Before(end) && !t.Failed(); {
		s.round(random)
		s.rest()
		for n, all := range series {
			for what, held := range n.Holdings(s.metrics[n]) {
				all[what] = append(all[what], held)
			}
		}
	}
	if now, _ := racktest.CountFiles(s.dir); now != files {
		t.Errorf("the clients have left %d files", now-files)
	}
}

// judge reports what was done, and fails if a node has grown.
func (s *soak) judge(series map[*racktest.Node]map[racktest.Holding][]int) {
	t := s.t
	for _, what := range slices.Sorted(maps.Keys(s.tally)) {
		t.Logf("%6d %s", s.tally[what], what)
	}
	for _, n := range s.lasting {
		for _, what := range slices.Sorted(maps.Keys(series[n])) {
			early, late := racktest.Growth(series[n][what])
			if t.Logf("node %s: from %d to %d %s: %d", n.ID, early, late, what, series[n][what]); late-early > mostGrowth[what] {
				t.Errorf("node %s has grown from %d to %d %s", n.ID, early, late, what)
			}
		}
	}
}
