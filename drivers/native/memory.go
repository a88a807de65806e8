package native

import (
	"bytes"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/stream"
)

// fence is how many addresses on each side of a memory fault when touched.
const fence = 256 << 20

func roundUp(n, to int) int { return stream.CeilDiv(n, to) * to }

// reserve returns whole pages for n bytes between two fences. They cannot be
// touched yet.
func reserve(n int) ([]byte, error) {
	n = roundUp(n, os.Getpagesize())
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(n+2*fence), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(start, fence)), n), nil
}

// fenced returns at least n bytes between two fences.
func fenced(n int) ([]byte, error) {
	b, err := reserve(n)
	if err == nil {
		err = unix.Mprotect(b, unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		return nil, fmt.Errorf("allocate %d bytes and their guard pages: %w", n, err)
	}
	return b, nil
}

// release frees what fenced returned.
func release(b []byte) error {
	return unix.MunmapPtr(unsafe.Add(unsafe.Pointer(&b[0]), -fence), uintptr(len(b)+2*fence))
}

// isolate moves a mapping between two fences, so that an overrun of the stack
// or of an allocation cannot arrive in it.
func isolate(mapping []byte) ([]byte, error) {
	if len(mapping) == 0 {
		return nil, nil
	}
	to, err := reserve(len(mapping))
	if err != nil {
		return nil, err
	}
	size := uintptr(len(to))
	_, err = unix.MremapPtr(unsafe.Pointer(&mapping[0]), size, unsafe.Pointer(&to[0]), size, unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED)
	return to[:len(mapping)], err
}

// margin is how many bytes before a buffer are watched.
const margin = 4096

// canary is what the margins of a buffer hold. It is not one value throughout,
// so that no fill can match it.
type canary [margin]byte

func newCanary() *canary {
	var c canary
	for i := range c {
		c[i] = byte(0xa5 + 59*i)
	}
	return &c
}

// A buffer is memory that a kernel writes. A fence follows its slack, and the
// slack and the margin before it are watched.
type buffer struct {
	memory              []byte
	before, data, after []byte
}

// resize makes room for n bytes that start on a cache line.
func (b *buffer) resize(n int, c *canary) (err error) {
	size := roundUp(n+stream.Slack, 64)
	if len(b.memory) < margin+size {
		if b.memory != nil {
			if err := release(b.memory); err != nil {
				return err
			}
		}
		if b.memory, err = fenced(margin + size); err != nil {
			return err
		}
	}
	start := len(b.memory) - size
	b.before, b.data, b.after = b.memory[start-margin:start], b.memory[start:][:n], b.memory[start+n:]
	copy(b.before, c[:])
	copy(b.after, c[:])
	return nil
}

// strayed returns "" if the margins are intact, and otherwise which is not.
func (b *buffer) strayed(c *canary) string {
	switch {
	case !bytes.Equal(b.after, c[:len(b.after)]):
		return "past the end"
	case !bytes.Equal(b.before, c[:]):
		return "before the start"
	}
	return ""
}
