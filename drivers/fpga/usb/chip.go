package usb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
)

// A Model is a kind of FTDI chip.
type Model string

// The chips that boards have.
const (
	FT2232H Model = "FT2232H" // loads the FPGA, and has the UART
	FT232H  Model = "FT232H"  // has the FIFO
)

// models are found by vendor, product and release. The release tells an FT2232H
// from the FT2232C and D, which have the same product number.
var models = map[string]Model{"0403:6010:0700": FT2232H, "0403:6014:0900": FT232H}

// ErrAbsent marks a named chip that is not plugged in.
var ErrAbsent = errors.New("is not plugged in")

// A Chip is what the kernel kept from enumerating an FTDI chip.
type Chip struct {
	Model   Model
	Serial  string // "" if it has none
	Port    string // such as 1-2.3
	Product string

	bus, address int
	highSpeed    bool
	file         string
}

// Chips lists the FT2232H and FT232H chips, and sends nothing to any. root is
// "/" but in tests.
func Chips(root string) (chips []Chip) {
	dir := filepath.Join(root, "sys/bus/usb/devices")
	entries, _ := os.ReadDir(dir) // a machine may have no USB
	for _, e := range entries {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(dir, e.Name(), name))
			return strings.TrimSpace(string(text))
		}
		if strings.Contains(e.Name(), ":") { // an interface
			continue
		}
		model, ok := models[read("idVendor")+":"+read("idProduct")+":"+read("bcdDevice")]
		if !ok {
			continue
		}
		c := Chip{Model: model, Serial: printable(read("serial")), Port: e.Name(), Product: printable(read("product")), highSpeed: read("speed") == "480"}
		c.bus, _ = strconv.Atoi(read("busnum")) // 0, if it was unplugged just now, names no device
		c.address, _ = strconv.Atoi(read("devnum"))
		c.file = filepath.Join(root, fmt.Sprintf("dev/bus/usb/%03d/%03d", c.bus, c.address))
		chips = append(chips, c)
	}
	return chips
}

// printable keeps a device's own text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// Is reports whether a name is the chip's serial number or its port.
func (c Chip) Is(name string) bool {
	return name == c.Port || c.Serial != "" && strings.EqualFold(name, c.Serial)
}

// Rule returns a udev rule that lets the group plugdev use this chip and no other,
// and keeps ModemManager from writing to it. name is one that the chip Is.
func (c Chip) Rule(name string) string {
	which := fmt.Sprintf("ATTR{serial}==%q", c.Serial)
	if name == c.Port {
		which = fmt.Sprintf("KERNEL==%q", c.Port)
	}
	return `SUBSYSTEM=="usb", ATTR{idVendor}=="0403", ` + which + `, GROUP="plugdev", MODE="0660", ENV{ID_MM_DEVICE_IGNORE}="1"`
}

// find returns the one chip of a model that has a name, if it can be used.
func find(root string, model Model, name string) (Chip, error) {
	chips := slices.DeleteFunc(Chips(root), func(c Chip) bool { return c.Model != model || !c.Is(name) })
	if len(chips) == 0 {
		return Chip{}, fmt.Errorf("%s %s %w; accelnode doctor lists the chips that are", model, name, ErrAbsent)
	}
	c := chips[0]
	if len(chips) > 1 {
		return c, fmt.Errorf("several %s chips are called %s; name one by its port, such as %s or %s", model, name, c.Port, chips[1].Port)
	} else if !c.highSpeed {
		return c, fmt.Errorf("%s %s is not at USB high speed; try another port, hub or cable", model, name)
	} else if err := unix.Access(c.file, unix.R_OK|unix.W_OK); errors.Is(err, fs.ErrPermission) {
		return c, fmt.Errorf("%s %s: open %s: %w; accelnode doctor gives the udev rule", model, name, c.file, err)
	} else if err != nil {
		return c, fmt.Errorf("%s %s: open %s: %w; in a container, pass the device in", model, name, c.file, err)
	}
	return c, nil
}

// open opens the one chip of a model that has a name. No other code opens a chip.
func open(root string, model Model, name string) (*libusb.Device, error) {
	c, err := find(root, model, name)
	if err != nil {
		return nil, err
	}
	d, err := libusb.Open(c.bus, c.address)
	if err != nil {
		return nil, fmt.Errorf("open %s %s: %w", model, name, err)
	}
	return d, nil
}
