package colour

import (
	"cmp"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./colour -out ../colour/colour_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: avx2})
		Deep.Variants = append(Deep.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: deepAVX2})
	}
}

const (
	lane = 8 // results in half a vector
	// leastWidth is the fewest bytes that mix writes.
	leastWidth = 32
	// stripApps are done at a time, so that their rows stay in the first cache.
	stripApps = 1024
	rowBytes  = 2*4*stripApps + 192
)

// A tap adds two weighted samples to each result of a lane. It picks them from
// the 16 bytes at a position.
type tap struct {
	picks, weights [2 * lane]byte
	at             [2]int
}

// widen is interpolate for a plane that keeps its subsampling. Both round the width up to whole vectors.
func widen(to, from *byte, width int)

// interpolate makes width samples. Each lane of them lies step bytes further on in from.
func interpolate(to, from *byte, taps *tap, count, pitch, step, width int)

// mix makes width bytes from three rows of interpolated samples.
func mix(to, a, b, c *byte, row *[4]int16, width int)

// pack returns the taps for a row of a filter whose applications lie step samples apart.
func pack(row [][]term, step int) (taps []tap) {
	type part struct {
		term
		result int
	}
	var parts []part
	for i := range lane {
		for _, k := range row[i%len(row)] {
			if k.at[0] += i / len(row) * step; k.weight > 127 { // a weight is a signed byte
				k.weight /= 2
				parts = append(parts, part{k, i})
			}
			parts = append(parts, part{k, i})
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.at[0], b.at[0]) })
	for _, p := range parts {
		i := slices.IndexFunc(taps, func(t tap) bool {
			return t.at[1] == p.at[1] && p.at[0]-t.at[0] < len(t.picks) && t.weights[2*p.result+1] == 0
		})
		if i < 0 {
			i, taps = len(taps), append(taps, tap{at: p.at})
		}
		t, slot := &taps[i], 2*p.result
		if t.weights[slot] != 0 {
			slot++
		}
		t.picks[slot], t.weights[slot] = byte(p.at[0]-t.at[0]), byte(p.weight)
	}
	return taps
}

// A group is the outputs that have one subsampling, and so share interpolated rows.
type group struct {
	outputs []int
	per     int        // samples of an application, along x
	taps    [][3][]tap // by row of an application, and input
	same    [3]bool    // whether an input has the subsampling already
}

func avx2(c *task.Call) (task.Kernel, error) {
	m := c.Derived.(*mixture)
	groups := []group{{outputs: []int{0}}, {outputs: []int{1, 2}}}
	if gridOf(c.Out[1]) == gridOf(c.Out[0]) {
		groups = []group{{outputs: []int{0, 1, 2}}}
	}
	for i := range groups {
		g, filters := &groups[i], m.filters[i]
		g.per, g.taps = len(filters[0][0]), make([][3][]tap, len(filters[0]))
		for j, f := range filters {
			g.same[j] = gridOf(c.In[j]) == gridOf(c.Out[i])
			for y, row := range f {
				g.taps[y][j] = pack(row, c.Reads[j].Axes[0].Block.Num)
			}
		}
	}
	return task.Kernel{Scratch: 3*rowBytes + leastWidth, Run: func(t *task.Tile) error {
		for sheet := range t.Box[2:].Volume() {
			in, out := planes(t.In, sheet), planes(t.Out, sheet)
			for x, apps := 0, t.Box[0].Len(); x < apps; x += stripApps {
				for i := range groups {
					groups[i].strip(c, t, &in, &out, stream.Span{Lo: x, Hi: min(x+stripApps, apps)})
				}
			}
		}
		return nil
	}}, nil
}

// strip computes some columns of applications in one picture of a tile.
func (g *group) strip(c *task.Call, t *task.Tile, in, out *[3]plane, apps stream.Span) {
	rows, size, scratch := &c.Derived.(*mixture).rows, t.Out[g.outputs[0]].Box, (*[3*rowBytes + leastWidth]byte)(t.Scratch)
	width, spare := min(apps.Hi*g.per, size[0].Len())-apps.Lo*g.per, scratch[3*rowBytes:]
	var start, down, step [3]int // in each input: of the applications in hand, to the next ones, and from lane to lane
	for j, p := range c.Reads {
		start[j], down[j], step[j] = apps.Lo*p.Axes[0].Block.Num, in[j].pitch*p.Axes[1].Block.Num, lane*p.Axes[0].Block.Num/g.per
	}
	for y, phase := 0, 0; y < size[1].Len(); y, phase = y+1, phase+1 {
		if phase == len(g.taps) {
			phase, start = 0, [3]int{start[0] + down[0], start[1] + down[1], start[2] + down[2]}
		}
		for j, taps := range &g.taps[phase] {
			if to, p := &scratch[j*rowBytes], &in[j]; g.same[j] {
				widen(to, &p.data[start[j]+taps[0].at[1]*p.pitch+taps[0].at[0]], width)
			} else {
				interpolate(to, &p.data[start[j]], &taps[0], len(taps), p.pitch, step[j], width)
			}
		}
		for _, i := range g.outputs {
			if to := out[i].from(apps.Lo*g.per, y)[:width]; width >= leastWidth {
				mix(&to[0], &scratch[0], &scratch[rowBytes], &scratch[2*rowBytes], &rows[i], width)
			} else {
				mix(&spare[0], &scratch[0], &scratch[rowBytes], &scratch[2*rowBytes], &rows[i], leastWidth)
				copy(to, spare)
			}
		}
	}
}
