package racktest

import (
	"net"
	"syscall"
	"testing"
)

func TestTheOtherEndOfAConnectionIsFound(t *testing.T) {
	l, err := net.Listen("tcp", FreeAddress(t))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	caller, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	raw, _ := caller.(*net.TCPConn).SyscallConn()
	var info syscall.Stat_t
	if _ = raw.Control(func(fd uintptr) { err = syscall.Fstat(int(fd), &info) }); err != nil || uint64(farInode(conn)) != info.Ino {
		t.Errorf("got inode %d, want %d: %v", farInode(conn), info.Ino, err)
	}
}

func TestGrowthSeesALeakUnderNoise(t *testing.T) {
	var flat, leaking []int
	for i := range 120 {
		noise := i * 7919 % 50
		flat, leaking = append(flat, min(i, 20)+noise), append(leaking, i+noise)
	}
	if early, late := Growth(flat); late-early > 5 {
		t.Errorf("a flat series goes from %d to %d", early, late)
	}
	if early, late := Growth(leaking); late-early < 50 {
		t.Errorf("a leak goes from %d to %d", early, late)
	}
}
