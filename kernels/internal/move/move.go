// Package move copies samples that lie any distance apart into rows. It keeps
// no state.
package move

import "github.com/accelnode/accelnode/host/stream"

// A Sheet is Height rows of Width samples of Size bytes. Sample x of row y goes
// from From[Start + x×Step + y×FromRow] to To[x×Size + y×ToRow]. Step and
// FromRow may be zero or negative.
type Sheet struct {
	To, From             []byte
	ToRow                int
	Start, Step, FromRow int
	Size, Width, Height  int
}

// Plain copies the sheet in plain Go.
func (s Sheet) Plain() {
	switch {
	case s.Step == s.Size && s.Width*s.Size >= 8:
		for y := range s.Height {
			copy(s.To[y*s.ToRow:][:s.Width*s.Size], s.From[s.Start+y*s.FromRow:])
		}
	case s.Size == 1:
		lanes[uint8](&s)
	case s.Size == 2:
		lanes[uint16](&s)
	case s.Size == 4:
		lanes[uint32](&s)
	case s.Size == 8:
		lanes[uint64](&s)
	default:
		for y := range s.Height {
			for x := range s.Width {
				copy(s.To[x*s.Size+y*s.ToRow:][:s.Size], s.From[s.Start+x*s.Step+y*s.FromRow:])
			}
		}
	}
}

func lanes[T stream.Lane](s *Sheet) {
	for y := range s.Height {
		row, at := stream.Lanes[T](s.To[y*s.ToRow:][:s.Width*s.Size]), s.Start+y*s.FromRow
		for x := range row {
			row[x] = stream.Lanes[T](s.From[at:])[0]
			at += s.Step
		}
	}
}
