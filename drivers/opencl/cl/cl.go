// Package cl binds the part of OpenCL 1.2 that the driver uses, without cgo.
//
// It needs no ICD loader. Under the cl_khr_icd extension, every object starts
// with a pointer to its vendor's table of functions, and calls go through that.
// So each vendor's library can be opened alone, in a process of its own.
//
// Objects are as safe for concurrent use as in C: all but a Kernel are. Only
// those that have a Release method are freed before the process ends.
package cl

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A function is an entry of struct _cl_icd_dispatch, in the Khronos header cl_icd.h.
type function struct {
	index int
	name  string
}

var (
	getPlatformInfo         = function{1, "clGetPlatformInfo"}
	getDeviceIDs            = function{2, "clGetDeviceIDs"}
	getDeviceInfo           = function{3, "clGetDeviceInfo"}
	createContext           = function{4, "clCreateContext"}
	createCommandQueue      = function{9, "clCreateCommandQueue"}
	createBuffer            = function{14, "clCreateBuffer"}
	createProgramWithSource = function{26, "clCreateProgramWithSource"}
	createProgramWithBinary = function{27, "clCreateProgramWithBinary"}
	releaseProgram          = function{29, "clReleaseProgram"}
	buildProgram            = function{30, "clBuildProgram"}
	getProgramInfo          = function{32, "clGetProgramInfo"}
	getProgramBuildInfo     = function{33, "clGetProgramBuildInfo"}
	createKernel            = function{34, "clCreateKernel"}
	setKernelArg            = function{38, "clSetKernelArg"}
	getKernelWorkGroupInfo  = function{40, "clGetKernelWorkGroupInfo"}
	getEventInfo            = function{42, "clGetEventInfo"}
	releaseEvent            = function{44, "clReleaseEvent"}
	getEventProfilingInfo   = function{45, "clGetEventProfilingInfo"}
	flush                   = function{46, "clFlush"}
	finish                  = function{47, "clFinish"}
	enqueueReadBuffer       = function{48, "clEnqueueReadBuffer"}
	enqueueWriteBuffer      = function{49, "clEnqueueWriteBuffer"}
	enqueueMapBuffer        = function{56, "clEnqueueMapBuffer"}
	enqueueNDRangeKernel    = function{59, "clEnqueueNDRangeKernel"}
	enqueueReadBufferRect   = function{86, "clEnqueueReadBufferRect"}
	enqueueWriteBufferRect  = function{87, "clEnqueueWriteBufferRect"}
	enqueueFillBuffer       = function{102, "clEnqueueFillBuffer"}
)

// wordSize is the size of a pointer, a size_t and a Go int alike.
const wordSize = 8

// pointer converts the address of memory that C owns.
func pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// of finds the function in the table of the object's vendor.
func (f function) of(object uintptr) uintptr {
	table := *(*unsafe.Pointer)(pointer(object))
	return *(*uintptr)(unsafe.Add(table, f.index*wordSize))
}

// call calls a function whose first argument is an object and whose result is a status.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) error {
	status, _, _ := purego.SyscallN(f.of(args[0]), args...)
	return f.check(statusError(status))
}

// create calls a function that returns its status through a last argument, which it adds.
//
//go:uintptrescapes
func (f function) create(object uintptr, args ...uintptr) (uintptr, error) {
	status := new(statusError)
	result := withStatus(f.of(object), args, uintptr(unsafe.Pointer(status)))
	return result, f.check(*status)
}

//go:uintptrescapes
func withStatus(fn uintptr, args []uintptr, status uintptr) uintptr {
	result, _, _ := purego.SyscallN(fn, append(args, status)...)
	return result
}

// bytes calls a function of the clGet…Info family for a value of any length.
func (f function) bytes(args ...uintptr) ([]byte, error) {
	var size int
	if err := f.into(args, 0, 0, uintptr(unsafe.Pointer(&size))); err != nil || size == 0 {
		return nil, err
	}
	value := make([]byte, size)
	return value, f.into(args, uintptr(size), uintptr(unsafe.Pointer(&value[0])), 0)
}

//go:uintptrescapes
func (f function) into(args []uintptr, size, value, sizeOut uintptr) error {
	return f.call(append(args, size, value, sizeOut)...)
}

// text is bytes for a string. It gives "" where the query fails.
func (f function) text(args ...uintptr) string {
	value, err := f.bytes(args...)
	if err != nil {
		return ""
	}
	text, _, _ := strings.Cut(string(value), "\x00")
	return strings.TrimSpace(text)
}

// number is bytes for a little-endian number. It gives 0 where the query fails.
func (f function) number(args ...uintptr) int {
	var n int
	if value, err := f.bytes(args...); err == nil {
		copy((*[wordSize]byte)(unsafe.Pointer(&n))[:], value)
	}
	return n
}

func (f function) check(s statusError) error {
	if s == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", f.name, s)
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

// A statusError is an OpenCL error code.
type statusError int32

// The codes that callers tell apart.
const (
	errNoDevice   statusError = -1
	ErrNoKernel   statusError = -46
	errNoPlatform statusError = -1001
)

func (s statusError) Error() string {
	switch s {
	case -2:
		return "the device is not available; another program may hold it"
	case -4:
		return "the device is out of memory"
	case -5:
		return "the device ran out of resources, or a kernel went out of bounds"
	case -6:
		return "the host is out of memory"
	case -11:
		return "the build failed"
	case -14, -36, -9999:
		return fmt.Sprintf("the device faulted (error %d); a kernel may have gone out of bounds", s)
	case ErrNoKernel:
		return "there is no such kernel"
	case -49, -50, -51, -52:
		return "the kernel has the wrong parameters; declare it with KERNEL(name)"
	case -54, -55:
		return "the device refuses the size of the work-group"
	case -61:
		return "the buffer is larger than the device allows"
	default:
		return fmt.Sprintf("OpenCL error %d", s)
	}
}
