package usb

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
)

// fakeChip is the struct that steers testdata/libusb.c.
type fakeChip struct {
	stalled, unplugged, pace, burst int32
	pins                            [3]int32
	eeprom, opened, held            int32
	overtaken, requests             int32
	log                             [64][3]int32
	length                          int32
	data                            [1 << 21]byte
}

var fake *fakeChip

// TestMain loads the stand-in under libusb's name, so that no test can reach a real device.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "libusb")
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(dir, "fake.so")
	if out, err := exec.Command("cc", "-O1", "-shared", "-fPIC", "-Wl,-soname,"+libusb.Library, "-o", path, "testdata/libusb.c").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	library, err := purego.Dlopen(path, purego.RTLD_NOW)
	if _ = os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	address, err := purego.Dlsym(library, "fake")
	if err != nil {
		log.Fatal(err)
	}
	fake = *(**fakeChip)(unsafe.Pointer(&address))
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plug adds a chip to a sysfs under root.
func plug(t testing.TB, root, port, product, release, serial, speed string, address int) {
	files := map[string]string{fmt.Sprintf("dev/bus/usb/001/%03d", address): ""}
	for name, text := range map[string]string{
		"idVendor": "0403", "idProduct": product, "bcdDevice": release, "serial": serial, "speed": speed, "busnum": "1", "devnum": fmt.Sprint(address),
	} {
		files[filepath.Join("sys/bus/usb/devices", port, name)] = text + "\n"
	}
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o666))
	}
}

// newBus returns a bus on a machine that has a board, its FIFO and an unrelated adapter.
// When the test ends, it must have freed all that it took from libusb.
func newBus(t testing.TB, chip, fifo string) *Bus {
	*fake = fakeChip{eeprom: 0x0011, pins: [3]int32{0, 0, pinDone}}
	root := t.TempDir()
	plug(t, root, "1-1", "6010", "0700", "ADAPTER", "480", 2)
	plug(t, root, "1-2.1", "6010", "0700", "BOARD", "480", 3)
	plug(t, root, "1-2.2", "6014", "0900", "FIFO", "480", 4)
	kind, err := image.FindBoard(image.DefaultBoard)
	must(t, err)
	b := New(Config{Board: kind, Chip: chip, FIFO: fifo, Root: root})
	t.Cleanup(func() {
		if err := b.Close(); err != nil || fake.held != 0 {
			t.Errorf("%d of libusb's objects are left: %v", fake.held, err)
		}
		if fake.overtaken > 0 {
			t.Error("a transfer was cancelled before those behind it")
		}
	})
	return b
}

func openPort(t testing.TB, b *Bus) *port {
	t.Helper()
	links, err := b.Open(t.Context(), nil)
	must(t, err)
	return links[0].(*port)
}
