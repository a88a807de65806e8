package ftdi

import (
	"bufio"
	"encoding/binary"
	"io"
)

// The messages, statuses and endpoint types of the usbredir protocol.
const (
	msgHello               = 0
	msgConnect             = 1
	msgDisconnect          = 2
	msgReset               = 3
	msgInterfaces          = 4
	msgEndpoints           = 5
	msgSetConfiguration    = 6
	msgGetConfiguration    = 7
	msgConfigurationStatus = 8
	msgSetAlternate        = 9
	msgAlternateStatus     = 11
	msgCancel              = 21
	msgControl             = 100
	msgBulk                = 101

	statusOK        = 0
	statusCancelled = 1
	statusStall     = 4

	typeControl = 0
	typeBulk    = 2
	typeNone    = 255
)

// A host is the connection to QEMU.
type host struct{ w io.Writer }

// A transfer is a bulk transfer under way.
type transfer struct {
	id   uint64
	size int
	data []byte // what is left to write, or has been read
}

// Serve is the chip's end of a usb-redir device's socket. It returns when that closes.
func (c *Chip) Serve(conn io.ReadWriter) {
	le := binary.LittleEndian
	// xHCI needs packet sizes, 64-bit ids and 32-bit lengths. Only hello has a 32-bit id.
	const capabilities = 1<<1 | 1<<4 | 1<<5 | 1<<6
	hello := make([]byte, 12+64)
	le.PutUint32(hello[4:], 64+4)
	copy(hello[12:], "accelnode rig")
	if _, err := conn.Write(le.AppendUint32(hello, capabilities)); err != nil {
		return
	}
	r := bufio.NewReader(conn)
	for size := 12; ; size = 16 {
		var header [16]byte
		if _, err := io.ReadFull(r, header[:size]); err != nil {
			break
		}
		body := make([]byte, le.Uint32(header[4:]))
		if _, err := io.ReadFull(r, body); err != nil {
			break
		}
		c.mu.Lock()
		if kind := le.Uint32(header[:]); kind == msgHello {
			c.host = &host{conn}
			c.plug(c.plugged)
		} else if c.plugged {
			c.handle(kind, le.Uint64(header[8:]), body)
		}
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.host = nil
	c.plug(false)
}

func (c *Chip) handle(kind uint32, id uint64, body []byte) {
	le := binary.LittleEndian
	c.stats.Requests++
	switch kind {
	case msgReset:
		for _, p := range c.ports {
			p.reset()
		}
	case msgSetConfiguration:
		if c.configuration = body[0]; c.configuration > 1 {
			c.fault("it has no configuration %d", c.configuration)
		}
		fallthrough
	case msgGetConfiguration:
		c.host.send(msgConfigurationStatus, id, []byte{statusOK, c.configuration})
	case msgSetAlternate:
		if int(body[0]) >= len(c.ports) || body[1] != 0 {
			c.fault("it has no setting %d of interface %d", body[1], body[0])
		}
		c.host.send(msgAlternateStatus, id, []byte{statusOK, body[0], 0})
	case msgControl:
		reply, ok := c.control(setup{body[2], body[1], le.Uint16(body[4:]), le.Uint16(body[6:]), le.Uint16(body[8:])})
		if body[3] = statusOK; !ok {
			body[3] = statusStall
		}
		c.host.send(msgControl, id, append(le.AppendUint16(body[:8], uint16(len(reply))), reply...))
	case msgBulk:
		c.bulk(body[0], &transfer{id, int(le.Uint16(body[2:])) | int(le.Uint16(body[8:]))<<16, body[10:]})
	case msgCancel:
		c.cancel(id)
	default:
		c.fault("usbredir message %d is not for such a device", kind)
	}
}

func (h *host) send(kind uint32, id uint64, body []byte) {
	if h == nil {
		return
	}
	le := binary.LittleEndian
	message := le.AppendUint64(le.AppendUint32(le.AppendUint32(nil, kind), uint32(len(body))), id)
	_, _ = h.w.Write(append(message, body...)) // Serve sees a closed socket
}

// finish completes a bulk transfer.
func (h *host) finish(t *transfer, address, status byte) {
	moved, data := t.size-len(t.data), []byte(nil)
	if address&toHost != 0 {
		moved, data = len(t.data), t.data
	}
	body := []byte{address, status, byte(moved), byte(moved >> 8), 0, 0, 0, 0, byte(moved >> 16), byte(moved >> 24)}
	h.send(msgBulk, t.id, append(body, data...))
}

// announce tells QEMU that a chip has come or gone.
func (h *host) announce(c *Chip) {
	if !c.plugged {
		h.send(msgDisconnect, 0, nil)
		return
	}
	var interfaces struct {
		Count                             uint32
		Number, Class, Subclass, Protocol [32]byte
	}
	var endpoints struct { // OUT endpoints, then IN
		Type, Interval, Interface [32]byte
		PacketSize                [32]uint16
	}
	for i := range endpoints.Type {
		endpoints.Type[i] = typeNone
	}
	endpoints.Type[0], endpoints.Type[16] = typeControl, typeControl
	endpoints.PacketSize[0], endpoints.PacketSize[16] = 64, 64
	interfaces.Count = uint32(len(c.ports))
	for i, p := range c.ports {
		interfaces.Number[i], interfaces.Class[i], interfaces.Subclass[i], interfaces.Protocol[i] = p.number, 0xFF, 0xFF, 0xFF
		for _, at := range []byte{p.out.address, 16 + p.in.address&^toHost} {
			endpoints.Type[at], endpoints.Interface[at], endpoints.PacketSize[at] = typeBulk, p.number, packetSize
		}
	}
	const highSpeed = 2
	h.send(msgInterfaces, 0, pack(interfaces))
	h.send(msgEndpoints, 0, pack(endpoints))
	h.send(msgConnect, 0, append([]byte{highSpeed, 0, 0, 0}, pack([]uint16{vendor, c.product, c.release})...))
}

// pack encodes a value of fixed size.
func pack[T any](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}
