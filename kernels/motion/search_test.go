package motion

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A setting is a call on one picture of cols×rows blocks.
type setting struct{ block, search, depth, cols, rows int }

func (s setting) call(t testing.TB, outer ...int) *task.Call {
	t.Helper()
	in := stream.Array(stream.Sample(s.depth), append([]int{s.cols * s.block, s.rows * s.block}, outer...)...)
	return conformtest.Call(t, Search, task.Args{"block": task.Int(s.block), "search": task.Int(s.search)}, in, in)
}

// A scene gives the sample at any position, inside the picture or not.
type scene func(x, y int) int

func paint(v stream.View, s scene) {
	for y := v.Box[1].Lo; y < v.Box[1].Hi; y++ {
		for x := v.Box[0].Lo; x < v.Box[0].Hi; x++ {
			for i := range v.Stride[0] {
				v.Data[v.Offset(x, y)+i] = byte(s(x, y) >> (8 * i))
			}
		}
	}
}

func flat(value int) scene { return func(_, _ int) int { return value } }

// noise returns a scene of independent samples below n.
func noise(seed uint64, n int) scene {
	return func(x, y int) int {
		var g rand.PCG
		g.Seed(seed+uint64(x)*0x9e3779b97f4a7c15, uint64(y))
		return int(g.Uint64() % uint64(n))
	}
}

// hills returns a scene of the given depth that has detail at every scale.
func hills(depth int) scene {
	corner := noise(1, 1<<depth)
	return func(x, y int) (sum int) {
		x, y = x+1024, y+1024
		for i, n := range []int{64, 16, 4} {
			u, v, col, row := x%n, y%n, x/n, y/n
			top := (n-u)*corner(col, row) + u*corner(col+1, row)
			bottom := (n-u)*corner(col, row+1) + u*corner(col+1, row+1)
			sum += ((n-v)*top + v*bottom) / (n * n) >> (1 + 2*i)
		}
		return sum
	}
}

func (s scene) moved(dx, dy int) scene { return func(x, y int) int { return s(x+dx, y+dy) } }

func (s scene) plus(o scene) scene { return func(x, y int) int { return s(x, y) + o(x, y) } }

// scratch relies on Go to align an allocation of whole pages.
func scratch(k task.Kernel) []byte { return make([]byte, k.Scratch, (k.Scratch+8191)&^8191) }

// prepare returns a function that runs a variant on a tile.
func prepare(t testing.TB, v task.Variant, c *task.Call, tile *task.Tile) func() {
	t.Helper()
	k, err := v.Prepare(c)
	if err != nil {
		t.Fatal(err)
	}
	tile.Scratch = scratch(k)
	return func() {
		if err := k.Run(tile); err != nil {
			t.Fatal(err)
		}
	}
}

// Runs of one kernel share its plan, and must share nothing else.
func TestConcurrentRuns(t *testing.T) {
	c := setting{16, 8, 8, 3, 2}.call(t)
	_, k, err := c.Best(task.CPU)
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for dx := range 4 {
		group.Go(func() {
			tile := conformtest.Whole(c)
			tile.Scratch = scratch(k)
			paint(tile.In[0], hills(8).moved(dx, -3))
			paint(tile.In[1], hills(8))
			for range 50 {
				err := k.Run(tile)
				if got := stream.Lanes[int16](tile.Out[0].Data); err != nil || !slices.Equal(got, slices.Repeat([]int16{int16(dx), -3}, 6)) {
					t.Errorf("motion of %d, -3: got %v, %v", dx, got, err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestAllocatesNothing(t *testing.T) {
	c := setting{16, 16, 8, 3, 2}.call(t)
	tile := conformtest.Whole(c)
	paint(tile.In[0], hills(8).moved(1, 2))
	paint(tile.In[1], hills(8))
	for _, v := range Search.Variants {
		if v.Kind == task.CPU {
			if n := testing.AllocsPerRun(3, prepare(t, v, c, tile)); n != 0 {
				t.Errorf("%s allocates %v times", v.Name, n)
			}
		}
	}
}

func TestTypes(t *testing.T) {
	luma := stream.Array(stream.U8, 1920, 1080, stream.Open)
	c := conformtest.Call(t, Search, task.Args{"search": task.Int(7)}, luma, luma)
	if got, want := fmt.Sprint(c.Out), "[i16x2(±7)[x=120 y=68 t=open] u32[x=120 y=68 t=open]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if d := c.Out[1].Dims; d[0].Scale != 16 || d[1].Scale != 16 || d[2].Scale != 1 {
		t.Errorf("the scales are wrong: %v", d)
	}
	for want, in := range map[string][2]stream.Type{
		"8 to 16 bits":   {luma.WithElem(stream.F32), luma},
		"two or more":    {stream.Array(stream.U8, 9), stream.Array(stream.U8, 9)},
		"size and depth": {luma, luma.WithElem(stream.U16)},
		`port "old"`:     {luma, stream.Array(stream.U8, 960, 540, stream.Open)},
	} {
		if _, err := Search.Call(nil, in[:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an error with %q", in, err, want)
		}
	}
}
