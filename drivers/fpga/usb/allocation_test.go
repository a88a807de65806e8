//go:build !race

package usb

import (
	"testing"
	"time"
)

// The race detector makes purego's pool of arguments forget at random.
func TestTransfersDoNotAllocate(t *testing.T) {
	p := openPort(t, newBus(t, "BOARD", "FIFO"))
	frame := [][]byte{make([]byte, 12), make([]byte, 1000)}
	if n := testing.AllocsPerRun(200, func() {
		_, _ = p.Expect(frame), p.Send(frame)
		if n, err := p.Wait(time.Minute); n != 1012 {
			t.Fatal(n, err)
		}
	}); n != 0 {
		t.Errorf("%v allocations for each frame", n)
	}
}
