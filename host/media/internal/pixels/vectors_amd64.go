package pixels

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../../../kernels/_gen ./pixels -out ../../host/media/internal/pixels/vectors_amd64.s

//go:noescape
func shuffle(to *byte, from *[4]*byte, masks *[4][16]byte, toStep, fromStep, count int)

// vectors makes the first groups, as far as its loads stay within the rows, and returns how many.
func (s *Shuffle) vectors(to []byte, from [][]byte, n int) int {
	count := (n*s.step - laneBytes) / (s.step * laneBytes)
	if count <= 0 || s.lanes == nil || !cpu.X86.HasAVX2 {
		return 0
	}
	for i := range s.lanes {
		var places [4]*byte
		for j, p := range s.lanes[i].loads {
			places[j] = &from[p.Row][:n*s.step][p.At]
		}
		shuffle(&to[i*laneBytes], &places, &s.lanes[i].masks, len(s.picks)*laneBytes, s.step*laneBytes, count)
	}
	return count * laneBytes
}

// A converter takes rows of at least four samples.
type converter func(to, from *[3]*byte, constants *float64, width int)

func matrix8(to, from *[3]*byte, constants *float64, width int)
func matrix16(to, from *[3]*byte, constants *float64, width int)
func levels8(to, from *[3]*byte, constants *float64, width int)
func levels16(to, from *[3]*byte, constants *float64, width int)

func (m *Matrix) vectors(to, from [][]byte, n, size int) bool {
	return [...]converter{matrix8, matrix16}[size-1].run(to, from, &m[0][0], n, size)
}

func (l *Levels) vectors(to, from [][]byte, n, size int) bool {
	return [...]converter{levels8, levels16}[size-1].run(to, from, &l.black, n, size)
}

// run converts the rows, if it can.
func (c converter) run(to, from [][]byte, constants *float64, n, size int) bool {
	if n < 4 || !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return false
	}
	starts := func(rows [][]byte) *[3]*byte {
		return &[3]*byte{&rows[0][:n*size][0], &rows[1][:n*size][0], &rows[2][:n*size][0]}
	}
	c(starts(to), starts(from), constants, n)
	return true
}
