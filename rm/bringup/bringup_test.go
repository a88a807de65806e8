package bringup

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/board/boardtest"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
)

func TestMain(m *testing.M) {
	simtest.Share()
	os.Exit(m.Run())
}

func echo(t *testing.T) *image.Image {
	kind, err := image.FindBoard(image.DefaultBoard)
	if err != nil {
		t.Fatal(err)
	}
	im, err := image.Design(kind, image.FIFO, simtest.Echo())
	if err != nil {
		t.Fatal(err)
	}
	return im
}

func TestSteps(t *testing.T) {
	core := func(name string, err error) Core { return Core{name, func(context.Context) error { return err }} }
	const before = "identify passed, memory passed, latency passed, speed passed, errors "
	for name, c := range map[string]struct {
		options     sim.Options
		cores       []Core
		steps, says string
	}{
		"sound":      {sim.Options{Channels: 2}, []Core{core("a", nil), core("b", ErrSkipped)}, before + "passed, core a passed, core b skipped", "2 × 8.0 KiB"},
		"wrong core": {sim.Options{}, []Core{core("a", errors.New("it differs")), core("b", nil)}, before + "passed, core a FAILED, core b passed", "it differs"},
		"noisy": {
			sim.Options{Wrap: boardtest.Noisy(1, 20000), Traits: board.Traits{Patience: 30 * time.Millisecond}},
			[]Core{core("a", nil)}, before + "FAILED", "shorten the wires",
		},
		"silent": {
			sim.Options{Wrap: boardtest.SilentAfter(0), Traits: board.Traits{Timeout: 10 * time.Millisecond}},
			[]Core{core("a", nil)}, "identify FAILED", "its clock and ground",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var steps []string
			test := Test{Bus: sim.New(c.options), Image: echo(t), Cores: c.cores, Progress: func(s Step) { steps = append(steps, s.Name+" "+string(s.State)) }}
			r := test.Run(t.Context())
			if strings.Join(steps, ", ") != c.steps || r.Passed == strings.Contains(c.steps, "FAILED") || !strings.Contains(fmt.Sprint(r.Steps), c.says) {
				t.Errorf("%+v", r)
			}
			if r.Passed && (r.Latency <= 0 || r.ReadSpeed <= 0 || r.WriteSpeed <= 0) {
				t.Errorf("nothing was measured: %+v", r)
			}
		})
	}
}

// stuckBus is a board whose memory holds bit 3 of one address low.
type stuckBus struct{ board.Bus }

func (b stuckBus) Open(ctx context.Context, host []byte) ([]board.Link, error) {
	links, err := b.Bus.Open(ctx, host)
	for i, l := range links {
		links[i] = stuckLink{l}
	}
	return links, err
}

type stuckLink struct{ board.Link }

func (l stuckLink) Send(frame [][]byte) error {
	if header := frame[0]; len(frame) == 3 && header[0] == 0xA0 && binary.LittleEndian.Uint16(header[4:]) == 0x400 {
		payload := slices.Clone(frame[1])
		payload[7] &^= 1 << 3
		frame = [][]byte{header, payload, binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(slices.Concat(header[:8], payload)))}
	}
	return l.Link.Send(frame)
}

func TestAStuckBitIsFound(t *testing.T) {
	test := Test{Bus: stuckBus{sim.New(sim.Options{})}, Image: echo(t)}
	if r := test.Run(t.Context()); r.Passed || !strings.Contains(r.Steps[len(r.Steps)-1].Result, "address 0x407 of channel 0") {
		t.Errorf("%+v", r)
	}
}
