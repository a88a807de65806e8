//go:build !race

package fpga_test

import (
	"context"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/motion"
)

// A poweredBus is one simulated board that stays on, and so keeps its memory, as a
// card that boots with its image does.
type poweredBus struct {
	*sim.Bus
	links []board.Link
}

func (b *poweredBus) Describe() board.Description {
	d := b.Bus.Describe()
	d.Fixed = true
	return d
}

func (b *poweredBus) Open(context.Context, []byte) ([]board.Link, error) { return b.links, nil }
func (b *poweredBus) Close() error                                       { return nil }

func TestAJobFindsNothingOfAnotherInABoardsMemory(t *testing.T) {
	ctx, simulated := t.Context(), sim.New(sim.Options{})
	kind, err := image.FindBoard(image.DefaultBoard)
	check(t, err)
	in := stream.Array(stream.U8, 51, 21, 1)
	_, kernel, err := conformtest.Call(t, motion.Search, searchArgs(16, 16), in, in).Best(task.FPGA)
	check(t, err)
	start := func(d drivers.Device) {
		s, err := d.Open(ctx, drivers.Config{Lanes: 1})
		check(t, err)
		_, err = s.Load(ctx, kernel)
		check(t, err)
		check(t, s.Close())
	}
	start(fpga.New(simulated, kind)) // which leaves the image loaded
	bus := &poweredBus{Bus: simulated}
	bus.links, err = simulated.Open(ctx, nil)
	check(t, err)
	defer simulated.Close()
	holdsData := func() bool {
		c, err := board.Open(ctx, bus.links[0])
		check(t, err)
		memory := make([]byte, c.Identity().Memory)
		c.Read(0, board.Bytes(memory))
		check(t, c.Flush())
		return slices.Max(memory) > 0
	}

	d := fpga.New(bus, kind)
	if newSearch(t, 16, 16, 1).runOn(d); !holdsData() {
		t.Fatal("the first job left nothing, so this shows nothing")
	}
	if start(d); holdsData() {
		t.Error("the second job starts with data of the first")
	}
}
