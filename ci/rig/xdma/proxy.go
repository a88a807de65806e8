package xdma

import (
	"bufio"
	"io"
)

// The messages of QEMU's proxy, from its mpqemu-link.h.
const (
	msgMemoryMap = iota
	msgReturn
	msgConfigWrite
	msgConfigRead
	msgBARWrite
	msgBARRead
	msgInterruptFiles
	msgReset
)

// Serve is the card's end of an x-pci-proxy-dev's socket. It returns when that closes.
func (c *Card) Serve(conn io.ReadWriter) {
	r := bufio.NewReader(conn)
	for {
		var header [16]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return
		}
		body := make([]byte, le.Uint64(header[8:]))
		if _, err := io.ReadFull(r, body); err != nil {
			return
		}
		kind := le.Uint32(header[:])
		if kind == msgMemoryMap || kind == msgInterruptFiles { // the Host stands for both
			continue
		}
		var value uint32
		c.change(func() { value = c.handle(kind, body) })
		if _, err := conn.Write(le.AppendUint64(le.AppendUint64(le.AppendUint64(nil, msgReturn), 8), uint64(value))); err != nil {
			return
		}
	}
}

func (c *Card) handle(kind uint32, body []byte) uint32 {
	switch kind {
	case msgConfigRead:
		return c.config.read(le.Uint32(body), le.Uint32(body[8:]))
	case msgConfigWrite:
		if c.config.write(le.Uint32(body), le.Uint32(body[8:]), le.Uint32(body[4:])) {
			c.reset()
		}
	case msgBARRead, msgBARWrite:
		at, size := uint32(le.Uint64(body)%barSize), le.Uint32(body[16:])
		if size == 4 && at%4 == 0 {
			return c.access(at, kind == msgBARWrite, le.Uint32(body[8:]))
		}
		c.fault("an access of %d bytes at %#04x; registers take aligned words", size, at)
	case msgReset:
		c.config = newConfig()
		c.reset()
	default:
		c.fault("unknown message %d from QEMU", kind)
	}
	return 0
}
