package deal

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

func TestSpansAreASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set Spans
		var has [24]bool
		for range 20 {
			s, add := stream.Span{Lo: rapid.IntRange(0, 24).Draw(t, "lo"), Hi: rapid.IntRange(0, 24).Draw(t, "hi")}, rapid.Bool().Draw(t, "add")
			before := set.Len()
			if add {
				set.Add(s)
			} else if n := set.Remove(s); n != before-set.Len() {
				t.Fatalf("it says that it removed %d", n)
			}
			var want Spans
			for u := range has {
				if u >= s.Lo && u < s.Hi {
					has[u] = add
				}
				if has[u] && (u == 0 || !has[u-1]) {
					want = append(want, stream.Span{Lo: u})
				}
				if has[u] {
					want[len(want)-1].Hi = u + 1
				}
			}
			if !slices.Equal(set, want) {
				t.Fatalf("got %v, want %v", set, want)
			}
		}
	})
}

// Workers come, go, hang and finish in any order. The node itself is all that can be relied on.
func TestEveryUnitGetsDone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		units, now := rapid.IntRange(1, 200).Draw(t, "units"), 0.0
		top := &Top{Ready: units, End: units, Direct: rapid.Bool().Draw(t, "direct"), Window: rapid.IntRange(0, 20).Draw(t, "window")}
		b := &Board{Self: "a", Top: top, Terms: Terms{First: 1, Most: rapid.IntRange(1, 9).Draw(t, "most"), Longest: 1, Always: rapid.Bool().Draw(t, "always")}}
		if !top.Direct {
			b.Round = rapid.IntRange(0, 8).Draw(t, "round")
		}
		b.Bytes, b.Margin = 1, float64(rapid.IntRange(0, 2).Draw(t, "margin"))
		b.Join(Offer{ID: "a", Nodes: 1, Lanes: 1})
		b.Add(stream.Span{Hi: units})
		var running []*Task
		var done Spans
		for step := 0; top.Delivered < units; step++ {
			start, stop := b.Deal(now)
			for _, task := range start {
				if s := task.Span; s.Empty() || s.Hi > units || b.Round > 0 && s.Lo/b.Round != (s.Hi-1)/b.Round {
					t.Fatalf("it gave out %v", s)
				}
			}
			running = slices.DeleteFunc(append(running, start...), func(task *Task) bool { return slices.Contains(stop, task) })
			i := slices.IndexFunc(running, func(task *Task) bool { return task.Worker == "a" })
			if now += 0.1; step > 100000 {
				t.Fatalf("only %v got done", done)
			} else if step < 100 {
				id := rapid.SampledFrom([]string{"b", "c", "d"}).Draw(t, "id")
				switch i = rapid.IntRange(-2, len(running)-1).Draw(t, "event"); i {
				case -2:
					b.Leave(id)
				case -1:
					b.Join(Offer{ID: id, Nodes: rapid.IntRange(1, 3).Draw(t, "nodes"), Lanes: 2, Link: rapid.SampledFrom([]float64{0, 20}).Draw(t, "link")})
				}
			}
			if i >= 0 {
				task := running[i]
				if running = slices.Delete(running, i, i+1); task.Worker == "a" {
					b.Ran(task.Span.Len(), 0.1)
				}
				b.Done(task.Worker, task.Span, 0, now)
				if done.Add(task.Span); done[0].Lo == 0 {
					top.Delivered = done[0].Hi
				}
			}
		}
	})
}

func TestAnIdleWorkerTakesWhatASlowOneHasNotBegun(t *testing.T) {
	var taken []bool
	b := &Board{Self: "a", Terms: Terms{First: 4, Most: 4}, Beat: Beat{Pace: 400, Piece: 0.01, Left: 100}}
	b.Taken = func(_ string, _ int, twice bool) { taken = append(taken, twice) }
	b.Join(Offer{ID: "b", Nodes: 1, Lanes: 4})
	b.Done("b", stream.Span{}, 1600, 0)
	b.Add(stream.Span{Hi: 8})
	given, _ := b.Deal(0)
	b.Join(Offer{ID: "c", Nodes: 1, Lanes: 1})
	start, stop := b.Deal(1)
	if len(given) != 2 || len(start) != 1 || start[0].Span != given[1].Span || !slices.Equal(stop, given[1:]) {
		t.Fatalf("after %v, it started %v and stopped %v", given, start, stop)
	}
	b.Done("c", start[0].Span, 400, 1)
	if start, stop = b.Deal(1); len(start) != 1 || start[0].Span != given[0].Span || len(stop) > 0 || !slices.Equal(taken, []bool{false, true}) {
		t.Fatalf("then it started %v and stopped %v", start, stop)
	}
	b.Done("c", start[0].Span, 400, 1)
	if _, stop = b.Deal(1); !slices.Equal(stop, given[:1]) {
		t.Errorf("at last it stopped %v", stop)
	}
}

