package synth

// A texture is the y, u and v planes of a square picture.
type texture [3]plane

type plane struct {
	side    int
	samples []byte
	inset   []int // of a ball: the samples at each end of a row that lie outside it
}

func (p *plane) row(y int) []byte { return p.samples[y*p.side:][:p.side] }

func newTexture(side int) *texture {
	var t texture
	for p, side := range []int{side, side / 2, side / 2} {
		t[p] = plane{side: side, samples: make([]byte, side*side)}
	}
	return &t
}

// set stores a pixel. Its luma gets a grain, which makes every block unlike its neighbours.
func (t *texture) set(x, y, luma, u, v int, seed uint32) {
	t[0].row(y)[x] = byte(min(max(luma, 28), 222) + random(x, y, seed)/12 - 10)
	if x%2 == 0 && y%2 == 0 {
		t[1].row(y / 2)[x/2], t[2].row(y / 2)[x/2] = byte(u), byte(v)
	}
}

// random returns a number from 0 to 255 that depends only on its arguments.
func random(x, y int, seed uint32) int {
	h := uint32(x)*0x9e3779b1 ^ uint32(y)*0x85ebca77 ^ seed*0xc2b2ae3d
	h = (h ^ h>>15) * 0x2c1b3c6d
	h = (h ^ h>>13) * 0x297a2d39
	return int(h >> 24)
}

// relief returns a square of fractal heights that tiles the plane. side is a
// power of two. Each pass halves the grid and displaces the new midpoints.
func relief(side int) []int16 {
	h, mask := make([]int16, side*side), side-1
	at := func(x, y int) int { return int(h[y&mask*side+x&mask]) }
	for step, size := side/4, 1400; step >= 1; step, size = step/2, size*5/9 {
		put := func(x, y, sum int) { h[y*side+x] = int16(sum/4 + (random(x, y, 7)-128)*size/128) }
		for y := step; y < side; y += 2 * step {
			for x := step; x < side; x += 2 * step {
				put(x, y, at(x-step, y-step)+at(x+step, y-step)+at(x-step, y+step)+at(x+step, y+step))
			}
		}
		for y := 0; y < side; y += step {
			for x := (y + step) % (2 * step); x < side; x += 2 * step {
				put(x, y, at(x-step, y)+at(x+step, y)+at(x, y-step)+at(x, y+step))
			}
		}
	}
	return h
}

// landscape returns islands seen from above and lit from the upper left.
func landscape() *texture {
	const side = 1024
	type stop struct{ height, y, u, v int }
	ramp := []stop{
		{-4000, 45, 160, 112}, {-500, 80, 166, 96}, {-20, 140, 150, 84}, {0, 196, 106, 138},
		{120, 140, 96, 116}, {600, 92, 108, 114}, {1100, 124, 112, 138}, {1600, 205, 128, 128}, {4000, 220, 128, 128},
	}
	var colours []stop
	for i, b := range ramp[1:] {
		a := ramp[i]
		for h := a.height; h < b.height; h++ {
			mix := func(from, to int) int { return from + (to-from)*(h-a.height)/(b.height-a.height) }
			colours = append(colours, stop{h, mix(a.y, b.y), mix(a.u, b.u), mix(a.v, b.v)})
		}
	}
	t, heights := newTexture(side), relief(side)
	for i, h := range heights {
		c := colours[int(h)-ramp[0].height]
		slope := int(h - heights[(i-2*side-2)&(side*side-1)])
		if h < 0 {
			slope /= 4
		}
		t.set(i%side, i/side, c.y+slope/2, c.u, c.v, 0)
	}
	return t
}

// inDisc reports whether a sample lies in the disc that fills a square of side 2r.
func inDisc(x, y, r int) bool {
	x, y = 2*(x-r)+1, 2*(y-r)+1
	return x*x+y*y <= 4*r*r
}

// ball returns a shaded, chequered ball of one hue.
func ball(r int, seed uint32, u, v int) *texture {
	t := newTexture(2 * r)
	for y := range 2 * r {
		for x := range 2 * r {
			dx, dy := x-2*r/3, y-2*r/3 // from the highlight
			light := 190 - 64*(dx*dx+dy*dy)/(r*r)
			patch := random((x+y)*3/r, (x-y+2*r)*3/r, seed)/5 - 25
			t.set(x, y, light+patch, u, v, seed)
		}
	}
	for p := range t {
		side := t[p].side
		t[p].inset = make([]int, side)
		for y := range side {
			for inset := &t[p].inset[y]; *inset < side/2 && !inDisc(*inset, y, side/2); {
				*inset++
			}
		}
	}
	return t
}
