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
		apps := t.Box[0].Len()
		for sheet := range t.Box[2:].Volume() {
			in, out := sheets(t.In, sheet), sheets(t.Out, sheet)
			for y := range t.Box[1].Len() {
				for x := 0; x < apps; x += stripApps {
					for i := range groups {
						groups[i].strip(c, t, &in, &out, y, stream.Span{Lo: x, Hi: min(x+stripApps, apps)})
					}
				}
			}
		}
		return nil
	}}, nil
}

// strip computes some applications of one row of a tile.
func (g *group) strip(c *task.Call, t *task.Tile, in, out *[3][]byte, y int, apps stream.Span) {
	m, size := c.Derived.(*mixture), t.Out[g.outputs[0]].Box
	width := min(apps.Hi*g.per, size[0].Len()) - apps.Lo*g.per
	for phase := range min(len(g.taps), size[1].Len()-y*len(g.taps)) {
		for j, taps := range &g.taps[phase] {
			axes, pitch := c.Reads[j].Axes, t.In[j].Stride[1]
			to, from := &t.Scratch[j*rowBytes], in[j][y*axes[1].Block.Num*pitch+apps.Lo*axes[0].Block.Num:]
			if g.same[j] {
				widen(to, &from[taps[0].at[1]*pitch+taps[0].at[0]], apps.Len()*g.per)
			} else {
				interpolate(to, &from[0], &taps[0], len(taps), pitch, lane*axes[0].Block.Num/g.per, apps.Len()*g.per)
			}
		}
		for _, i := range g.outputs {
			to := out[i][(y*len(g.taps)+phase)*t.Out[i].Stride[1]+apps.Lo*g.per:][:width]
			row := to
			if width < leastWidth {
				row = t.Scratch[3*rowBytes:][:leastWidth]
			}
			if mix(&row[0], &t.Scratch[0], &t.Scratch[rowBytes], &t.Scratch[2*rowBytes], &m.rows[i], len(row)); width < leastWidth {
				copy(to, row)
			}
		}
	}
}
