package board

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
)

// An op is the operation of a command.
type op uint8

const (
	opWrite op = iota
	opFeed
	opDrain
	opSync
	opRead
	opStatus
	opReset
)

// fetches reports whether the payload is in the reply.
func (o op) fetches() bool { return o == opRead || o == opStatus }

const (
	commandMark = 0xA0
	replyMark   = 0x50
	stalledBit  = 0x08

	crcSize       = 4
	commandFields = 8
	commandSize   = commandFields + crcSize
	replyFields   = 4
	replySize     = replyFields + crcSize

	identitySize = 32
	counterSize  = 6
	statusSize   = identitySize + 6*counterSize
)

var le = binary.LittleEndian

// A command is a frame, kept until the board has answered it.
type command struct {
	op      op
	addr    int
	after   [2]int // how many feeds and drains must have finished
	payload Rows   // of which the frame has size bytes, from skip on
	skip    int
	size    int

	header [commandSize]byte
	reply  [replySize]byte
	crc    [crcSize]byte // of the payload, whichever way it goes
	walk   [walkSize]byte

	numbered bool // it has been sent since the last sync
	done     bool // the board has run it, and has nothing more to give for it
}

// encode fills in the header.
func (c *command) encode(seq uint8) {
	h := c.header[:]
	h[0], h[1], h[2], h[3] = commandMark+byte(c.op), seq, byte(c.after[feeds]), byte(c.after[drains])
	le.PutUint16(h[4:], uint16(c.addr))
	le.PutUint16(h[6:], uint16(c.size))
	le.PutUint32(h[commandFields:], crc32.ChecksumIEEE(h[:commandFields]))
}

func (c *command) seq() uint8 { return c.header[1] }

// sent returns the size of the frame, which it takes from the credit.
func (c *command) sent() int {
	if c.op.fetches() || c.size == 0 {
		return commandSize
	}
	return commandSize + c.size + crcSize
}

// checksum returns the CRC that follows a payload.
func checksum(fields []byte, payload [][]byte) uint32 {
	sum := crc32.ChecksumIEEE(fields)
	for _, segment := range payload {
		sum = crc32.Update(sum, crc32.IEEETable, segment)
	}
	return sum
}

// A reply is the fields of a reply's header.
type reply struct {
	op      op
	stalled bool
	next    uint8 // the sequence number that the board expects
	addr    int
}

// parseReply reports false unless b is a sound header.
func parseReply(b *[replySize]byte) (reply, bool) {
	sound := b[0]&0xF0 == replyMark && le.Uint32(b[replyFields:]) == crc32.ChecksumIEEE(b[:replyFields])
	return reply{op(b[0] & 7), b[0]&stalledBit != 0, b[1], int(le.Uint16(b[2:]))}, sound
}

func parseIdentity(b *[statusSize]byte) Identity {
	return Identity{
		Version: int(b[0]),
		Memory:  1 << min(b[1], 16),
		Credit:  int(le.Uint16(b[2:])),
		Build:   hex.EncodeToString(b[4:16]),
		Core:    string(bytes.TrimRight(b[16:identitySize], "\x00")),
	}
}

func parseCounters(b *[statusSize]byte) (c Counters) {
	for i, counter := range []*uint64{&c.Cycles, &c.Busy, &c.Starts, &c.BytesIn, &c.BytesOut, &c.BadFrames} {
		at := b[identitySize+i*counterSize:]
		*counter = uint64(le.Uint32(at)) | uint64(le.Uint16(at[4:]))<<32
	}
	return c
}
