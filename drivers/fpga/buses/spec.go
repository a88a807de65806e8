package buses

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// defaultCard is the type of a PCIe board that names none.
const defaultCard = "litefury"

// A Spec is a board as the user named it, in one of these forms:
//
//	usb:CHIP[,fifo=CHIP][,type=BOARD]
//	pcie:ADDRESS[,type=BOARD]
//
// A CHIP is a serial number or a port. A BOARD is a built-in name or a .toml file.
type Spec struct {
	USB, FIFO string // the FT2232H, and the FT232H if there is one
	PCIe      string // the address, in full
	Type      *image.Board
}

// Parse reads a name. A description's path starts from dir.
func Parse(name, dir string) (s Spec, err error) {
	first, options, more := strings.Cut(name, ",")
	bus, id, _ := strings.Cut(first, ":")
	bus, id = strings.ToLower(strings.TrimSpace(bus)), strings.TrimSpace(id)
	link, kind := image.UART, ""
	switch bus {
	case "usb":
		s.USB, err = id, checkChip(id)
	case "pcie":
		link = image.AXIS
		s.PCIe, err = fullAddress(id)
	default:
		err = errors.New("give usb:SERIAL, usb:SERIAL,fifo=SERIAL or pcie:ADDRESS; accelnode doctor lists what is plugged in")
	}
	for more && err == nil {
		var option string
		option, options, more = strings.Cut(options, ",")
		key, value, _ := strings.Cut(option, "=")
		switch key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value); {
		case key == "fifo" && link == image.UART:
			link, s.FIFO, err = image.FIFO, value, checkChip(value)
		case key == "type" && kind == "" && value != "":
			kind = value
		default:
			err = fmt.Errorf("cannot use %.40q: a board takes type=BOARD, and on USB fifo=SERIAL, once each; repeat --board for another board", option)
		}
	}
	if err != nil {
		return s, err
	}
	if strings.EqualFold(filepath.Ext(kind), ".toml") && !filepath.IsAbs(kind) {
		kind = filepath.Join(dir, kind)
	}
	if s.Type, err = image.FindBoard(cmp.Or(kind, map[string]string{"usb": image.DefaultBoard, "pcie": defaultCard}[bus])); err != nil {
		return s, err
	}
	if _, ok := s.Type.Links[link]; !ok {
		return s, fmt.Errorf("the board %s has no %s link", s.Type.Name, link)
	}
	return s, nil
}

// CanName reports whether a chip can go by a name, which must be safe in a
// device's name, a udev rule and a shell command.
func CanName(name string) bool {
	const longest = 126 // a string of USB
	return name != "" && len(name) <= longest && strings.Trim(strings.ToLower(name), "0123456789abcdefghijklmnopqrstuvwxyz._-") == ""
}

func checkChip(name string) error {
	if !CanName(name) {
		return errors.New("name a chip by its serial number, of letters, digits, '.', '_' and '-', or by its port, such as 1-2.3")
	}
	return nil
}

// fullAddress writes a PCI address as sysfs does. lspci leaves out domain 0.
func fullAddress(text string) (string, error) {
	if text = strings.ToLower(text); strings.Count(text, ":") == 1 {
		text = "0000:" + text
	}
	var domain, bus, slot, function uint32
	_, err := fmt.Sscanf(text, "%x:%x:%x.%x", &domain, &bus, &slot, &function)
	if err != nil || bus > 0xFF || slot > 0x1F || function > 7 || text != fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, slot, function) {
		return "", errors.New("give a PCI address as lspci prints it, such as 03:00.0 or 0000:03:00.0")
	}
	return text, nil
}
