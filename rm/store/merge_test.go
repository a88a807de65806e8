package store

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/wire"
)

// Stores that cannot reach each other are written to, restarted, and told each
// other's news, in a random order. A write or a removal spends just the object
// that had the name where it was made.
func TestStoresAgreeAndLoseNothing(t *testing.T) {
	for seed := range uint64(4) {
		random, shelves := rand.New(rand.NewPCG(seed, 0)), make([]*shelf, 3)
		share := func(i int) {
			_, err := shelves[i].Share(fmt.Sprint("node", i), nobody{})
			check(t, err)
		}
		for i := range shelves {
			shelves[i] = newShelf(t, Config{})
			share(i)
		}
		cursors := map[[2]int]Cursor{}
		tell := func(from, to int) {
			news, now, err := shelves[from].Since(cursors[[2]int{from, to}])
			check(t, err)
			check(t, shelves[to].Merge(news))
			cursors[[2]int{from, to}] = now
		}
		unspent := map[ID]string{} // and their bytes
		for step := range 50 {
			i, name := random.IntN(3), []string{"x", strings.Repeat("é", wire.MaxName/2)}[random.IntN(2)]
			s := shelves[i]
			old, missing := s.Find("ann", name)
			switch random.IntN(8) {
			case 0, 1, 2:
				delete(unspent, old.ID)
				unspent[s.put(name, fmt.Append(nil, step)).ID] = fmt.Sprint(step)
			case 3:
				if delete(unspent, old.ID); missing == nil {
					check(t, s.Remove("ann", name))
				}
			case 4:
				s.reopen()
				share(i)
			default:
				tell(random.IntN(3), i)
			}
		}
		for round := range 27 {
			tell(round%3, round/3%3)
		}
		var names []string
		for i, s := range shelves {
			var ids []ID
			names = append(names, "")
			for _, o := range s.List("ann") {
				ids, names[i] = append(ids, o.ID), names[i]+fmt.Sprint(o.Name, o.ID, o.Holders())
				if check(t, wire.CheckName(o.Name)); !o.Away {
					s.holds(o.Name, []byte(unspent[o.ID]))
				}
			}
			if slices.Sort(ids); names[i] != names[0] || !slices.Equal(ids, slices.Sorted(maps.Keys(unspent))) {
				t.Fatalf("seed %d: store %d has %s, and the first %s; want %v", seed, i, names[i], names[0], unspent)
			}
		}
	}
}

func TestAJobThatHasEndedStaysSoOnceItIsForgotten(t *testing.T) {
	s := newShelf(t, Config{})
	_, err := s.Share("a", nobody{})
	check(t, err)
	first := Job{ID: "first", Owner: "ann", Role: Role{Primary: "b", Term: 3}}
	stale := News{Jobs: []Job{first}}
	check(t, s.Merge(stale))
	check(t, s.Cancel(first, nil))
	var later News
	for i := range keptJobs {
		later.Jobs = append(later.Jobs, Job{ID: fmt.Sprint(i), Owner: "ann"}.end(nil, doneTerm))
	}
	check(t, s.Merge(later))
	for range 2 {
		check(t, s.Merge(stale))
		if job, ok := s.Job("first"); ok || len(s.Jobs()) != keptJobs {
			t.Errorf("there are %d jobs, and the first is %+v", len(s.Jobs()), job)
		}
		s.reopen()
	}
}

func TestAStoreForgetsOldChangesButNoRemoval(t *testing.T) {
	s := newShelf(t, Config{})
	_, err := s.Share("a", nobody{})
	check(t, err)
	_, start, err := s.Since(Cursor{})
	check(t, err)
	removed := News{Gone: map[ID]int64{}}
	for range 5 * keptChanges {
		removed.Gone[newID()] = 1
	}
	check(t, s.Merge(removed))
	all, now, err := s.Since(start)
	if check(t, err); !maps.Equal(all.Gone, removed.Gone) || len(s.rack.changes) > 2*keptChanges {
		t.Errorf("it tells of %d removals, and has %d changes in memory", len(all.Gone), len(s.rack.changes))
	}
	s.put("x", nil)
	if latest, _, err := s.Since(now); err != nil || len(latest.Gone) > 0 || len(latest.Objects) != 1 {
		t.Errorf("the latest news has %d removals and %d objects: %v", len(latest.Gone), len(latest.Objects), err)
	}
}

func FuzzReadFragment(f *testing.F) {
	s, err := Open(Config{Dir: f.TempDir()})
	check(f, err)
	defer s.Close()
	const text = "a fragment"
	o, err := s.Put("ann", "x", "", 0, strings.NewReader(text))
	check(f, err)
	var served bytes.Buffer
	check(f, s.Serve(Span{o.ID, 0, 1}, &served))
	f.Add(served.Bytes(), uint8(len(text)))
	f.Add(served.Bytes(), uint8(3))
	f.Fuzz(func(t *testing.T, body []byte, length uint8) {
		data := make([]byte, length)
		if readFragment(bytes.NewReader(body), data) == nil && !bytes.HasPrefix(body[fragmentHeader:], data) {
			t.Errorf("%q came from %q", data, body)
		}
	})
}
