//go:build !race

package sim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

// A block is a search problem: 16×16 pixels, and the window around them.
type block struct {
	reach          int
	pixels, window []byte // column by column
	result         [8]byte
}

func randomBlock(reach int) *block {
	side := 16 + 2*reach
	b := &block{reach: reach, pixels: make([]byte, 16*16), window: make([]byte, side*side)}
	random := rand.NewChaCha8([32]byte{})
	must(random.Read(b.pixels))
	must(random.Read(b.window))
	return b
}

// search queues the block as the search core takes it.
func (b *block) search(c *board.Client) {
	const resultAt = 4096
	lead := 2 * b.reach * (16 + 2*b.reach)
	stream := bytes.Join([][]byte{b.window[:lead], b.pixels, b.window[lead:]}, nil)
	c.Write(0, board.Bytes(stream))
	c.Drain(board.Span(resultAt, len(b.result)))
	c.Start(board.Params{16, uint16(b.reach)}, board.Span(0, len(stream)))
	c.Read(resultAt, board.Bytes(b.result[:]))
}

func (b *block) best() (result [8]byte) {
	least, side := 1<<30, 16+2*b.reach
	for at := range (2*b.reach + 1) * (2*b.reach + 1) {
		x, y, sum := at%(2*b.reach+1), at/(2*b.reach+1), 0
		for i, p := range b.pixels {
			q := b.window[(x+i/16)*side+y+i%16]
			sum += int(max(p, q) - min(p, q))
		}
		if sum < least {
			least = sum
			binary.LittleEndian.PutUint64(result[:], uint64(uint16(x-b.reach))|uint64(uint16(y-b.reach))<<16|uint64(sum)<<32)
		}
	}
	return result
}

// unpack returns the Verilog of a bitstream, which is slow to make and so is kept.
func unpack(t *testing.T, im *image.Image) []byte {
	pins := must(image.Project(must(image.FindBoard(im.Board)), im.Link, im.Core))["pins.pcf"]
	files := tool.Files{"image.bin": im.Bits}
	for _, m := range regexp.MustCompile(`(?m)^set_io .*?(\S+ \S+)$`).FindAllSubmatch(pins, -1) {
		files["pins.pcf"] = fmt.Appendf(files["pins.pcf"], "set_io %s\n", m[1]) // icebox_vlog knows no options
	}
	kept := filepath.Join(simtest.Dir(), "unpacked-"+files.Hash()[:32])
	if text, err := os.ReadFile(kept); err == nil {
		return text
	}
	dir := t.TempDir()
	must(0, files.Write(dir))
	must(tool.Run(t.Context(), dir, "iceunpack", "image.bin", "image.asc"))
	text := []byte(must(tool.Run(t.Context(), dir, "icebox_vlog", "-s", "-p", "pins.pcf", "image.asc")))
	must(0, tool.Files{filepath.Base(kept) + ".new": text}.Write(simtest.Dir()))
	must(0, os.Rename(kept+".new", kept))
	return text
}

// declareApart moves the ports' directions out of the module's header, since
// icebox_vlog declares each port again as a wire.
func declareApart(chip []byte) []byte {
	header := regexp.MustCompile(`module chip \((.*)\);`).FindSubmatch(chip)
	names := regexp.MustCompile(`(input|output|inout) `).ReplaceAll(header[1], nil)
	return bytes.Replace(chip, header[0], fmt.Appendf(nil, "module chip (%s); %s;", names, bytes.ReplaceAll(header[1], []byte(","), []byte(";"))), 1)
}

func TestAShippedBitstreamComputesThroughItsPins(t *testing.T) {
	if testing.Short() {
		t.Skip("unpacking and compiling take half a minute")
	}
	im := must(image.Shipped(image.DefaultBoard, image.FIFO, "search"))
	chip := declareApart(unpack(t, im))
	divider := func(name string) float64 {
		digits := regexp.MustCompile(`\.` + name + `\(\d+'b([01]+)\)`).FindSubmatch(chip)[1]
		return float64(must(strconv.ParseUint(string(digits), 2, 8)))
	}
	if mhz := 12 * (divider("DIVF") + 1) / (divider("DIVR") + 1) / float64(int(1)<<int(divider("DIVQ"))); mhz != im.ClockMHz {
		t.Errorf("the PLL makes %g MHz, and the manifest says %g", mhz, im.ClockMHz)
	}

	m := model(tool.Files{"chip.v": chip, "board.v": must(os.ReadFile("../../../hdl/bench/unpacked_board.v"))}, false)
	cells := filepath.Join(filepath.Dir(must(exec.LookPath("yosys"))), "../share/yosys/ice40/cells_sim.v")
	m.Quick, m.Flags = true, []string{"--default-language", "1800-2017", "-DNO_ICE40_DEFAULT_ASSIGNMENTS", "-v", cells}
	program, err := m.Program(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	link := board.NewStream(must(start(program, &im.Manifest, "")), board.Traits{Patience: time.Minute, Timeout: 5 * time.Minute})
	defer link.Close()
	c, err := board.Open(t.Context(), link)
	if err != nil {
		t.Fatal(err)
	}
	if id := c.Identity(); !id.Runs(&im.Manifest) || id.Memory != im.Memory {
		t.Errorf("the identity is %+v", id)
	}
	b := randomBlock(16)
	b.search(c)
	n, err := c.Counters()
	if err != nil || b.result != b.best() || n.Starts != 1 || n.Busy == 0 || n.BadFrames != 0 {
		t.Errorf("the result is %v, not %v; the counters are %+v; the error is %v", b.result, b.best(), n, err)
	}
}

// BenchmarkSearch is the simulator's speed with the whole board at work, along a row of blocks of noise.
func BenchmarkSearch(b *testing.B) {
	bus := New(Options{})
	defer bus.Close()
	c := must(board.Connect(b.Context(), bus, must(image.Shipped(image.DefaultBoard, image.FIFO, "search")), nil))[0]
	const overlap, each, ring = 32 * 48, 16*16 + 16*48, 4
	noise := make([]byte, 64*each)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	began := time.Now()
	c.Write(0, board.Bytes(noise[:overlap]))
	c.Start(board.Params{16, 16}, board.Span(0, overlap))
	for i := 0; b.Loop(); i++ {
		c.Write(i%ring*each, board.Bytes(noise[i%64*each:][:each]))
		c.Feed(board.Span(i%ring*each, each))
		c.Drain(board.Span(ring*each, 8))
	}
	must(0, c.Flush())
	n := must(c.Counters())
	b.ReportMetric(100*float64(n.Busy)/float64(n.Cycles), "%busy")
	b.ReportMetric(float64(n.Cycles)/1e6/time.Since(began).Seconds(), "Mcycles/s")
}
