package composite

import (
	"encoding/hex"
	"fmt"
	"sort"
	"strings"

	"github.com/accelnode/accelnode/host/scene"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Paint is paint. It makes a table, once for a run, so only the host has it.
var Paint = &task.Task{
	Name: scene.PaintTask,
	Doc: `Draw a rectangle with round corners, as one frame.

Its colour and alpha change evenly from the top row to the bottom one. In the
corners, alpha is scaled by the share of 8×8 points that lie inside. Scripts call
shape(), which makes a video of the planes.`,
	Out: []task.Port{{Name: "r", Doc: "Red."}, {Name: "g", Doc: "Green."}, {Name: "b", Doc: "Blue."}, {Name: "a", Doc: "Straight alpha."}},
	Params: []task.Param{
		{Name: "width", Doc: "In pixels.", Default: task.Int(64), Min: 1, Max: scene.MaxSide},
		{Name: "height", Doc: "In pixels.", Default: task.Int(64), Min: 1, Max: scene.MaxSide},
		{Name: "corner", Doc: "The radius of the corners. It stops at half the shorter side.", Default: task.Int(0), Max: scene.MaxSide},
		{Name: "top", Doc: "The colour of the top row, as #RRGGBB or #RRGGBBAA.", Default: task.Text("#ffffff")},
		{Name: "bottom", Doc: "The colour of the bottom row.", Default: task.Text("#ffffff")},
		{Name: "depth", Doc: "The bits of a sample.", Default: task.Int(8), Min: 8, Max: 16},
	},
	Bind: func(c *task.Call) error {
		for _, name := range []string{"top", "bottom"} {
			if _, ok := parseColour(c.Text(name)); !ok {
				return fmt.Errorf("%.20q is not a colour; give #RRGGBB, or #RRGGBBAA with an alpha", c.Text(name))
			}
		}
		for range c.Task.Out {
			c.Write(stream.Array(stream.Sample(c.Int("depth")), c.Int("width"), c.Int("height"), 1))
		}
		return nil
	},
	Reference: func(c *task.Call, t *task.Tile) error {
		if c.Out[0].Elem.Bits == 8 {
			paint[uint8](c, t)
		} else {
			paint[uint16](c, t)
		}
		return nil
	},
	Version: "1",
}

func parseColour(text string) (rgba [4]byte, ok bool) {
	digits, marked := strings.CutPrefix(text, "#")
	if rgba[3] = 0xFF; !marked || len(digits) != 6 && len(digits) != 8 {
		return rgba, false
	}
	_, err := hex.Decode(rgba[:], []byte(digits))
	return rgba, err == nil
}

// fine is the points along each side of a pixel that say how much of it is covered.
const fine = 8

func paint[T uint8 | uint16](c *task.Call, t *task.Tile) {
	top, _ := parseColour(c.Text("top"))
	bottom, _ := parseColour(c.Text("bottom"))
	width, height, left := c.Int("width"), c.Int("height"), t.Box[0].Lo
	diameter, last := min(2*c.Int("corner"), width, height), max(height-1, 1)
	for plane, out := range t.Out {
		for y := t.Box[1].Lo; y < t.Box[1].Hi; y++ {
			level := ((int(top[plane])*(last-y)+int(bottom[plane])*y)*int(c.Out[0].Elem.Max) + 255*last/2) / (255 * last)
			row, down := stream.Row[T](out, left, y, 0), min(y, height-1-y)
			row[0] = T(level)
			for n := 1; n < len(row); n *= 2 {
				copy(row[n:], row[:n])
			}
			if plane == 3 && 2*down < diameter {
				roundOff(row, left, width, func(x int) int { return covered(x, down, diameter) })
			}
		}
	}
}

// roundOff scales the ends of a row of alpha by their cover, which grows towards the middle.
func roundOff[T uint8 | uint16](row []T, left, width int, cover func(x int) int) {
	first := func(least int) int { return sort.Search((width+1)/2, func(x int) bool { return cover(x) >= least }) }
	touched, solid := first(1), first(fine*fine)
	for i, level := range row {
		if x := min(left+i, width-1-left-i); x < touched {
			row[i] = 0
		} else if x < solid {
			row[i] = T((int(level)*cover(x) + fine*fine/2) / (fine * fine))
		}
	}
}

// covered counts the points of a pixel, so far from the top left, that lie inside
// a corner. Its lengths are in halves of the distance between points.
func covered(x, y, diameter int) (n int) {
	radius := diameter * fine
	inside := func(i, j int) int {
		dx, dy := max(radius-(2*(x*fine+i)+1), 0), max(radius-(2*(y*fine+j)+1), 0)
		if dx*dx+dy*dy <= radius*radius {
			return 1
		}
		return 0
	}
	if outermost := inside(0, 0); outermost == inside(fine-1, fine-1) {
		return outermost * fine * fine
	}
	for k := range fine * fine {
		n += inside(k%fine, k/fine)
	}
	return n
}
