package synth_test

import (
	"bytes"
	"testing"

	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
)

func TestTrueVectorIsTheOnlyMatch(t *testing.T) {
	const width, height, frames = 320, 180, 40
	clip := synth.New(width, height, frames)
	luma := stream.NewView(stream.U8, stream.BoxOf(width, height, frames))
	if err := clip.Read(t.Context(), 0, luma); err != nil {
		t.Fatal(err)
	}
	matches := func(x, y, frame, side, dx, dy int) bool {
		if x+dx < 0 || y+dy < 0 || x+dx+side > width || y+dy+side > height {
			return false
		}
		for row := y; row < y+side; row++ {
			if !bytes.Equal(luma.Data[luma.Offset(x, row, frame):][:side], luma.Data[luma.Offset(x+dx, row+dy, frame-1):][:side]) {
				return false
			}
		}
		return true
	}
	for _, side := range []int{4, 16} {
		known, blocks, seen := 0, 0, map[[2]int]bool{}
		for frame := 0; frame < frames; frame += 39 {
			stream.BoxOf(1, width/side, height/side).Rows(func(at []int) {
				x, y := at[1]*side, at[2]*side
				wantX, wantY, ok := clip.Vector(x, y, frame, side)
				if blocks++; !ok {
					return
				}
				known, seen[[2]int{wantX, wantY}] = known+1, true
				for dy := -synth.Reach; dy <= synth.Reach; dy++ {
					for dx := -synth.Reach; dx <= synth.Reach; dx++ {
						if matches(x, y, frame, side, dx, dy) != (dx == wantX && dy == wantY) {
							t.Fatalf("block %d at %d, %d of frame %d: the vector is %d, %d, but %d, %d says otherwise", side, x, y, frame, wantX, wantY, dx, dy)
						}
					}
				}
			})
		}
		if known < blocks/3 || len(seen) < 3 {
			t.Errorf("block %d: %d of %d blocks have %d true vectors among them", side, known, blocks, len(seen))
		}
	}
}

func TestRegionsAgree(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {5, 3}, {2301, 99}} {
		clip := synth.New(size[0], size[1], 3)
		for i, m := range clip.Layout().Members {
			box := m.Type.Box()
			for d := range box {
				box[d].Lo = box[d].Hi / 3
			}
			whole, part := stream.NewView(m.Type.Elem, m.Type.Box()), stream.NewView(m.Type.Elem, box)
			for _, v := range []stream.View{whole, part} {
				if err := clip.Read(t.Context(), i, v); err != nil {
					t.Fatal(err)
				}
			}
			if err := stream.Compare(whole, part, m.Type.Elem, 0); err != nil {
				t.Errorf("%v, %s: %v", size, m.Name, err)
			}
		}
	}
}
