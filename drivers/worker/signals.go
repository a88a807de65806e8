package worker

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A sigaction is the kernel's struct of that name, which is only copied here.
type sigaction [4]uint64

// SaveSignals records the signal handlers, and returns a function that puts
// them back. Call that after foreign code has started or compiled something:
// many libraries install handlers that break Go's. SIGFPE is left to them,
// because CPU runtimes use it to survive a division by zero.
func SaveSignals() (restore func()) {
	var saved [32]sigaction
	each := func(visit func(signal uintptr, action *sigaction)) {
		for s := unix.Signal(1); int(s) < len(saved); s++ {
			if s != unix.SIGKILL && s != unix.SIGSTOP && s != unix.SIGFPE {
				visit(uintptr(s), &saved[s])
			}
		}
	}
	each(func(signal uintptr, action *sigaction) { swapAction(signal, nil, action) })
	return func() {
		each(func(signal uintptr, action *sigaction) { swapAction(signal, action, nil) })
	}
}

// dieQuietly lets a fault end the process by its signal. Go's handlers would
// print every goroutine's stack, which says nothing of a kernel, and exit with 2.
func dieQuietly() {
	for _, s := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGFPE} {
		swapAction(uintptr(s), &sigaction{}, nil)
	}
}

// swapAction cannot fail for a signal that can be caught.
func swapAction(signal uintptr, next, previous *sigaction) {
	const maskBytes = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), maskBytes, 0, 0)
}
