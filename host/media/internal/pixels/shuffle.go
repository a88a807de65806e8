package pixels

// A Pick names a byte of a group: the row that holds it, and its place there.
type Pick struct{ Row, At int }

// A Shuffle makes each group of bytes in a row from a group in each of up to
// four others. It is safe for concurrent use.
type Shuffle struct {
	picks []Pick
	step  int // the bytes in a group of a source
	lanes []lane
}

// laneBytes is the bytes of a vector shuffle, and the groups that vector code takes at once.
const laneBytes = 16

// A lane is made by shuffling what lies at up to four places.
type lane struct {
	loads [4]Pick
	masks [4][laneBytes]byte
}

// NewShuffle returns the shuffle whose groups are the given picks, from groups
// of step bytes.
func NewShuffle(step int, picks ...Pick) *Shuffle {
	const zero = 0x80
	s := &Shuffle{picks, step, make([]lane, len(picks))}
	for n := range s.lanes {
		l, used := &s.lanes[n], 0
		for i := range laneBytes {
			group, p := (n*laneBytes+i)/len(picks), picks[(n*laneBytes+i)%len(picks)]
			at, load := group*step+p.At, 0
			for load < used && (l.loads[load].Row != p.Row || at-l.loads[load].At >= laneBytes) {
				load++
			}
			if load == len(l.loads) {
				return &Shuffle{picks: picks, step: step} // the picks are too sparse for vectors
			}
			if load == used {
				l.loads[load], used = Pick{p.Row, group * step}, used+1
			}
			for j := range l.masks {
				l.masks[j][i] = zero
			}
			l.masks[load][i] = byte(at - l.loads[load].At)
		}
	}
	return s
}

// Interleave returns the shuffle that packs the samples of some planes into
// pixels. It takes the given bytes of each sample, which are all of them in some order.
func Interleave(planes int, order ...int) *Shuffle {
	var picks []Pick
	for row := range planes {
		for _, at := range order {
			picks = append(picks, Pick{row, at})
		}
	}
	return NewShuffle(len(order), picks...)
}

// Extract returns the shuffle that takes one sample from each pixel of so many bytes.
func Extract(pixel, sample int, order ...int) *Shuffle {
	var picks []Pick
	for _, at := range order {
		picks = append(picks, Pick{0, sample*len(order) + at})
	}
	return NewShuffle(pixel, picks...)
}

// LittleEndian returns the order of the bytes of a sample in memory.
func LittleEndian(size int) []int { return []int{0, 1}[:size] }

// BigEndian returns the reverse.
func BigEndian(size int) []int { return []int{1, 0}[2-size:] }

// Apply makes n groups.
func (s *Shuffle) Apply(to []byte, from [][]byte, n int) {
	to = to[:n*len(s.picks)]
	done := s.vectors(to, from, n)
	for i, p := range s.picks {
		row := from[p.Row][:n*s.step]
		for group := done; group < n; group++ {
			to[group*len(s.picks)+i] = row[group*s.step+p.At]
		}
	}
}
