package picture

import "github.com/accelnode/accelnode/host/task"

// EachRow has compute fill each row of a tile's output, from the memory that
// starts with the row's first window. Both ports step one sample at a time.
// A row shorter than spare goes through spare, so that vector code needs no
// tail; it then reads into the input's slack.
func EachRow(t *task.Tile, spare []byte, compute func(out, in []byte)) {
	width := t.Box[0].Len() * t.Out[0].Stride[0]
	for row := range t.Box[1:].Volume() {
		out, in := Nth(t.Out[0], 1, row)[:width], Under(t.In[0], t.Box, 1, row)
		if width >= len(spare) {
			compute(out, in)
			continue
		}
		compute(spare, in)
		copy(out, spare)
	}
}
