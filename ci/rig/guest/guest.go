// Package guest boots Debian's kernel in QEMU for a test, with no need of KVM
// or privilege, and runs shell commands in it. The guest's root is an initramfs
// with BusyBox and the files that the test names. It has no network.
//
// A Guest is safe for concurrent use, and is killed when its test ends.
// ci/tools/rig.sh fetches what it needs.
package guest

import (
	"cmp"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Config describes a guest.
type Config struct {
	// Files maps paths in the guest to files or folders on the host. Programs
	// and libraries bring the shared libraries that they need. /bin is on PATH.
	Files map[string]string
	// Modules are loaded in order, each after those whose symbols it needs.
	// Others must be named: ext4 wants crc32c_generic first, for example.
	Modules []string
	// Disks are raw images, which appear as /dev/vda, /dev/vdb and so on.
	Disks []string
	// Init is a script that process 1 runs last, such as an exec of another
	// init. Commands still run in the initramfs; /proc/1/root leads to the rest.
	Init string
	// Kernel and QEMU are further arguments for each.
	Kernel, QEMU []string
	// Inherit are open files for QEMU, where they are descriptors 3, 4 and so on.
	Inherit []*os.File
	// MiB is the size of memory, 512 by default.
	MiB int
}

// A Result is what a script left.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 after a signal
}

// A Guest is a running virtual machine.
type Guest struct {
	qemu    *exec.Cmd
	console string
	agent   *rpc.Client
	monitor *monitor
	killed  sync.Once
}

// patience bounds one script, so that a hang shows the console.
const patience = 8 * time.Minute

// Boot starts a guest and waits until its modules are loaded.
func Boot(t testing.TB, c Config) *Guest {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the guest borrows the host's libraries, so it needs an x86-64 host")
	}
	dir := t.TempDir()
	initrd := filepath.Join(dir, "initrd")
	if err := writeInitramfs(initrd, c, Build(t, "./ci/rig/guest/agent")); err != nil {
		t.Fatalf("make the guest's files: %v (`make tools` fetches its kernel)", err)
	}
	g := &Guest{console: filepath.Join(dir, "console")}
	console, err := os.Create(g.console)
	if err != nil {
		t.Fatal(err)
	}
	defer console.Close()
	agent, agentFile := Socket(t)
	qmp, qmpFile := Socket(t)
	defer agentFile.Close()
	defer qmpFile.Close()

	g.qemu = exec.Command("qemu-system-x86_64", c.arguments(initrd)...)
	g.qemu.Stdout, g.qemu.Stderr = console, console
	g.qemu.ExtraFiles = append(append(g.qemu.ExtraFiles, c.Inherit...), agentFile, qmpFile)
	// QEMU 7.2's PCI proxy uses heap memory that it has not set.
	g.qemu.Env = append(os.Environ(), "MALLOC_PERTURB_=255")
	g.qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := g.qemu.Start(); err != nil {
		t.Fatalf("%v (`make tools` installs it)", err)
	}
	_, _ = agentFile.Close(), qmpFile.Close() // so that QEMU's end is seen
	g.agent, g.monitor = rpc.NewClient(agent), newMonitor(qmp)
	t.Cleanup(func() {
		g.Kill()
		if t.Failed() {
			t.Logf("the guest's console:\n%s", g.Console())
		}
	})
	g.Must(t, "true")
	return g
}

func (c Config) arguments(initrd string) []string {
	kernel := append([]string{
		"console=ttyS0", "quiet", "panic=-1", "oops=panic",
		// These save time under emulation, or bear a host that is very busy.
		"mitigations=off", "cryptomgr.notests", "init_on_alloc=0", "no_timer_check", "tsc=reliable", "nowatchdog",
	}, c.Kernel...)
	fd := 3 + len(c.Inherit)
	args := []string{
		"-machine", "q35,accel=tcg,sata=off,smbus=off", "-cpu", "Nehalem,+rdrand", "-m", fmt.Sprint(cmp.Or(c.MiB, 512)),
		"-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-kernel", tool("vmlinux"), "-initrd", initrd, "-append", strings.Join(kernel, " "),
		"-chardev", fmt.Sprintf("socket,id=agent,fd=%d", fd),
		"-chardev", fmt.Sprintf("socket,id=qmp,fd=%d", fd+1), "-mon", "qmp,mode=control",
	}
	args = append(args, c.QEMU...) // an IOMMU must precede all PCI devices
	args = append(args, "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=agent")
	for _, disk := range c.Disks {
		args = append(args, "-drive", "if=virtio,format=raw,file="+strings.ReplaceAll(disk, ",", ",,"))
	}
	return args
}

// Run gives a script to the guest's shell, as root, and waits for its end and
// that of its output. An error means that the guest is dead or stuck.
func (g *Guest) Run(script string) (Result, error) {
	result := new(Result)
	select {
	case call := <-g.agent.Go("Shell.Run", script, result, nil).Done:
		if call.Error != nil {
			return Result{}, fmt.Errorf("run %q in the guest: %w", script, call.Error)
		}
		return *result, nil
	case <-time.After(patience):
		return Result{}, fmt.Errorf("run %q in the guest: no end after %v", script, patience)
	}
}

// Must runs a script that has to succeed at every step, and returns its output.
func (g *Guest) Must(t testing.TB, script string) string {
	t.Helper()
	r, err := g.Run("set -e; " + script)
	if err != nil {
		t.Fatal(err)
	}
	if r.Status != 0 {
		t.Fatalf("%s: status %d in the guest\n%s%s", script, r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Kill pulls the plug: what the guest's kernel has not sent to a disk is lost.
func (g *Guest) Kill() {
	g.killed.Do(func() {
		_ = g.qemu.Process.Kill() // it may have ended by itself
		_ = g.qemu.Wait()
	})
}

// Console returns what QEMU and the guest's kernel have printed.
func (g *Guest) Console() string {
	text, _ := os.ReadFile(g.console)
	return string(text)
}

// Build compiles one of the project's commands, named from the root of the
// repository, for the guest. It returns the program's path on the host.
func Build(t testing.TB, pkg string) string { return compile(t, pkg, "build") }

// BuildTest is Build for a package's tests, with the build tag "guest".
func BuildTest(t testing.TB, pkg string) string {
	return compile(t, pkg, "test", "-c", "-vet=off", "-tags=guest")
}

func compile(t testing.TB, pkg string, verb ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), filepath.Base(pkg))
	cmd := exec.Command("go", append(verb, "-buildvcs=false", "-ldflags=-s", "-o", program, pkg)...)
	cmd.Dir = root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", pkg, err, out)
	}
	return program
}

// Socket returns a connection, and its other end as a file for Config.Inherit.
// Both are closed when the test ends.
func Socket(t testing.TB) (*net.UnixConn, *os.File) {
	t.Helper()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	near, far := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer near.Close()
	conn, err := net.FileConn(near)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = conn.Close(), far.Close() })
	return conn.(*net.UnixConn), far
}

func root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../..")
}

func tool(name string) string { return filepath.Join(root(), ".tools/guest", name) }
