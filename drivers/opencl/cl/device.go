package cl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Device is a cl_device_id.
type Device uintptr

// Devices loads a vendor's library and lists the devices of all its platforms.
func Devices(library string) ([]Device, error) {
	platforms, err := platforms(library)
	if err != nil {
		return nil, err
	}
	const everyType = 0xFFFFFFFF
	var all []Device
	for _, p := range platforms {
		var n uint32
		err := getDeviceIDs.call(p, everyType, 0, 0, uintptr(unsafe.Pointer(&n)))
		if errors.Is(err, errNoDevice) {
			continue
		}
		list := make([]Device, n)
		if err == nil && n > 0 {
			err = getDeviceIDs.call(p, everyType, uintptr(n), uintptr(unsafe.Pointer(&list[0])), 0)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, list...)
	}
	return all, nil
}

func platforms(library string) ([]uintptr, error) {
	handle, err := purego.Dlopen(library, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	lookUp, err := purego.Dlsym(handle, "clGetExtensionFunctionAddress")
	if err != nil {
		return nil, fmt.Errorf("it is not an OpenCL runtime: %w", err)
	}
	entry := function{name: "clIcdGetPlatformIDsKHR"}
	list, _, _ := purego.SyscallN(lookUp, uintptr(unsafe.Pointer(cString(entry.name))))
	if list == 0 {
		return nil, fmt.Errorf("it is not an OpenCL runtime: it has no %s", entry.name)
	}
	var n uint32
	status, _, _ := purego.SyscallN(list, 0, 0, uintptr(unsafe.Pointer(&n)))
	if statusError(status) == errNoPlatform {
		return nil, nil
	}
	found := make([]uintptr, n)
	if statusError(status) == 0 && n > 0 {
		status, _, _ = purego.SyscallN(list, uintptr(n), uintptr(unsafe.Pointer(&found[0])), 0)
	}
	return found, entry.check(statusError(status))
}

// A Property is a cl_device_info.
type Property uintptr

// The properties of a device.
const (
	Type              Property = 0x1000
	VendorID          Property = 0x1001
	MaxWorkGroupSize  Property = 0x1004
	MaxWorkItemSizes  Property = 0x1005
	MaxMemAllocSize   Property = 0x1010
	MaxParameterSize  Property = 0x1017
	SingleFPConfig    Property = 0x101B
	GlobalMemSize     Property = 0x101F
	LocalMemSize      Property = 0x1023
	EndianLittle      Property = 0x1026
	Available         Property = 0x1027
	CompilerAvailable Property = 0x1028
	Name              Property = 0x102B
	DriverVersion     Property = 0x102D
	Profile           Property = 0x102E
	Version           Property = 0x102F
	Extensions        Property = 0x1030
	platform          Property = 0x1031
	HostUnifiedMemory Property = 0x1035
	KernelTimeoutNV   Property = 0x4005
	PCIBusInfo        Property = 0x410F
)

// Bits of Type and of SingleFPConfig.
const (
	TypeCPU                    = 1 << 1
	TypeGPU                    = 1 << 2
	Denormals                  = 1 << 0
	CorrectlyRoundedDivideSqrt = 1 << 7
)

// Text returns a string property, or "" if the device lacks it.
func (d Device) Text(p Property) string { return getDeviceInfo.text(uintptr(d), uintptr(p)) }

// Int returns a number, flag or bit field, or 0 if the device lacks it.
func (d Device) Int(p Property) int { return getDeviceInfo.number(uintptr(d), uintptr(p)) }

// Decode reads the start of an array or struct property into value, and reports
// whether the device has it.
func (d Device) Decode(p Property, value any) bool {
	raw, err := getDeviceInfo.bytes(uintptr(d), uintptr(p))
	if err == nil {
		_, err = binary.Decode(raw, binary.LittleEndian, value)
	}
	return err == nil
}

// Platform returns the name and version of the device's platform.
func (d Device) Platform() (name, version string) {
	const platformVersion, platformName = 0x0901, 0x0902
	p := uintptr(d.Int(platform))
	return getPlatformInfo.text(p, platformName), getPlatformInfo.text(p, platformVersion)
}

// A Context is a cl_context with one device.
type Context struct {
	id     uintptr
	device Device
}

// NewContext returns a context for the device alone.
func (d Device) NewContext() (Context, error) {
	const contextPlatform = 0x1084
	properties := [...]int{contextPlatform, d.Int(platform), 0}
	id, err := createContext.create(uintptr(d), uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&d)), 0, 0)
	return Context{id, d}, err
}

// A Buffer is a cl_mem.
type Buffer uintptr

// NewBuffer returns device memory, which a runtime may not commit until it is used.
func (c Context) NewBuffer(size int) (Buffer, error) { return c.newBuffer(0, size) }

func (c Context) newBuffer(flags uintptr, size int) (Buffer, error) {
	const readWrite = 1 << 0
	b, err := createBuffer.create(c.id, c.id, readWrite|flags, uintptr(size), 0)
	return Buffer(b), err
}

// NewConstant returns device memory that holds a copy of data, which is not empty.
func (c Context) NewConstant(data []byte) (Buffer, error) {
	const readOnly, copyHostPtr = 1 << 2, 1 << 5
	b, err := createBuffer.create(c.id, c.id, readOnly|copyHostPtr, uintptr(len(data)), uintptr(unsafe.Pointer(&data[0])))
	return Buffer(b), err
}

// NewPinned returns host memory that the device reaches by DMA.
func (c Context) NewPinned(q Queue, size int) ([]byte, error) {
	const allocHostPtr, blocking, readAndWrite = 1 << 4, 1, 3
	b, err := c.newBuffer(allocHostPtr, size)
	if err != nil {
		return nil, err
	}
	address, err := enqueueMapBuffer.create(uintptr(q), uintptr(q), uintptr(b), blocking, readAndWrite, 0, uintptr(size), 0, 0, 0)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(pointer(address)), size), nil
}
