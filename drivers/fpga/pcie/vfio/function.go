package vfio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Driver is the kernel driver that a function must be bound to.
const Driver = "vfio-pci"

// A Function is what sysfs says of a PCI function.
type Function struct {
	Address        string // such as 0000:03:00.0
	Vendor, Device int
	Driver         string // "" if it has none
	Group          string // of the IOMMU, or "" if there is none
	root           string
}

// Functions lists the PCI functions, and touches none. root is "/" but in tests.
func Functions(root string) []Function {
	dir := filepath.Join(root, "sys/bus/pci/devices")
	entries, _ := os.ReadDir(dir) // a machine may have no PCI bus
	functions := make([]Function, len(entries))
	for i, e := range entries {
		functions[i] = describe(root, filepath.Join(dir, e.Name()))
	}
	return functions
}

func describe(root, dir string) Function {
	number := func(name string) int {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 0, 32)
		return int(n)
	}
	link := func(name string) string {
		target, _ := os.Readlink(filepath.Join(dir, name))
		return target[strings.LastIndex(target, "/")+1:]
	}
	return Function{filepath.Base(dir), number("vendor"), number("device"), link("driver"), link("iommu_group"), root}
}

// GroupFile returns the device file that gives access to the function.
func (f Function) GroupFile() string { return filepath.Join(f.root, "dev/vfio", f.Group) }

// The reasons that Check gives, besides fs.ErrPermission.
var (
	ErrNoIOMMU  = errors.New("no IOMMU covers it")
	ErrNotBound = errors.New("it is not bound to " + Driver)
	ErrShared   = errors.New("it shares its IOMMU group with a function that has another driver")
)

// Check says what would keep Open from taking the function, without opening it.
func (f Function) Check() error {
	switch {
	case f.Group == "":
		return ErrNoIOMMU
	case f.Driver == "":
		return ErrNotBound
	case f.Driver != Driver:
		return fmt.Errorf("%w, but to %s", ErrNotBound, f.Driver)
	}
	for _, other := range Functions(f.root) {
		// These are the drivers of PCI functions that leave DMA to VFIO.
		if other.Group == f.Group && other.Driver != "" && other.Driver != "pci-stub" && other.Driver != "pcieport" && !strings.Contains(other.Driver, "vfio") {
			return fmt.Errorf("%w: %s, bound to %s", ErrShared, other.Address, other.Driver)
		}
	}
	if err := unix.Access(f.GroupFile(), unix.R_OK|unix.W_OK); err != nil {
		return &fs.PathError{Op: "open", Path: f.GroupFile(), Err: err}
	}
	return nil
}
