package quantize

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:generate go run -C ../_gen ./quantize -out ../quantize/nearest_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		Nearest.Variants = append(Nearest.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
			if c.Out[1].Elem == stream.F32 {
				return nearestAVX2(c, nearest32, round32), nil
			}
			return nearestAVX2(c, nearest64, round64), nil
		}})
	}
}

const (
	groupBytes = 64 // of one number from each vector of a group
	passCodes  = 4  // codes that a group meets at once
)

func nearest32(least *float32, index *int32, group, book *float32, length, passes int)
func nearest64(least *float64, index *int32, group, book *float64, length, passes int)

// A searcher transposes groups of vectors, so that each has a lane to itself.
type searcher[F floats.Float] struct {
	*task.Call
	search        func(least *F, index *int32, group, book *F, length, passes int)
	round         rounder[F]
	convert       [2]func(dst []F, src []byte) // by input
	length, pitch int                          // the numbers in a vector, and with zeros after them
	codes         int                          // in whole passes
	// short, unless it is 0, is the most codes on a shortlist that is worth using.
	short int
	// Scratch has the results of a group, screenLanes rows, and these.
	groupAt, bookAt, shortAt, screenAt int
}

const rowsAt = 2 * groupBytes

func nearestAVX2[F floats.Float](c *task.Call, search func(least *F, index *int32, group, book *F, length, passes int), round rounder[F]) task.Kernel {
	n, size, extra := length(c.In[0]), floats.Size[F](), 0
	s := &searcher[F]{Call: c, search: search, round: round, length: n, pitch: n, codes: stream.CeilDiv(c.In[1].Outer().Size, passCodes) * passCodes}
	s.convert = [...]func([]F, []byte){floats.Converter[F](c.In[0].Elem), floats.Converter[F](c.In[1].Elem)}
	if n >= minScreenLength && n <= maxScreenLength && s.codes*size >= minScreenBytes {
		s.pitch, s.short = stream.CeilDiv(n, 8)*8, s.codes/2/passCodes*passCodes
		extra = screenBytes(s.pitch, s.codes)
	}
	s.groupAt = rowsAt + s.pitch*screenLanes*size
	s.bookAt = s.groupAt + s.pitch*groupBytes
	s.shortAt = s.bookAt + s.codes*s.pitch*size
	s.screenAt = s.shortAt + s.short*s.pitch*size
	return task.Kernel{Scratch: s.screenAt + extra, Run: s.run}
}

// load converts vectors of an input into rows. The last of count repeats, and so never wins.
func (s *searcher[F]) load(rows []F, from []byte, input, stride, count int) {
	done, convert := 0, s.convert[input]
	if stride == s.pitch*s.In[input].Elem.Size() && s.pitch == s.length {
		convert(rows[:count*s.length], from)
		done = count
	}
	for i := done; i*s.pitch < len(rows); i++ {
		row := rows[i*s.pitch:][:s.pitch]
		convert(row[:s.length], from[min(i, count-1)*stride:])
		clear(row[s.length:])
	}
}

func (s *searcher[F]) run(t *task.Tile) error {
	size := floats.Size[F]()
	least, index, lanes := stream.Lanes[F](t.Scratch[:groupBytes]), stream.Lanes[int32](t.Scratch[groupBytes:rowsAt]), groupBytes/size
	group, book := t.Scratch[s.groupAt:s.bookAt], t.Scratch[s.bookAt:s.shortAt]
	s.load(stream.Lanes[F](book), t.In[1].Data, 1, t.In[1].Stride[inner(s.In[1])], s.In[1].Outer().Size)
	var sieve screen[F]
	if s.short > 0 {
		sieve = newScreen(t.Scratch[s.screenAt:], stream.Lanes[F](book), s.pitch, s.round)
	}
	for i := range t.Box[1:].Volume() {
		r := nthRun[F](s.Call, t, i)
		for first := 0; first < len(r.codes); first += screenLanes {
			count, rows := min(screenLanes, len(r.codes)-first), r.vectors[first*r.stride:]
			if s.In[0].Elem != s.Out[1].Elem || count < screenLanes || r.stride != s.pitch*size || s.pitch != s.length {
				s.load(stream.Lanes[F](t.Scratch[rowsAt:s.groupAt]), rows, 0, r.stride, count)
				rows = t.Scratch[rowsAt:]
			}
			list := sieve.shortlist(stream.Lanes[F](rows))
			if len(list) > s.short {
				list = nil
			}
			codes := s.gather(t.Scratch[s.shortAt:], book, list)
			for row := 0; row < count; row += lanes {
				move.Sheet{To: group, ToRow: groupBytes, From: rows[row*s.pitch*size:], Step: s.pitch * size, FromRow: size, Size: size, Width: lanes, Height: s.pitch}.Fast()
				for lane := range lanes {
					least[lane], index[lane*size/4] = F(math.Inf(1)), -1
				}
				s.search(&least[0], &index[0], &stream.Lanes[F](group)[0], &codes[0], s.pitch, len(codes)/s.pitch/passCodes)
				for lane := range min(lanes, count-row) {
					code := index[lane*size/4]
					if list != nil { // then every distance is finite
						code = list[code]
					}
					r.distances[first+row+lane], r.codes[first+row+lane] = least[lane], code
				}
			}
		}
	}
	return nil
}

// gather returns the listed codes in whole passes, or with no list, the book.
func (s *searcher[F]) gather(room, book []byte, list []int32) []F {
	if list == nil {
		return stream.Lanes[F](book)
	}
	count, row := stream.CeilDiv(len(list), passCodes)*passCodes, s.pitch*floats.Size[F]()
	for i := range count {
		copy(room[i*row:][:row], book[int(list[min(i, len(list)-1)])*row:])
	}
	return stream.Lanes[F](room[:count*row])
}
