package worker

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A worker inherits a control socket, the host memory, and a socket for each
// lane. On every socket the parent sends a message and waits for the reply. The
// control socket carries JSON: a hello, then loads. A lane carries packed batches.
const (
	controlFD = 3 + iota
	hostFD
	firstLaneFD
)

type hello struct {
	Spec                         string
	Host, Memory, Scratch, Lanes int
}

type load struct {
	Program *task.Program
	Scratch int
}

type reply struct {
	Answer []byte
	Kernel int
	Err    *remoteError
}

// A remoteError is an error that crossed from the worker.
type remoteError struct {
	Text     string
	Mismatch *stream.MismatchError
}

func newRemoteError(err error) *remoteError {
	if err == nil {
		return nil
	}
	mismatch, _ := errors.AsType[*stream.MismatchError](err)
	return &remoteError{err.Error(), mismatch}
}

func (e *remoteError) Error() string { return e.Text }

func (e *remoteError) Unwrap() error {
	if e.Mismatch == nil {
		return nil
	}
	return e.Mismatch
}

// maxMessage keeps a worker with damaged memory from exhausting the parent's.
const maxMessage = 64 << 20

// A conn is one end of a socket. It reuses its buffers.
type conn struct {
	file    *os.File
	reader  *bufio.Reader
	in, out []byte // what is left of the last message; the next message
	store   []byte
}

func newConn(f *os.File) *conn {
	return &conn{file: f, reader: bufio.NewReader(f), out: make([]byte, 4), store: make([]byte, 4)}
}

func (c *conn) send() error {
	binary.LittleEndian.PutUint32(c.out, uint32(len(c.out)-4))
	_, err := c.file.Write(c.out)
	c.out = c.out[:4]
	return err
}

func (c *conn) receive() error {
	if _, err := io.ReadFull(c.reader, c.store[:4]); err != nil {
		return err
	}
	n := int(binary.LittleEndian.Uint32(c.store[:4]))
	if n > maxMessage {
		return fmt.Errorf("a message of %d bytes is past the limit of %d", n, maxMessage)
	}
	c.store = resize(c.store, n)
	c.in = c.store
	_, err := io.ReadFull(c.reader, c.in)
	return err
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (c *conn) sendJSON(v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	c.out = append(c.out, text...)
	return c.send()
}

func (c *conn) receiveJSON(v any) error {
	if err := c.receive(); err != nil {
		return err
	}
	return json.Unmarshal(c.in, v)
}

func (c *conn) put(words ...int) {
	for _, w := range words {
		c.out = binary.AppendVarint(c.out, int64(w))
	}
}

func (c *conn) get() int {
	w, n := binary.Varint(c.in)
	c.in = c.in[max(n, 0):]
	return int(w)
}

// count gets the length of a list, whose items take at least a byte each.
func (c *conn) count() int {
	n := c.get()
	return min(max(n, 0), len(c.in))
}

func (c *conn) putList(list []int) {
	c.put(len(list))
	c.put(list...)
}

func (c *conn) getList(list []int) []int {
	list = resize(list, c.count())
	for i := range list {
		list[i] = c.get()
	}
	return list
}

func (c *conn) putBox(b stream.Box) {
	c.put(len(b))
	for _, s := range b {
		c.put(s.Lo, s.Hi)
	}
}

func (c *conn) getBox(b stream.Box) stream.Box {
	b = resize(b, c.count())
	for d := range b {
		b[d] = stream.Span{Lo: c.get(), Hi: c.get()}
	}
	return b
}

var elemKinds = []stream.Kind{"", stream.Unsigned, stream.Signed, stream.Float}

func (c *conn) sendOps(ops []drivers.Op) error {
	c.put(len(ops))
	for i := range ops {
		op := &ops[i]
		c.put(int(op.Kind), op.Kernel, op.Inputs, op.Work, int(op.Edge.Rule), int(op.Edge.Value))
		c.put(max(slices.Index(elemKinds, op.Elem.Kind), 0), op.Elem.Bits, op.Elem.Lanes, int(op.Elem.Max))
		c.put(int(math.Float64bits(op.Tolerance)))
		c.putBox(op.Box)
		c.putList(op.Sizes)
		c.put(len(op.Operands))
		for _, o := range op.Operands {
			c.put(int(o.Memory), o.Offset)
			c.putBox(o.Box)
			c.putList(o.Stride)
		}
	}
	return c.send()
}

// receiveOps reuses the memory of ops.
func (c *conn) receiveOps(ops []drivers.Op) ([]drivers.Op, error) {
	if err := c.receive(); err != nil {
		return nil, err
	}
	ops = resize(ops, c.count())
	for i := range ops {
		op := &ops[i]
		op.Kind, op.Kernel, op.Inputs, op.Work = drivers.OpKind(c.get()), c.get(), c.get(), c.get()
		op.Edge = stream.Edge{Rule: stream.Rule(c.get()), Value: uint64(c.get())}
		op.Elem = stream.Elem{Kind: elemKinds[uint(c.get())%uint(len(elemKinds))], Bits: c.get(), Lanes: c.get(), Max: uint64(c.get())}
		op.Tolerance = math.Float64frombits(uint64(c.get()))
		op.Box = c.getBox(op.Box)
		op.Sizes = c.getList(op.Sizes)
		op.Operands = resize(op.Operands, c.count())
		for j := range op.Operands {
			o := &op.Operands[j]
			o.Memory, o.Offset = drivers.Memory(c.get()), c.get()
			o.Box = c.getBox(o.Box)
			o.Stride = c.getList(o.Stride)
		}
	}
	return ops, nil
}

// sendOutcome sends Busy, then Err as JSON if there is one.
func (c *conn) sendOutcome(b *drivers.Batch) error {
	c.put(int(b.Busy))
	if b.Err != nil {
		return c.sendJSON(newRemoteError(b.Err))
	}
	return c.send()
}

func (c *conn) receiveOutcome(b *drivers.Batch) error {
	if err := c.receive(); err != nil {
		return err
	}
	b.Busy, b.Err = time.Duration(c.get()), nil
	if len(c.in) == 0 {
		return nil
	}
	remote := new(remoteError)
	b.Err = remote
	return json.Unmarshal(c.in, remote)
}
