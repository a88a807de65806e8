// Package rig is a Linux guest with emulated FPGA boards on its USB and PCI
// Express buses, whose logic is the project's Verilog under Verilator. Its tests
// run the unmodified accelnode there; `make rig` runs them.
//
// A fault that a device model finds fails the test that started the rig.
// A Rig is safe for concurrent use.
package rig

import (
	"fmt"
	"io"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/ci/rig/ftdi"
	"github.com/accelnode/accelnode/ci/rig/guest"
	"github.com/accelnode/accelnode/ci/rig/xdma"
)

// How accelnode's --board names the boards.
const (
	UART = "usb:" + loaderSerial
	FIFO = UART + ",fifo=" + fifoSerial
	PCIe = "pcie:" + cardAddress
)

const (
	loaderSerial, fifoSerial = "RIGHX8K", "RIGFIFO"
	cardAddress, eduAddress  = "0000:01:00.0", "0000:00:10.0"
	memoryMiB                = 512
	mostFaults               = 10
	libusb                   = "/usr/lib/x86_64-linux-gnu/libusb-1.0.so.0"
)

// A Rig is a running guest and its devices. Linux's serial driver has the FTDI
// chips, as on a workstation. vfio-pci has the card, and QEMU's edu device.
type Rig struct {
	*guest.Guest
	Board *ftdi.Board
	// Adapters are FTDI chips with the board's ids, which belong to something else.
	Adapters []*ftdi.Chip
	Card     *xdma.Card
	IOMMU    *xdma.VTd

	t       testing.TB
	faults  atomic.Int32
	serving sync.WaitGroup
	logic
}

// Start boots a rig with the given files, as for guest.Config. Each of more may add to the rest of that.
func Start(t testing.TB, files map[string]string, more ...func(*guest.Config)) *Rig {
	buildSimulators(t)
	r := &Rig{t: t}
	memory, memoryFile := sharedMemory(t)
	t.Cleanup(r.serving.Wait) // once the guest is dead
	r.Board = ftdi.NewBoard(loaderSerial, fifoSerial, r.configure, r.fault)
	t.Cleanup(r.Board.Close)
	r.Adapters = ftdi.NewAdapters("OTHERDUAL", "OTHERONE", r.fault)

	c := guest.Config{
		Files:   map[string]string{libusb: libusb},
		Modules: []string{"xhci_pci", "ftdi_sio", "vfio_iommu_type1", "vfio_pci"},
		Kernel:  []string{"intel_iommu=on", "iommu.passthrough=1"}, // only VFIO's devices need translation
		MiB:     memoryMiB,
	}
	maps.Copy(c.Files, files)
	// inherit gives QEMU a file, and returns its descriptor there.
	inherit := func(f *os.File) int {
		c.Inherit = append(c.Inherit, f)
		return 2 + len(c.Inherit)
	}
	qtest, qtestFile := guest.Socket(t)
	proxy, proxyFile := guest.Socket(t)
	proxyFD := inherit(proxyFile)
	c.QEMU = []string{
		"-object", fmt.Sprintf("memory-backend-file,id=ram,size=%dM,share=on,mem-path=/proc/self/fd/%d", memoryMiB, inherit(memoryFile)),
		"-machine", "memory-backend=ram",
		"-chardev", fmt.Sprintf("socket,id=qtest,fd=%d", inherit(qtestFile)), "-object", "qtest,id=qtest,chardev=qtest,log=none",
		"-device", "intel-iommu,intremap=on",
		"-device", "pcie-root-port,id=socket,chassis=1",
		"-device", "edu,addr=10.0",
		"-device", "qemu-xhci,p2=8",
	}
	for i, chip := range append([]*ftdi.Chip{r.Board.Loader, r.Board.FIFO}, r.Adapters...) {
		conn, file := guest.Socket(t)
		c.QEMU = append(c.QEMU, "-chardev", fmt.Sprintf("socket,id=usb%d,fd=%d", i, inherit(file)), "-device", fmt.Sprintf("usb-redir,chardev=usb%d", i))
		r.serving.Go(func() { chip.Serve(conn) })
	}
	for _, add := range more {
		add(&c)
	}
	r.Guest = guest.Boot(t, c)
	r.plugCard(memory, qtest, proxy, proxyFD)
	r.AwaitBoard(t)
	return r
}

// plugCard adds the card to the running guest, since QEMU's proxy can be there at
// boot only under KVM.
func (r *Rig) plugCard(memory []byte, qtest, proxy io.ReadWriter, proxyFD int) {
	t := r.t
	var err error
	if r.IOMMU, err = xdma.NewVTd(memory, qtest, 1); err != nil {
		t.Fatalf("read the IOMMU's registers: %v", err)
	}
	r.Card = xdma.New(r.IOMMU, r.cardLogic(t), r.fault)
	t.Cleanup(r.Card.Close)
	r.serving.Go(func() { r.Card.Serve(proxy) })
	if _, err := r.Monitor("device_add", map[string]string{"driver": "x-pci-proxy-dev", "bus": "socket", "fd": fmt.Sprint(proxyFD)}); err != nil {
		t.Fatal(err)
	}
	r.Must(t, `cd /sys/bus/pci; for d in `+cardAddress+` `+eduAddress+`; do
		until [ -e devices/$d/driver ]; do
			{ echo vfio-pci >devices/$d/driver_override && echo $d >drivers/vfio-pci/bind; } 2>/dev/null || sleep 0.1
		done
	done`)
}

// AwaitBoard waits until Linux's serial driver has every port of every FTDI chip.
func (r *Rig) AwaitBoard(t testing.TB) {
	r.Must(t, `until set -- /dev/ttyUSB*; [ $# = 6 ]; do sleep 0.1; done`)
}

func (r *Rig) fault(err error) {
	if r.faults.Add(1) <= mostFaults {
		r.t.Error(err)
	}
}

// sharedMemory returns the guest's memory, and a file of it for QEMU.
func sharedMemory(t testing.TB) (memory []byte, file *os.File) {
	fd, err := unix.MemfdCreate("guest", unix.MFD_CLOEXEC)
	if err == nil {
		err = unix.Ftruncate(fd, memoryMiB<<20)
	}
	if err == nil {
		memory, err = unix.Mmap(fd, 0, memoryMiB<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		t.Fatalf("make the guest's memory: %v", err)
	}
	file = os.NewFile(uintptr(fd), "guest")
	t.Cleanup(func() { _, _ = unix.Munmap(memory), file.Close() })
	return memory, file
}
