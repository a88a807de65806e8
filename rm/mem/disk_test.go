package mem

import (
	"math"
	"testing"
)

func TestUsersNeverTakeHalfOfADisk(t *testing.T) {
	const size = 900_000
	all := 0
	for user := range 8 {
		held := 0
		for held < fairLimit(held, all, size-all) {
			held, all = held+1, all+1
		}
		if held == 0 || all > size/2 || user == 0 && held != size/3 {
			t.Fatalf("user %d holds %d, and all hold %d of %d", user, held, all, size)
		}
	}
	meter := NewDisk(t.TempDir()).Meter("ann", 0)
	if small, vast := meter(1), meter(math.MaxInt/2); small != nil || vast == nil {
		t.Errorf("a byte gives %v, and more than any disk %v", small, vast)
	}
}

func TestABinKeepsToItsMeter(t *testing.T) {
	dir := t.TempDir()
	meter := NewDisk(dir).Meter("ann", segmentBytes)
	for range 2 { // the first gives all back
		b, err := NewBin(0, dir, meter)
		if err != nil {
			t.Fatal(err)
		}
		_, first := b.Take(segmentBytes)
		_, second := b.Take(1)
		if err := b.Close(); err != nil || first != nil || second == nil {
			t.Errorf("the whole quota gives %v, a byte more %v, and closing %v", first, second, err)
		}
	}
}
