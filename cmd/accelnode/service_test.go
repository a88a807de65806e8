package main

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/accelnode/accelnode/rm/service"
)

// beside makes the node on st the machine's service.
func (p *process) beside(variables ...string) *process {
	return p.with(append([]string{nodeVariable + "=", service.Variable + "=st", "SLURM_JOB_ID="}, variables...)...)
}

func TestRunUsesTheService(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	node := f.serve("")
	f.write("in.y4m", generate("moving", 32, 32, 2, "420jpeg").y4m())
	f.write("boards.toml", []byte("boards = ['usb:absent']"))
	f.command("kernels new mine").wait(exitDone)
	const job, there, here = "run predict in.y4m -o - --on cpu ", "running on this machine's service; --node none", "running here"
	want := f.command(job).succeeds()
	for _, c := range []struct {
		flags, variable, says string
		served                int
	}{
		{"", "", there, 1},
		{"--node none", "", "", 0},
		{"", nodeVariable + "=none", "", 0},
		{"--node st", "SLURM_JOB_ID=7", "", 1},
		{"", "SLURM_JOB_ID=7", here, 0},
		{"-o cost=store:cost", "SLURM_JOB_ID=7", there, 1},
		{"--pack mine", "", here, 0},
	} {
		before := len(f.jobs())
		p := f.command("%s", job+c.flags).beside(strings.Fields(c.variable)...)
		p.wait(exitDone)
		said, served := p.stderr.String(), len(f.jobs())-before
		if !bytes.Equal(p.stdout.Bytes(), want) || served != c.served || !strings.Contains(said, c.says) || (said == "") != (c.says == "") {
			t.Errorf("%+v: the service ran %d jobs, and the run said %q", c, served, said)
		}
	}
	p := f.command("run predict in.y4m -o - --on fpga").beside("ACCELNODE_BOARDS=boards.toml")
	if p.wait(exitFailed); !strings.Contains(p.stderr.String(), "your boards in boards.toml") {
		t.Errorf("with a board of the user's own: %s", &p.stderr)
	}
	if !bytes.Contains(f.command("store ls").beside().succeeds(), []byte("cost")) {
		t.Error("store ls does not ask the service")
	}

	f.check(node.Process.Kill()) // which leaves its socket
	until(func() bool { return f.command("status --node st").Run() != nil })
	f.command(job).beside().succeeds()
}

// systemd returns the path of a socket for notices, and a function that awaits the next.
func (f folder) systemd() (path string, next func() string) {
	socket, err := net.ListenPacket("unixgram", "") // the kernel picks an abstract name
	f.check(err)
	f.t.Cleanup(func() { _ = socket.Close() })
	return socket.LocalAddr().String(), func() string {
		text := make([]byte, 100)
		f.check(socket.SetReadDeadline(time.Now().Add(time.Minute))) // which only turns a hang into a failure
		n, _, err := socket.ReadFrom(text)
		f.check(err)
		return string(text[:n])
	}
}

func TestServeAnswersToSystemd(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	socket, next := f.systemd()
	p := f.command("serve --state st").with("NOTIFY_SOCKET="+socket, "WATCHDOG_USEC=200000")
	f.check(p.Start())
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1"} {
		if got := next(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	f.check(p.Process.Signal(syscall.SIGTERM))
	until(func() bool { return next() == "STOPPING=1" })
	p.wait(exitDone)
}

func TestASilentNodeIsNotVouchedFor(t *testing.T) {
	f := newFolder(t)
	socket, next := f.systemd()
	t.Setenv("NOTIFY_SOCKET", socket)
	node, err := net.Listen("unix", f.path("node.sock"))
	f.check(err)
	defer node.Close()
	ctx, stop := context.WithCancel(t.Context())
	go service.Supervise(ctx, f.dir, slog.New(slog.DiscardHandler))
	for range 2 {
		conn, err := node.Accept()
		f.check(err)
		f.check(conn.Close())
	}
	if stop(); next() != "STOPPING=1" {
		t.Error("a node that never answered was called ready")
	}
}

func TestCompletionAndManPages(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for line, want := range map[string]string{"run pre": "predict\n", "run predict in.y4m --sea": "--search\t", "plan predict --thr": "--threads\t"} {
		p := f.command("__complete %s", line)
		if p.wait(exitDone); !strings.HasPrefix(p.stdout.String(), want) {
			t.Errorf("%s is completed as %q", line, &p.stdout)
		}
	}
	f.command("man .").succeeds()
	if !bytes.Contains(f.read("accelnode-tag-grant.1"), []byte(`\-\-rights`)) || !bytes.Contains(f.read("accelnode.1"), []byte(`accelnode\-run(1)`)) {
		t.Error("a page lacks a flag or a command")
	}
	if _, err := os.Stat(f.path("accelnode-man.1")); err == nil {
		t.Error("a hidden command has a page")
	}
	if got := roff(".a\n'b\\c\n.d"); got != "\\&.a\n\\(aqb\\ec\n\\&.d\n" {
		t.Errorf("text is escaped as %q", got)
	}
}
