package fpga_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/bitstreams"
	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/board/boardtest"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/convolve"
	"github.com/accelnode/accelnode/kernels/motion"
	"github.com/accelnode/accelnode/kernels/rearrange"
	"github.com/accelnode/accelnode/rm/plan"
)

// A realBus is the simulator, posing as a board that takes bitstreams.
type realBus struct {
	*sim.Bus
	fixed     bool
	unplugged atomic.Bool
	loads     atomic.Int32
	loaded    *image.Image
}

func (b *realBus) Describe() board.Description {
	d := b.Bus.Describe()
	d.Name, d.Simulated, d.Fixed, d.LoadTime = "fpga:test", false, b.fixed, time.Second
	return d
}

func (b *realBus) Load(ctx context.Context, im *image.Image) (err error) {
	if b.loads.Add(1); b.unplugged.Load() {
		return errors.New("no such device")
	}
	withSources := *im
	if withSources.Core, err = image.BuiltinCore(im.Core.Name); err != nil {
		return err
	}
	b.loaded = im
	return b.Bus.Load(ctx, &withSources)
}

func (b *realBus) device(t *testing.T) drivers.Device {
	kind, err := image.FindBoard(b.Describe().Board)
	check(t, err)
	return fpga.New(b, kind)
}

func says(t *testing.T, text, phrase string) {
	t.Helper()
	if !strings.Contains(text, phrase) {
		t.Errorf("%q does not say %q", text, phrase)
	}
}

// Small cells put windows across several of them, and a small memory cuts the overlap too.
func TestAnyPlanGivesTheSameBytes(t *testing.T) {
	for _, c := range []struct {
		options      sim.Options
		sizes        plan.Sizes
		deviceMemory int
	}{
		{sizes: plan.Sizes{Slab: 1}},
		{sizes: plan.Sizes{Slab: 1, Cell: 1 << 10}, deviceMemory: 1000},
		{options: sim.Options{Board: "litefury", Link: image.AXIS}},
	} {
		j := newSearch(t, 8, 5, 3)
		j.config.Sizes, j.config.DeviceMemory = c.sizes, c.deviceMemory
		r := j.runOn(simulator(t, c.options))
		if r.Board.Busy != 3*7*3*11*32 || r.Faults > 0 || c.deviceMemory > 0 && r.PeakBytes > c.deviceMemory {
			t.Errorf("%+v: %+v, %+v", c, r, r.Board)
		}
	}
}

func TestATaskForABoardIsNotFused(t *testing.T) {
	j := newJob(t)
	flipped := j.apply(rearrange.Flip, nil, j.input(stream.U8, 40, 9))[0]
	once := j.apply(convolve.Task, nil, flipped, j.input(stream.I8, 3, 3))[0]
	j.output(j.apply(convolve.Task, nil, once, j.input(stream.U8, 2, 1))...)
	if b := j.runOn(simulator(t, sim.Options{})).Board; b.Starts != 2*9 || b.Swaps > 0 {
		t.Errorf("got %+v", b)
	}
}

func TestWorkIsGroupedByCore(t *testing.T) {
	const frames = 24
	j := newSearch(t, 16, 1, frames)
	j.output(j.apply(convolve.Task, nil, j.input(stream.U8, 9, 2, frames), j.input(stream.U8, 2, 2, 1))...)
	d := simulator(t, sim.Options{})
	if b := j.runOn(d).Board; b.Starts != 4*frames || b.Swaps == 0 || b.Swaps > frames/2 {
		t.Errorf("%d frames for each of two cores: %+v", frames, b)
	}
	says(t, j.choice(d, "sim").Reason, "loading this core in place of another takes")
}

func TestWhatACoreCannotTakeGoesElsewhere(t *testing.T) {
	d := simulator(t, sim.Options{})
	says(t, newSearch(t, 32, 16, 1).choice(d, "sim").Reason, "core search supports a block of 4 to 16, not 32")
	says(t, newSearch(t, 16, 17, 1).choice(d, "sim").Reason, "core search supports a search of 0 to 16, not 17")
	j := newSearch(t, 16, 16, 1)
	j.config.DeviceMemory = 4000
	says(t, j.choice(d, "sim").Reason, "4 applications need 4.0 KiB of the board's memory")
	work, manager := j.bound([]drivers.Device{d}, "sim")
	report, err := manager.Run(t.Context(), work)
	check(t, err)
	says(t, strings.Join(report.Notes, "\n"), "motion_search runs on cpu: 4 applications need")
}

func TestAutoLeavesSlowBoardsAlone(t *testing.T) {
	j, d := newSearch(t, 16, 16, 40), simulator(t, sim.Options{})
	if c := j.choice(d); c.Device != "" {
		t.Errorf("auto considers the simulator: %v", c)
	}
	work, manager := j.bound([]drivers.Device{d}, "fpga")
	if _, err := manager.Run(t.Context(), work); err == nil {
		t.Error("fpga picks the simulator")
	}
	c := j.choice((&realBus{Bus: sim.New(sim.Options{})}).device(t))
	if says(t, c.Reason, "is projected to take at least 0.568 ms a cell"); c.Chosen {
		t.Errorf("auto picks the board: %v", c)
	}
}

func TestADamagedLinkGivesTheRightBytes(t *testing.T) {
	d := simulator(t, sim.Options{Wrap: boardtest.Noisy(1, 4000), Traits: board.Traits{Patience: 50 * time.Millisecond}})
	if r := newSearch(t, 16, 4, 6).runOn(d); r.Board.BadFrames == 0 || r.Board.Resyncs == 0 || r.Board.Starts != 6*2 || r.Faults > 0 {
		t.Errorf("got %+v, %+v", r, r.Board)
	}
}

