package pixels

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/accelnode/accelnode/host/stream"
)

func randomRows(n, size int) (rows [][]byte) {
	source := rand.NewChaCha8([32]byte{byte(size)})
	for i := range n {
		rows = append(rows, make([]byte, size))
		_, _ = source.Read(rows[i])
	}
	return rows
}

func TestInterleaveAndExtract(t *testing.T) {
	for _, planes := range []int{1, 3, 4} {
		for _, size := range []int{1, 2} {
			for _, n := range []int{1, 32, 99} {
				rows, packed, back := randomRows(planes, n*size), make([]byte, planes*n*size), make([]byte, n*size)
				Interleave(planes, BigEndian(size)...).Apply(packed, rows, n)
				for i, b := range packed {
					if want := rows[i/size%planes][i/size/planes*size+size-1-i%size]; b != want {
						t.Fatalf("%d pixels of %d×%d bytes: byte %d is %d, not %d", n, planes, size, i, b, want)
					}
				}
				for i, row := range rows {
					if Extract(planes*size, i, BigEndian(size)...).Apply(back, [][]byte{packed}, n); !bytes.Equal(back, row) {
						t.Errorf("%d pixels of %d×%d bytes: plane %d came back changed", n, planes, size, i)
					}
				}
			}
		}
	}
}

func TestRowsFollowTheirFormulas(t *testing.T) {
	const n = 20003
	for size := 1; size <= 2; size++ {
		m := &Matrix{{0.25, 0.5, 0.125, 0.5}, {-1.5, 1, 0.75, 3}, {1, 1, 1, -9}}
		full, limited := NewLevels(8*size, false, stream.BT601), NewLevels(8*size, true, stream.BT601)
		for i, c := range []struct {
			rows  func(to, from [][]byte, n, size int)
			pixel func([3]float64) [3]float64
		}{{m.Apply, m.pixel}, {full.ToRGB, full.pixel}, {limited.ToRGB, limited.pixel}} {
			from, got, want := randomRows(3, n*size), randomRows(3, n*size), randomRows(3, n*size)
			c.rows(got, from, n, size)
			if eachPixel(want, from, n, size, c.pixel); !bytes.Equal(bytes.Join(got, nil), bytes.Join(want, nil)) {
				t.Errorf("conversion %d of %d-byte samples differs", i, size)
			}
		}
	}
}
