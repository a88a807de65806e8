package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Socket is the name of a node's socket in its state directory.
const Socket = "node.sock"

// A node speaks first, with one line: this, and why it refuses if it does.
var greeting = fmt.Sprintf("accelnode %d ", Version)

// greetingLimit is how long a client waits for that line.
const greetingLimit = 30 * time.Second

// Accept returns the node's end of a connection, which the caller must Serve. A
// client is dropped if it is silent for stall while the node waits for it. Over a
// Unix socket, the samples of the node's calls go through shared memory.
func Accept(conn net.Conn, stall time.Duration) (c *Conn, err error) {
	c = newConn(conn, "the client")
	c.node, c.stall = true, stall
	_ = conn.SetWriteDeadline(time.Now().Add(stall)) // the write reports a closed connection
	if local, ok := conn.(*net.UnixConn); ok {
		var fd int
		if c.shared, fd, err = newShared(); err == nil {
			_, _, err = local.WriteMsgUnix([]byte(greeting+"\n"), unix.UnixRights(fd), nil)
			_ = unix.Close(fd)
		}
	} else {
		_, err = conn.Write([]byte(greeting + "\n"))
	}
	if err != nil {
		c.shared.close()
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

// Refuse tells a client why the node will not serve it, and closes the connection.
func Refuse(conn net.Conn, why error) {
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	fmt.Fprintf(conn, "%s%.400s\n", greeting, why)
	_ = conn.Close()
}

// Connect returns the client's end of a connection, which the caller must Serve.
func Connect(ctx context.Context, conn net.Conn) (*Conn, error) {
	c := newConn(conn, "the node")
	ctx, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	line, err := c.readGreeting()
	why, ours := strings.CutPrefix(line, greeting)
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("it did not answer: %w", context.Cause(ctx))
	case err != nil:
	case !ours:
		err = fmt.Errorf("it says %.40q, and this program speaks version %d of the protocol; use the node's version of accelnode", line, Version)
	case why != "":
		err = Errorf(ErrBusy, "%s", why)
	default:
		return c, nil
	}
	c.shared.close()
	_ = conn.Close()
	return nil, err
}

func (c *Conn) readGreeting() (string, error) {
	buf, have := make([]byte, 2048), 0
	for have < len(buf) && !bytes.Contains(buf, []byte("\n")) {
		n, err := c.readWithMemory(buf[have:])
		if err != nil {
			return "", err
		}
		have += n
	}
	return strings.TrimSuffix(string(buf[:have]), "\n"), nil
}

// readWithMemory reads, and maps any memory that comes with the bytes.
func (c *Conn) readWithMemory(buf []byte) (int, error) {
	local, ok := c.conn.(*net.UnixConn)
	if !ok || c.shared != nil {
		return c.conn.Read(buf)
	}
	control := make([]byte, unix.CmsgLen(4))
	n, size, _, _, err := local.ReadMsgUnix(buf, control)
	if err != nil || size == 0 {
		return n, err
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(control[:size])
	if err != nil {
		return n, err
	}
	fds, err := unix.ParseUnixRights(&unix.SocketControlMessage{Header: header, Data: data})
	for _, fd := range fds {
		c.shared, err = mapShared(fd)
		_ = unix.Close(fd)
	}
	return n, err
}

// AtSocket calls use with an address for the socket at path. Addresses hold only
// 107 bytes, so a longer path goes through a descriptor of its folder.
func AtSocket[T any](path string, use func(address string) (T, error)) (none T, err error) {
	if len(path) < len(unix.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	dir, err := os.OpenFile(filepath.Dir(path), unix.O_PATH, 0)
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