func TestASilentBoardsWorkMovesToTheCPU(t *testing.T) {
	const frames = 8
	for _, after := range []int{0, 30_000} {
		traits := board.Traits{Patience: 100 * time.Millisecond, Timeout: time.Second}
		j := newSearch(t, 16, 2, frames)
		r := j.runOn(simulator(t, sim.Options{Wrap: boardtest.SilentAfter(after), Traits: traits}))
		if says(t, strings.Join(j.notes, "\n"), "the board does not answer"); r.Faults == 0 || r.Runs >= frames {
			t.Errorf("silent after %d bytes: %+v", after, r)
		}
	}
}

// unpluggable fails once its bus is unplugged.
type unpluggable struct {
	io.ReadWriteCloser
	bus    *realBus
	writes *atomic.Int32
}

func (u unpluggable) Write(b []byte) (int, error) {
	if u.bus.unplugged.Load() {
		return 0, errors.New("no such device")
	}
	u.writes.Add(1)
	return u.ReadWriteCloser.Write(b)
}

// A lasting feed gives frames of zeros for as long as more says.
type lasting struct{ more func() bool }

func (lasting) Layout() stream.Layout {
	return stream.Single(stream.Array(stream.U8, 8, 8, stream.Open))
}

func (l lasting) Next(_ context.Context, dst []stream.View) (int, error) {
	if !l.more() {
		return 0, nil
	}
	clear(dst[0].Data[:8*8])
	return 1, nil
}

// The job lasts until the board has been unplugged more often than other devices
// may fail, and has come back to work each time.
func TestARepluggedBoardIsUsedAgain(t *testing.T) {
	const times = 4
	bus := &realBus{}
	var writes atomic.Int32 // since it was opened
	bus.Bus = sim.New(sim.Options{Wrap: func(c io.ReadWriteCloser) io.ReadWriteCloser {
		writes.Store(0)
		return unpluggable{c, bus, &writes}
	}})
	var unplugs, loads int32
	feed := lasting{func() bool {
		time.Sleep(time.Millisecond)
		switch {
		case bus.unplugged.Load():
			bus.unplugged.Store(bus.loads.Load() <= loads+1) // until it has been missed twice
		case writes.Load() < 200: // its proof takes fewer
		case unplugs == times:
			return false
		default:
			unplugs, loads = unplugs+1, bus.loads.Load()
			bus.unplugged.Store(true)
			writes.Store(-1 << 20)
		}
		return true
	}}
	j := newJob(t)
	video, err := j.Graph.Input("video", feed.Layout())
	check(t, err)
	j.Inputs["video"] = feed
	j.output(j.apply(motion.Search, searchArgs(8, 0), video.Streams[0], video.Streams[0])[1])
	work, manager := j.bound([]drivers.Device{bus.device(t)}, "fpga")
	report, err := manager.Run(t.Context(), work)
	check(t, err)
	if cpu, r := report.Devices[0], report.Devices[1]; r.Faults != times || cpu.Runs == 0 || r.Runs <= times {
		t.Errorf("got %+v beside %+v", r, cpu)
	}
}

// packed returns the search with a pack's image, which is a shipped one after some changes.
func packed(t *testing.T, change ...string) *task.Task {
	files := packtest.Files{"pack.toml": "[[variant]]\ntask = \"motion_search\"\ncore = \"images\""}
	for _, name := range []string{"search-fifo.toml", "search-fifo.bin"} {
		data, err := bitstreams.Files.ReadFile("hx8k/" + name)
		check(t, err)
		files["images/"+name] = strings.NewReplacer(change...).Replace(string(data))
	}
	tasks := task.NewRegistry(motion.Search)
	packtest.Load(t, files.Write(t), tasks)
	return tasks[motion.Search.Name]
}

func TestAPackBringsAnImage(t *testing.T) {
	using := func(search *task.Task) *job {
		j := newJob(t)
		j.output(j.apply(search, searchArgs(8, 2), j.input(stream.U8, 20, 9), j.input(stream.U8, 20, 9))...)
		return j
	}
	bus := &realBus{Bus: sim.New(sim.Options{})}
	if r := using(packed(t, "seed = ", "seed = 7700")).runOn(bus.device(t)); r.Runs == 0 || bus.loaded.Built.Seed < 77000 {
		t.Errorf("the board has %+v, and did %+v", bus.loaded.Built, r)
	}
	says(t, using(packed(t, "min = 4", "min = 9")).choice(bus.device(t), "fpga").Reason, "a block of 9 to 16, not 8")
	says(t, using(packed(t, "\x7e\xaa\x99\x7e", "\x7e\xaa\x99\x7f")).choice(bus.device(t), "fpga").Reason, "does not have the hash in its manifest")

	// A board that keeps its image runs only that core.
	bus.fixed = true
	j, loads := using(packed(t)), bus.loads.Load()
	j.output(j.apply(convolve.Task, nil, j.input(stream.U8, 9), j.input(stream.U8, 2))...)
	if r := j.runOn(bus.device(t)); r.Runs == 0 || bus.loads.Load() != loads {
		t.Errorf("got %+v", r)
	}
	says(t, strings.Join(j.notes, "\n"), "convolve runs on cpu: the board has booted core search")
}
