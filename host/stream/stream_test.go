package stream

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRulesGiveTheDocumentedEdges(t *testing.T) {
	for rule, want := range map[Rule]string{Clamp: "aaaaabccccc", Mirror: "ccbaabccbaa", Wrap: "cabcabcabca", Constant: "kkkkabckkkk"} {
		src, dst := View{[]byte("abc"), BoxOf(3), []int{1}}, NewView(U8, Box{{-4, 7}})
		if Gather(dst, src, rule, []int{3}); rule == Constant {
			Fill(dst, U8, 'k', []int{3})
		}
		if string(dst.Data) != want {
			t.Errorf("rule %d gives %s, want %s", rule, dst.Data, want)
		}
	}
}

func TestGatherMovesWhatEachElementReadsAndNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		elem, rule := U8, Rule(random.IntN(4))
		elem.Lanes = []int{1, 1, 2, 3, 4, 8}[random.IntN(6)]
		sizes := []int{1 + random.IntN(70), 1 + random.IntN(4), 1 + random.IntN(2)}
		from, to := BoxOf(sizes...), make(Box, 3)
		for d, size := range sizes {
			from[d].Lo = random.IntN(2) * random.IntN(size)
			from[d].Hi -= random.IntN(2) * random.IntN(from[d].Len())
			to[d].Lo = random.IntN(2*size) - size
			to[d].Hi = to[d].Lo + 1 + random.IntN(3*size)
		}
		src, got, want := NewView(elem, from), NewView(elem, to), NewView(elem, to)
		for i := range src.Data {
			src.Data[i] = byte(1 + random.IntN(255))
		}
		at, read := make([]int, 3), make([]int, 3)
		for ok := to.First(at); ok; ok = to.Next(at) {
			held := true
			for d, p := range at {
				read[d] = rule.Fold(p, sizes[d])
				held = held && read[d] >= from[d].Lo && read[d] < from[d].Hi
			}
			if held {
				copy(want.Data[want.Offset(at...):][:elem.Size()], src.Data[src.Offset(read...):])
			}
		}
		if Gather(got, src, rule, sizes); !slices.Equal(got.Data[:cap(got.Data)], want.Data[:cap(want.Data)]) {
			t.Fatalf("rule %d, %v of %v in %v, from %v", rule, to, elem, sizes, from)
		}
	}
}

func TestSourcesAreExactlyWhatIsRead(t *testing.T) {
	for _, rule := range []Rule{Clamp, Mirror, Wrap, Constant} {
		at, cases := make([]int, 3), Box{{1, 6}, {-14, 14}, {1, 14}}
		for ok := cases.First(at); ok; ok = cases.Next(at) {
			size, s := at[0], Span{at[1], at[1] + at[2]}
			a, b := rule.Sources(s, size)
			for q := range size {
				read := false
				for p := s.Lo; p < s.Hi; p++ {
					read = read || rule.Fold(p, size) == q
				}
				if one := (Span{q, q + 1}); read == (a.Intersect(one).Empty() && b.Intersect(one).Empty()) {
					t.Fatalf("rule %d, %v of %d: the sources are %v and %v, but reading %d is %t", rule, s, size, a, b, q, read)
				}
			}
		}
	}
}

func TestAxesMapApplicationsToSamples(t *testing.T) {
	for _, c := range []struct {
		axis          Axis
		apps, want    Span
		neighbourhood int
		overlap       float64
	}{
		{Tiled(0, 16, 16), Span{2, 4}, Span{16, 80}, 48, 32},
		{Axis{Origin: 5, Extent: 4, Step: 0, Block: Whole(1)}, Span{0, 2}, Span{5, 7}, 1, 0},
		{Axis{Origin: 9, Extent: 3, Step: -2, Block: Whole(-1)}, Span{1, 3}, Span{3, 9}, 6, 5},
		{Axis{Extent: 2, Step: 1, Block: Ratio{3, 2}}, Span{1, 4}, Span{1, 6}, 2, 0.5},
		{Axis{Extent: 1, Step: 1, Block: Ratio{-1, 2}}, Span{1, 2}, Span{-1, 0}, 1, 0.5},
		{Tiled(0, 2, 1), Span{3, Open}, Span{5, Open}, 4, 2},
		{Fixed(Span{2, 9}), Span{3, Open}, Span{2, 9}, 7, 7},
	} {
		a := c.axis
		if got := a.Map(c.apps); got != c.want || a.Neighbourhood() != c.neighbourhood || a.Overlap() != c.overlap {
			t.Errorf("%+v maps %v to %v, with neighbourhood %d and overlap %g", a, c.apps, got, a.Neighbourhood(), a.Overlap())
		}
		most := 0
		for lo := range 6 {
			most = max(most, a.Map(Span{lo, lo + 4}).Len())
		}
		if a.Most(4) != most {
			t.Errorf("%+v: Most(4) is %d, want %d", a, a.Most(4), most)
		}
	}
}

func TestRatiosDoNotOverflowOnLongStreams(t *testing.T) {
	const i = 48001 << 35
	if got := (Ratio{44100, 48001}).Times(i + 2); got != 44100<<35+1 {
		t.Errorf("got %d", got)
	}
}

func TestTypesAreChecked(t *testing.T) {
	for want, bad := range map[string]Type{
		"8 to 1024 bits":    Array(U8.WithLanes(129), 1),
		"no element has f8": Array(Elem{Float, 8, 1, 0}, 1),
		"does not fit":      Array(U8.WithMax(256), 1),
		"needs a dimension": Array(U8),
		"at least 1":        Array(U8, 4, 0),
		"limit":             Array(U8, 1<<30, 1<<30),
		"name of its own":   {U8, []Dim{{"x", 1, 1}, {"x", 1, 1}}},
	} {
		if err := bad.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", bad, err, want)
		}
	}
	good := Array(Sample(10).WithLanes(64), 3, 2, 1, 1, Open)
	if err := good.Check(); err != nil || good.String() != "u16x64(10-bit)[x=3 y=2 t=1 d3=1 d4=open]" {
		t.Errorf("%v: %v", good, err)
	}
}

func TestCompareHonoursTolerance(t *testing.T) {
	view := func(values ...float32) View {
		v := NewView(F32, BoxOf(len(values)))
		copy(Lanes[float32](v.Data), values)
		return v
	}
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	want := view(0, 1000, nan, inf)
	if err := Compare(view(0.0005, 1000.5, nan, inf), want, F32, 1e-3); err != nil {
		t.Error(err)
	}
	for at, got := range []View{view(0.002, 1000, nan, inf), view(0, 1002, nan, inf), view(0, 1000, 0, inf), view(0, 1000, nan, 1)} {
		if m, ok := errors.AsType[*MismatchError](Compare(got, want, F32, 1e-3)); !ok || !slices.Equal(m.At, []int{at}) {
			t.Errorf("element %d: got %v", at, m)
		}
	}
}

func TestRatio(t *testing.T) {
	for tag, want := range map[string]string{
		"F50:2": "25/1", "F30000:1001": "30000/1001", "F2147483647:1": "2147483647/1",
		"F0:0": "<nil>", "F25:0": "<nil>", "F-25:1": "<nil>", "F25": "<nil>", "F25:1x": "<nil>", "F2147483648:1": "<nil>",
	} {
		got := "<nil>"
		if r := (Layout{Tags: []string{"F1:1", tag}}).Ratio(FrameRateTag); r != nil {
			got = r.String()
		}
		if got != want {
			t.Errorf("the ratio of %s is %s, want %s", tag, got, want)
		}
	}
}
