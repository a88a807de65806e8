package image

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/drivers/fpga/tool"
	"github.com/accelnode/accelnode/hdl"
)

// Design returns the image that Build would make, with sources and no bits.
func Design(b *Board, link Link, core Core) (*Image, error) {
	im, _, err := design(b, link, core)
	return im, err
}

// Project returns the files that Build gives to the tools.
func Project(b *Board, link Link, core Core) (tool.Files, error) {
	_, p, err := design(b, link, core)
	return p, err
}

// ofLink names the files of hdl that only one link uses.
var ofLink = map[Link][]string{
	FIFO: {"link/async_fifo.v", "link/ft232h_link.v", "top/ice40_clock.v", "top/ice40_fifo_top.v"},
	UART: {"link/async_fifo.v", "link/uart_rx.v", "link/uart_tx.v", "link/uart_link.v", "top/ice40_clock.v", "top/ice40_uart_top.v"},
	AXIS: {"link/axis_link.v", "top/xdma_top.v", "top/xdma.tcl"},
}

func design(b *Board, link Link, core Core) (*Image, tool.Files, error) {
	w, ok := b.Links[link]
	if !ok {
		return nil, nil, fmt.Errorf("board %s has no link %q", b.Name, link)
	}
	if err := core.check(); err != nil {
		return nil, nil, err
	}
	im := &Image{Manifest: Manifest{
		Board: b.Name, Link: link, Protocol: Protocol, ClockMHz: b.ClockMHz, Baud: w.Baud,
		Rate: w.Rate, Memory: b.Memory, Channels: w.Channels, Core: core,
	}}
	p, err := newProject(b, link, core)
	if err != nil {
		return nil, nil, err
	}
	// The hash goes into the design, so it is taken with zeros in its place.
	im.SourceHash = hex.EncodeToString(make([]byte, sha256.Size))
	if p[configFile], err = config(b, &im.Manifest); err != nil {
		return nil, nil, err
	}
	im.SourceHash = p.Hash()
	p[configFile], err = config(b, &im.Manifest)
	return im, p, err
}

func newProject(b *Board, link Link, core Core) (tool.Files, error) {
	p := tool.Files{}
	shell, err := readVerilog(hdl.Files, "shell")
	if err != nil {
		return nil, err
	}
	for _, f := range shell {
		p["shell/"+f.Name] = f.Text
	}
	for _, name := range ofLink[link] {
		if p[name], err = hdl.Files.ReadFile(name); err != nil {
			return nil, err
		}
	}
	for _, f := range core.Sources {
		p["core/"+f.Name] = f.Text
	}
	if b.Family == Xilinx {
		addVivado(p, b)
	} else {
		addICE40(p, b, link)
	}
	return p, nil
}

const configFile = "config.vh"

// config returns the macros that the top levels take their settings from.
func config(b *Board, m *Manifest) ([]byte, error) {
	text := fmt.Appendf(nil, "// Core %s on the %s link of %s.\n", m.Core.Name, m.Link, m.Board)
	define := func(name, format string, args ...any) {
		text = fmt.Appendf(text, "`define "+name+" "+format+"\n", args...)
	}
	define("CORE", "%s", m.Core.Module)
	define("BUILD", "224'h%x", m.Build())
	define("ADDR_BITS", "8'd%d", bits.Len(uint(m.Memory-1)))
	define("CHANNELS", "%d", m.Channels)
	if m.Channels > 1 {
		define("SECOND_CHANNEL", "1")
	}
	if m.Link == UART {
		n, err := clocksPerBit(m.ClockMHz, m.Baud)
		if err != nil {
			return nil, err
		}
		define("CLOCKS_PER_BIT", "16'd%d", n)
	}
	if b.Family == ICE40 {
		s, err := findPLL(b.OscillatorMHz, b.ClockMHz)
		if err != nil {
			return nil, err
		}
		pad := 0
		if b.PLLPad {
			pad = 1
		}
		define("PLL", ".DIVR(%d), .DIVF(%d), .DIVQ(%d), .FILTER(%d), .PAD(%d)", s.r, s.f, s.q, s.filter, pad)
	}
	return text, nil
}

// Build returns the shell's input of that name, its highest byte first: the
// start of the source hash and the core's name, as the status block has them.
func (m *Manifest) Build() []byte {
	const hashBytes = 12
	build := make([]byte, hashBytes+maxCoreName)
	sum, _ := hex.DecodeString(m.SourceHash) // Read and Design vouch for it
	copy(build[:hashBytes], sum)
	copy(build[hashBytes:], m.Core.Name)
	slices.Reverse(build)
	return build
}
