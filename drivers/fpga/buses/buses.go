// Package buses turns the names that a user gives to boards into their buses.
// A board that is not named is never used. Nothing here touches a device, and
// all of it is safe for concurrent use.
package buses

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/pcie"
	"github.com/accelnode/accelnode/drivers/fpga/usb"
)

// Caveat is what every listing of real boards says.
const Caveat = "the USB and PCIe drivers are tested on emulated hardware only, and PCIe users build their own image"

// maxBoards is the most that may be named.
const maxBoards = 256

// ErrUsage marks a mistake in a name that the caller gave, as opposed to one in the file.
var ErrUsage = errors.New("--board")

// A Bus leads to a real board.
type Bus interface {
	board.Bus
	board.Metered
	// Check says what would keep the bus from opening, and the remedy. It asks only the kernel.
	Check() error
	// Type describes the circuit board.
	Type() *image.Board
}

// Named returns the buses of the boards that Specs gives.
func Named(names []string) ([]Bus, error) {
	specs, err := Specs(names)
	list := make([]Bus, len(specs))
	for i, s := range specs {
		list[i] = s.Bus("/")
	}
	return list, err
}

// Bus returns the board's bus. root holds /sys and /dev, and is "/" but in tests.
func (s Spec) Bus(root string) Bus {
	if s.PCIe != "" {
		return pcie.New(pcie.Config{Board: s.Type, Address: s.PCIe, Root: root})
	}
	return usb.New(usb.Config{Board: s.Type, Chip: s.USB, FIFO: s.FIFO, Root: root})
}

// File returns the path of the user's list of boards, which may not exist.
func File() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		dir = "/etc" // a service may have no home
	}
	return cmp.Or(os.Getenv("ACCELNODE_BOARDS"), filepath.Join(dir, "accelnode", "boards.toml"))
}

// Specs parses names. If there are none, it takes those in File.
func Specs(names []string) ([]Spec, error) {
	if len(names) > 0 {
		specs, err := parseAll(names, "")
		if err != nil {
			return nil, fmt.Errorf("%w %w", ErrUsage, err)
		}
		return specs, nil
	}
	path := File()
	if _, err := os.Stat(path); err != nil && os.Getenv("ACCELNODE_BOARDS") == "" {
		return nil, nil // most users have no such file, and some no home that they may enter
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("ACCELNODE_BOARDS names %s, which does not exist", path)
	}
	var file struct {
		Boards []string `toml:"boards"`
	}
	if err := image.ReadTOML(os.DirFS(filepath.Dir(path)), filepath.Base(path), &file); err != nil {
		return nil, fmt.Errorf("the list of boards in %s: %w", filepath.Dir(path), err)
	}
	specs, err := parseAll(file.Boards, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return specs, nil
}

func parseAll(names []string, dir string) (specs []Spec, err error) {
	if len(names) > maxBoards {
		return nil, fmt.Errorf("names %d boards, and the limit is %d", len(names), maxBoards)
	}
	same := func(a, b string) bool { return a != "" && strings.EqualFold(a, b) }
	for _, name := range names {
		s, err := Parse(name, dir)
		if err == nil && slices.ContainsFunc(specs, func(o Spec) bool { return same(s.USB, o.USB) || same(s.FIFO, o.FIFO) || same(s.PCIe, o.PCIe) }) {
			err = errors.New("it names a device a second time")
		}
		if err != nil {
			return nil, fmt.Errorf("%.200q: %w", name, err)
		}
		specs = append(specs, s)
	}
	return specs, nil
}
