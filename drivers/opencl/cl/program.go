package cl

import (
	"errors"
	"unsafe"
)

// A Program is a cl_program that has been built for one device.
type Program struct {
	id     uintptr
	device Device
}

// A BuildError is a failed build, with the compiler's output.
type BuildError struct {
	Err error
	Log string
}

func (e *BuildError) Error() string { return e.Err.Error() + "\n" + e.Log }

// Compile builds a program from source.
func (c Context) Compile(source, options string) (Program, error) {
	text := cString(source)
	id, err := createProgramWithSource.create(c.id, c.id, 1, uintptr(unsafe.Pointer(&text)), 0)
	if err != nil {
		return Program{}, err
	}
	return Program{id, c.device}.build(options)
}

// Restore builds a program from what Binary returned.
func (c Context) Restore(binary []byte, options string) (Program, error) {
	size, data := len(binary), unsafe.SliceData(binary)
	id, err := createProgramWithBinary.create(c.id, c.id, 1, uintptr(unsafe.Pointer(&c.device)),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&data)), 0)
	if err != nil {
		return Program{}, err
	}
	return Program{id, c.device}.build(options)
}

func (p Program) build(options string) (Program, error) {
	const buildLog = 0x1183
	err := buildProgram.call(p.id, 1, uintptr(unsafe.Pointer(&p.device)), uintptr(unsafe.Pointer(cString(options))), 0, 0)
	if err != nil {
		defer p.Release()
		return Program{}, &BuildError{err, getProgramBuildInfo.text(p.id, uintptr(p.device), buildLog)}
	}
	return p, nil
}

// Binary returns the program in the runtime's own form.
func (p Program) Binary() ([]byte, error) {
	const binarySizes, binaries = 0x1165, 0x1166
	binary := make([]byte, getProgramInfo.number(p.id, binarySizes))
	if len(binary) == 0 {
		return nil, errors.New("the runtime gives no binary")
	}
	data := &binary[0]
	return binary, getProgramInfo.call(p.id, binaries, wordSize, uintptr(unsafe.Pointer(&data)), 0)
}

// Release frees the program once it has no kernels.
func (p Program) Release() { _ = releaseProgram.call(p.id) }

// A Kernel is a cl_kernel. One goroutine uses it at a time.
type Kernel uintptr

// NewKernel returns an entry point of the program.
func (p Program) NewKernel(name string) (Kernel, error) {
	k, err := createKernel.create(p.id, p.id, uintptr(unsafe.Pointer(cString(name))))
	return Kernel(k), err
}

// Limits returns the largest work-group that the kernel can run in, and the
// bytes of local memory that it uses.
func (k Kernel) Limits(d Device) (group, local int) {
	const workGroupSize, localMemSize = 0x11B0, 0x11B2
	return getKernelWorkGroupInfo.number(uintptr(k), uintptr(d), workGroupSize),
		getKernelWorkGroupInfo.number(uintptr(k), uintptr(d), localMemSize)
}

// SetBuffer sets an argument that is a global pointer.
func (k Kernel) SetBuffer(index int, b Buffer) error {
	return setKernelArg.call(uintptr(k), uintptr(index), wordSize, uintptr(unsafe.Pointer(&b)))
}

// SetLongs sets an argument that is a struct of longs.
func (k Kernel) SetLongs(index int, longs []int) error {
	return setKernelArg.call(uintptr(k), uintptr(index), uintptr(len(longs)*wordSize), uintptr(unsafe.Pointer(&longs[0])))
}
