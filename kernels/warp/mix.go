package warp

import "github.com/accelnode/accelnode/host/stream"

func (w *workspace) mixPlain(out []byte, stride int) {
	if w.size == 1 {
		mixSamples[uint8](w, out, stride)
	} else {
		mixSamples[uint16](w, out, stride)
	}
}

func mixSamples[T uint8 | uint16](w *workspace, out []byte, stride int) {
	for i := range w.ends * corners {
		predict[T](w, i)
	}
	for y := range w.height {
		row := stream.Lanes[T](out[y*stride:])
		for x := range w.width {
			var total int32
			if w.ends == 1 {
				total = w.overlap(x, y)
			} else {
				total = w.arbitrate(x, y)
			}
			row[x] = T(min(max((total+4096)>>13, 0), w.most))
		}
	}
}

// predict interpolates a source. It rounds each product of the second pass, as
// 16-bit vector code does.
func predict[T uint8 | uint16](w *workspace, i int) {
	var across [mostSide + 3][mostSide]int32
	from, plane := w.sources[i], w.planes[i&1]
	h, v := &w.taps[from.right], &w.taps[from.down]
	for y := range w.height + 3 {
		in := stream.Lanes[T](plane.data[from.at+y*plane.stride:])
		for x := range w.width {
			across[y][x] = h[0]*int32(in[x]) + h[1]*int32(in[x+1]) + h[2]*int32(in[x+2]) + h[3]*int32(in[x+3])
		}
	}
	for y := range w.height {
		for x := range w.width {
			var value int32
			for j, tap := range v {
				value += (across[y+j][x]*tap + 64) >> 7
			}
			w.values[i][y][x] = value
		}
	}
}

// overlap mixes the corners' predictions of a sample by their weights, in 8192nds.
func (w *workspace) overlap(x, y int) (total int32) {
	for corner := range corners {
		total += w.values[corner][y][x] * int32(w.weights[corner][y][x])
	}
	return total
}

// arbitrate is like overlap for corners with two ends, and favours those whose ends agree.
func (w *workspace) arbitrate(x, y int) int32 {
	var mixed, votes [corners]int32
	for corner, share := range w.shares {
		before := w.values[2*corner][y][x]
		change := w.values[2*corner+1][y][x] - before
		mixed[corner] = before + change*share>>8
		votes[corner] = int32(w.weights[corner][y][x]) * int32(trust[min(max(change, -change)>>w.doubt, 15)])
	}
	// The first corner takes what rounding leaves over.
	total, scale := mixed[0]*whole, 1<<23/(votes[0]+votes[1]+votes[2]+votes[3])
	for corner := 1; corner < corners; corner++ {
		total += (mixed[corner] - mixed[0]) * (votes[corner] * scale >> 15)
	}
	return total
}
