package quantize

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// trials is how many candidates compete to be each next code.
const trials = 4

// Seed is seed_codebook.
var Seed = &task.Task{
	Name: "seed_codebook",
	Doc: `Pick codes from among vectors, for training to start from.

It cuts the vectors into 1,024 runs and 8 more for each code, and samples one from
each. It picks from those by greedy k-means++, with four candidates at each step
and random numbers that are always the same. Vectors that are not finite are
passed over. If too few are distinct, the first code fills the rest.`,
	In:     []task.Port{{Name: "vectors", Doc: "As for nearest_code."}},
	Out:    []task.Port{{Name: "codebook", Doc: "Floats [codes, length], of the precision in which nearest_code searches."}},
	Params: []task.Param{{Name: "codes", Doc: "How many codes to pick.", Default: task.Int(16), Min: 1, Max: maxBook}},
	Bind: func(c *task.Call) error {
		t, err := bookType(c.In[0], stream.F32, c.Int("codes"))
		if err == nil {
			c.Write(t)
		}
		return err
	},
	Spawn:   graph.Spawn(seed),
	Version: "1",
}

func seed(ctx context.Context, s *graph.Scope, c *task.Call, in []graph.Stream) ([]graph.Stream, error) {
	codes, total := c.Int("codes"), count(in[0].Type())
	if total < codes {
		return nil, fmt.Errorf("%d codes need at least as many vectors, and there are %d; ask for fewer codes", codes, total)
	}
	random, runs := rand.NewPCG(1, 1), min(total, 1024+8*codes)
	var sample [][]float64
	for i, first := 0, 0; i < runs; i++ {
		size := (total - first) / (runs - i)
		v, err := readVector(ctx, s, in[0], first+int(random.Uint64()%uint64(size)))
		if err != nil {
			return nil, err
		}
		if first += size; !slices.ContainsFunc(v, func(x float64) bool { return math.IsNaN(x - x) }) {
			sample = append(sample, v)
		}
	}
	b := book{c.Out[0], make([]float64, c.Out[0].Box().Volume())}
	p := newPicker(sample, random)
	for i := 0; i < codes && len(sample) > 0; i++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if v := p.next(); v != nil {
			copy(b.code(i), v)
		} else {
			copy(b.code(i), b.code(0))
		}
	}
	out, err := b.stream(s)
	return []graph.Stream{out}, err
}

// A picker chooses vectors that lie far from those that it has chosen.
type picker struct {
	sample [][]float64
	random *rand.PCG
	// least is the distance from each vector to its nearest pick, and with is what
	// that would be with each candidate.
	least []float64
	with  [trials][]float64
}

func newPicker(sample [][]float64, random *rand.PCG) *picker {
	// This stands for infinity, and keeps the totals finite.
	far := math.MaxFloat64 / float64(2*len(sample)+1)
	p := &picker{sample: sample, random: random, least: slices.Repeat([]float64{far}, len(sample))}
	for i := range p.with {
		p.with[i] = make([]float64, len(sample))
	}
	return p
}

// next returns the candidate that leaves the least total distance, or nil if
// every vector equals a pick.
func (p *picker) next() []float64 {
	total := 0.0
	for _, d := range p.least {
		total += d
	}
	if total == 0 {
		return nil
	}
	var (
		candidates [trials][]float64
		totals     [trials]float64
	)
	for i := range candidates {
		candidates[i] = p.draw(total)
	}
	for j, v := range p.sample {
		for i, d := range distances(v, &candidates) {
			p.with[i][j] = min(d, p.least[j])
			totals[i] += p.with[i][j]
		}
	}
	best := slices.Index(totals[:], slices.Min(totals[:]))
	p.least, p.with[best] = p.with[best], p.least
	return candidates[best]
}

// draw returns a vector, with odds in proportion to its distance.
func (p *picker) draw(total float64) (v []float64) {
	left := float64(float64(p.random.Uint64()>>11) / (1 << 53) * total)
	for i := 0; i < len(p.least) && left >= 0; i++ {
		if p.least[i] > 0 {
			v, left = p.sample[i], left-p.least[i]
		}
	}
	return v
}

// distances returns the squared distance from v to each candidate. The
// conversions keep every machine from fusing a multiplication with its sum.
func distances(v []float64, to *[trials][]float64) [trials]float64 {
	var s0, s1, s2, s3 float64
	a, b, c, d := to[0][:len(v)], to[1][:len(v)], to[2][:len(v)], to[3][:len(v)]
	for i, x := range v {
		s0 += float64((x - a[i]) * (x - a[i]))
		s1 += float64((x - b[i]) * (x - b[i]))
		s2 += float64((x - c[i]) * (x - c[i]))
		s3 += float64((x - d[i]) * (x - d[i]))
	}
	return [trials]float64{s0, s1, s2, s3}
}
