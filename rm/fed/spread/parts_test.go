package spread

import (
	"bufio"
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accelnode/accelnode/host/stream"
)

func drawBox(t *rapid.T, rank int) stream.Box {
	box := make(stream.Box, rank)
	for d := range box {
		lo := rapid.IntRange(0, 4).Draw(t, "lo")
		box[d] = stream.Span{Lo: lo, Hi: lo + rapid.IntRange(1, 5).Draw(t, "length")}
	}
	return box
}

// positions lists those of some boxes, each in row-major order.
func positions(boxes ...stream.Box) (all [][]int) {
	for _, box := range boxes {
		at := make([]int, len(box))
		for ok := box.First(at); ok; ok = box.Next(at) {
			all = append(all, slices.Clone(at))
		}
	}
	return all
}

func TestBoxesAreCutWithNoGapAndNoRepeat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box := drawBox(t, rapid.IntRange(1, 4).Draw(t, "rank"))
		all, n, hole := positions(box), rapid.IntRange(0, box.Volume()).Draw(t, "n"), drawBox(t, len(box))
		parts := chop(box, n)
		if !slices.EqualFunc(positions(parts...), all, slices.Equal) || slices.ContainsFunc(parts, func(b stream.Box) bool { return b.Volume() > max(n, 1) }) {
			t.Errorf("chop gave %v", parts)
		}
		if rest := after(box, n); !slices.EqualFunc(positions(rest...), all[n:], slices.Equal) {
			t.Errorf("after gave %v", rest)
		}
		inHole, got := positions(hole), positions(subtract([]stream.Box{box}, hole)...)
		want := slices.DeleteFunc(all, func(at []int) bool {
			return slices.ContainsFunc(inHole, func(other []int) bool { return slices.Equal(at, other) })
		})
		slices.SortFunc(got, slices.Compare)
		if slices.SortFunc(want, slices.Compare); !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("subtract gave %v", got)
		}
	})
}

func FuzzParcel(f *testing.F) {
	f.Add([]byte("{\"Slot\":\"a\",\"Bytes\":3}\nabc"))
	f.Add([]byte("{\"Bytes\":9000000000000}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var data []byte
		p, err := readParcel(bufio.NewReader(bytes.NewReader(text)), &data)
		if err == nil && len(data) != max(p.Bytes, 0) || len(data) > len(text)+fragmentBytes {
			t.Errorf("it took %d bytes for %+v: %v", len(data), p, err)
		}
	})
}

func FuzzFragment(f *testing.F) {
	f.Add([]byte(`{"Box":[{"Lo":0,"Hi":64},{"Lo":5,"Hi":9}]}`))
	f.Add([]byte(`{"Box":[{"Lo":0,"Hi":64},{"Lo":0,"Hi":1152921504606846976}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var g fragment
		if json.Unmarshal(text, &g) == nil && g.fits(stream.Single(stream.Array(stream.U16, 64, stream.Open))) {
			if size := 2 * g.Box.Volume(); size <= 0 || size > fragmentBytes || g.Box[0].Hi > 64 {
				t.Errorf("%v was let through", g)
			}
		}
	})
}