func TestNodesGetRunsWhereMarginsWouldFillALink(t *testing.T) {
	for link, want := range map[float64]int{1e6: 4, 100: 8} {
		b := &Board{Self: "a", Top: &Top{Ready: 1000, End: 1000}, Terms: Terms{First: 1, Most: 4, Bytes: 1, Margin: 1, Longest: 2}}
		b.Expect(40)
		for _, o := range []Offer{{"a", 1, 1, 0}, {"b", 1, 1, link}, {"c", 1, 1, link}} {
			b.Join(o)
			b.Done(o.ID, stream.Span{}, 40, 0)
		}
		b.Add(stream.Span{Hi: 1000})
		start, _ := b.Deal(0)
		run := start[slices.IndexFunc(start, func(task *Task) bool { return task.Worker == "b" })].Span
		if run.Len() != want || start[0].Worker != "a" || start[0].Span.Len() != 4 {
			t.Fatalf("at %g bytes a second, b was given %v and the first task is %v", link, run, start[0])
		}
		below := &Board{Self: "b", Terms: b.Terms, Beat: b.Beat}
		below.Join(Offer{ID: "b", Nodes: 1, Lanes: 1})
		below.Add(run)
		pieces, _ := below.Deal(0)
		for i, p := range pieces {
			if len(pieces) != want/4 || p.Span != (stream.Span{Lo: run.Lo + 4*i, Hi: run.Lo + 4*i + 4}) {
				t.Errorf("piece %d of %d of %v is %v", i, len(pieces), run, p.Span)
			}
		}
	}
}

func rackOf(home string, places ...[2]string) Rack {
	r := Rack{Home: home, Shunned: func(id string) bool { return id == "shunned" }, Speed: func(id string) float64 { return max(float64(len(id))-1, 1) }}
	for _, place := range places {
		m := fed.Member{ID: place[0], Parent: place[1]}
		m.Devices = []wire.MemberDevice{{Lanes: 2}}
		r.Tree = append(r.Tree, m)
	}
	return r
}

func TestEachNodeIsInOneSubtree(t *testing.T) {
	r := rackOf("c", [2]string{"a", ""}, [2]string{"b", ""}, [2]string{"c", "a"}, [2]string{"shunned", "a"}, [2]string{"d", "c"}, [2]string{"e", "shunned"}, [2]string{"f", "gone"})
	r.Tree[1].Devices[0].Load = 0.5
	for self, want := range map[string][]Offer{
		"c": {{"a", 2, 4, 0}, {"b", 1, 1, 0}, {"d", 1, 2, 0}, {"f", 1, 2, 0}},
		"a": {{"e", 1, 2, 0}},
		"e": nil,
	} {
		if _, got := r.Offers(self); !reflect.DeepEqual(got, want) {
			t.Errorf("%s deals to %v, not %v", self, got, want)
		}
	}
}

func TestASerialJobMovesOnlyIfThatIsSooner(t *testing.T) {
	if o, ok := rackOf("a", [2]string{"a", ""}, [2]string{"b", ""}, [2]string{"shunned", ""}).Fastest(); ok {
		t.Errorf("%v is no faster", o)
	}
	fast, _ := rackOf("a", [2]string{"a", ""}, [2]string{"twice", ""}, [2]string{"two", ""}).Fastest()
	home := Offer{Lanes: 2}
	if fast.Link = 1e8; fast.ID != "twice" || !Moves(home, fast, 1e8, 1, 0.1) || Moves(home, fast, 1e8, 8, 0.8) || Moves(home, fast, 1e9, 1, 0.1) {
		t.Errorf("it is wrong about moving to %v", fast)
	}
}

func TestCheckedNodesBecomeWitnesses(t *testing.T) {
	a := NewAudit[int]("home", 3)
	for i, holder := range []string{"b", "c", "d", "b", "b"} {
		a.Note(holder, i)
	}
	first := a.Next()
	if want := []Check[int]{{0, "b", "home"}, {1, "c", "home"}}; !slices.Equal(first, want) || a.Clear("b") || a.Clear("d") {
		t.Fatalf("the first checks are %v", first)
	}
	a.Done(first[0], true, false)
	if next := a.Next(); !slices.Equal(next, []Check[int]{{2, "d", "b"}}) || !a.Clear("b") {
		t.Fatalf("the next are %v", next)
	}
	if a.Note("b", 5); len(a.Next()) > 0 || a.Clear("b") {
		t.Error("b's fourth result does not wait for another witness")
	}
}
