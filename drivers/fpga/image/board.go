package image

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/hdl"
)

// A Link names a front end of the shell.
type Link string

// The links.
const (
	FIFO Link = "fifo" // an FT232H in synchronous FIFO mode
	UART Link = "uart"
	AXIS Link = "axis" // AXI-Stream, behind Xilinx's XDMA on PCIe
)

// DefaultBoard is the board that images are shipped for.
const DefaultBoard = "hx8k"

// The families of FPGAs.
const (
	ICE40  = "ice40"  // built by Yosys, nextpnr and IceStorm
	Xilinx = "xilinx" // built by the user, with Vivado
)

// A Board describes a circuit board. docs/fpga.md explains the keys.
type Board struct {
	Name          string          `toml:"name"`
	Title         string          `toml:"title"`
	Family        string          `toml:"family"`
	Part          string          `toml:"part"`
	Package       string          `toml:"package"`
	Pins          string          `toml:"pins"`
	OscillatorMHz float64         `toml:"oscillator_mhz"`
	PLLPad        bool            `toml:"pll_pad"`
	ClockMHz      float64         `toml:"clock_mhz"`
	Memory        int             `toml:"memory"` // bytes for each shell
	Links         map[Link]Wiring `toml:"links"`

	pins []byte
}

// Wiring describes one link of a board.
type Wiring struct {
	Baud     int `toml:"baud"`     // of a UART
	Rate     int `toml:"rate"`     // bytes a second on a channel, for projections
	Channels int `toml:"channels"` // each leads to a shell of its own
}

// FindBoard returns the built-in board of that name, or reads a .toml file.
func FindBoard(name string) (*Board, error) {
	if strings.EqualFold(filepath.Ext(name), ".toml") {
		b, err := ReadBoard(os.DirFS(filepath.Dir(name)), filepath.Base(name))
		if err != nil {
			return nil, fmt.Errorf("board description in %s: %w", filepath.Dir(name), err)
		}
		return b, nil
	}
	if names := BuiltinBoards(); !slices.Contains(names, strings.ToLower(name)) {
		return nil, fmt.Errorf("no board %q: choose from %s, or give a .toml file", name, strings.Join(names, ", "))
	}
	return ReadBoard(hdl.Files, "boards/"+strings.ToLower(name)+".toml")
}

// BuiltinBoards returns the names of the boards in hdl/boards.
func BuiltinBoards() []string {
	names, _ := fs.Glob(hdl.Files, "boards/*.toml") // the pattern is sound
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".toml")
	}
	return names
}

// ReadBoard reads a description, and the pin file that it names.
func ReadBoard(fsys fs.FS, name string) (*Board, error) {
	b := &Board{}
	err := ReadTOML(fsys, name, b)
	if err != nil {
		return nil, err
	}
	if err = b.complete(); err == nil {
		b.pins, err = readText(fsys, path.Join(path.Dir(name), b.Pins))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// Choose returns the named links of the board, or with no names all of them.
func (b *Board) Choose(names []string) (links []Link, err error) {
	all := slices.Sorted(maps.Keys(b.Links))
	for _, name := range names {
		link := Link(strings.ToLower(name))
		if !slices.Contains(all, link) {
			return nil, fmt.Errorf("board %s has no link %q, only %s", b.Name, name, strings.Trim(fmt.Sprint(all), "[]"))
		}
		links = append(links, link)
	}
	if links == nil {
		return all, nil
	}
	return links, nil
}

// complete checks a description, and fills in what it may leave out.
func (b *Board) complete() error {
	for _, word := range []*string{&b.Name, &b.Family, &b.Part, &b.Package} {
		*word = strings.ToLower(*word)
	}
	switch {
	case !isWord(b.Name, 32, "-"):
		return fmt.Errorf("name = %q: give 1 to 32 letters, digits, - and _", b.Name)
	case b.Family != ICE40 && b.Family != Xilinx:
		return fmt.Errorf("family = %q: give %s or %s", b.Family, ICE40, Xilinx)
	case !isWord(b.Part, 32, "-") || !isWord(b.Package, 32, "-:"):
		return errors.New("part and package must name the chip, such as hx8k and ct256")
	case b.Family == ICE40 && !slices.Contains(ice40Parts, b.Part):
		return fmt.Errorf("part = %q: give one of %s", b.Part, strings.Join(ice40Parts, ", "))
	case !fs.ValidPath(b.Pins):
		return errors.New("pins must name the pin file, in the description's folder or below it")
	case !(b.ClockMHz >= 1 && b.ClockMHz <= 500):
		return errors.New("clock_mhz must be from 1 to 500")
	case b.Memory < 1<<10 || b.Memory > 1<<16 || b.Memory&(b.Memory-1) != 0:
		return errors.New("memory must be a power of two from 1024 to 65536")
	case len(b.Links) == 0:
		return errors.New("it has no link: add [links.uart], [links.fifo] or [links.axis]")
	}
	if b.Family == ICE40 {
		if _, err := findPLL(b.OscillatorMHz, b.ClockMHz); err != nil {
			return err
		}
	}
	links := map[Link]Wiring{}
	for link, w := range b.Links {
		link = Link(strings.ToLower(string(link)))
		if err := b.completeLink(link, &w); err != nil {
			return fmt.Errorf("links.%s: %w", link, err)
		}
		links[link] = w
	}
	b.Links = links
	return nil
}

func (b *Board) completeLink(link Link, w *Wiring) error {
	mostChannels := 1
	switch {
	case b.Family == Xilinx && link == AXIS:
		mostChannels = 2
	case b.Family == Xilinx || link != FIFO && link != UART:
		return fmt.Errorf("an %s board has %s and %s, and a %s board has %s", ICE40, FIFO, UART, Xilinx, AXIS)
	case link == UART:
		if _, err := clocksPerBit(b.ClockMHz, w.Baud); err != nil {
			return err
		}
		w.Rate = w.Baud / 10
	}
	if w.Channels == 0 {
		w.Channels = 1
	}
	if w.Channels < 0 || w.Channels > mostChannels {
		return fmt.Errorf("channels must be from 1 to %d", mostChannels)
	}
	if w.Rate <= 0 {
		return errors.New("rate must give the bytes that it carries in a second")
	}
	return nil
}
