package racktest

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// relayOf returns the relay of the node that has made a connection, or if none has, one that does no harm.
func (r *Rack) relayOf(conn net.Conn) *relay {
	socket := fmt.Sprintf("socket:[%d]", farInode(conn))
	processes := map[*relay]int{}
	r.mu.Lock()
	for _, n := range r.Nodes {
		if n.process != nil {
			processes[n.relay] = n.PID()
		}
	}
	r.mu.Unlock()
	for relay, id := range processes {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", id)) // the pattern is well formed
		if slices.ContainsFunc(files, func(file string) bool {
			target, _ := os.Readlink(file) // it may have been closed
			return target == socket
		}) {
			return relay
		}
	}
	return newRelay(nil)
}

// farInode returns the inode of the other end of a connection on loopback, or 0 if that has
// gone. It asks as in sock_diag(7), since reading /proc/net/tcp takes many milliseconds.
func farInode(conn net.Conn) uint32 {
	const requestSize, inodeAt = unix.SizeofNlMsghdr + 56, unix.SizeofNlMsghdr + 68
	far, near := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	request := struct {
		unix.NlMsghdr
		Family, Protocol uint8
		_                uint16
		States           uint32
		Ports            [2][2]byte
		Addresses        [2][16]byte
		_                uint32
		Cookie           uint64
	}{
		NlMsghdr: unix.NlMsghdr{Len: requestSize, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST},
		Family:   unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), Cookie: ^uint64(0),
	}
	for i, end := range []*net.TCPAddr{far, near} {
		binary.BigEndian.PutUint16(request.Ports[i][:], uint16(end.Port))
		copy(request.Addresses[i][:], end.IP.To4())
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		panic(fmt.Sprintf("a relayed rack needs sock_diag: %v", err))
	}
	socket := os.NewFile(uintptr(fd), "sock_diag")
	defer socket.Close()
	text, _ := binary.Append(nil, binary.NativeEndian, request) // it has a fixed size
	reply := make([]byte, 1024)
	if _, err = socket.Write(text); err == nil {
		_, err = socket.Read(reply)
	}
	if err != nil || binary.NativeEndian.Uint16(reply[4:]) != unix.SOCK_DIAG_BY_FAMILY {
		return 0
	}
	return binary.NativeEndian.Uint32(reply[inodeAt:])
}
