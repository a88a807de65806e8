package move_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/accelnode/accelnode/host/move"
)

func TestSheets(t *testing.T) {
	r, from := rand.New(rand.NewPCG(1, 2)), make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(from)
	side := func() int { return 1 + r.IntN([]int{4, 40, 600}[r.IntN(3)]) }
	for range 600 {
		s := move.Sheet{From: from, Start: len(from) / 2, Size: []int{1, 2, 3, 4, 8, 16, 40}[r.IntN(7)], Width: side()}
		s.Height = min(side(), 9000/s.Width)
		s.Step, s.FromRow, s.ToRow = (r.IntN(9)-2)*s.Size, (r.IntN(60)-20)*s.Size, (s.Width+r.IntN(2))*s.Size
		if r.IntN(2) == 0 {
			s.Step, s.FromRow = (s.Height+r.IntN(2))*s.Size, s.Size
		}
		want := make([]byte, s.Height*s.ToRow+64)
		for i := range s.Width * s.Height {
			x, y := i%s.Width, i/s.Width
			copy(want[x*s.Size+y*s.ToRow:][:s.Size], from[s.Start+x*s.Step+y*s.FromRow:])
		}
		for _, run := range []func(move.Sheet){move.Sheet.Plain, move.Sheet.Fast} {
			s.To = make([]byte, len(want))
			if run(s); !bytes.Equal(s.To, want) {
				s.To, s.From = nil, nil
				t.Fatalf("%+v is wrong", s)
			}
		}
	}
}
