// Package doctor describes this machine: its devices, and whatever else jobs
// need. For what is missing or denied, it gives the cause and the remedy.
// It changes nothing but the cache, and is safe for concurrent use.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/rm/mem"
)

// Examine returns a finding for each thing that jobs need. scratch is the
// folder for spills, or "" for the default, and boardNames are as in rm.Config.
// It fails only for a mistake in those, or when ctx ends.
func Examine(ctx context.Context, scratch string, boardNames []string) ([]drivers.Finding, error) {
	attached, named, err := boards("/", boardNames)
	if err != nil {
		return nil, err
	}
	devices, err := opencl.Diagnose(ctx)
	findings := slices.Concat([]drivers.Finding{cores(), memory()}, devices, attached)
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))[0]
	return append(findings,
		program(ctx, "ffmpeg", "ffmpeg", "-version", "MP4, MKV and the like cannot be read or written", "sudo apt install ffmpeg"),
		program(ctx, "C compiler", compiler, "--version", "packs' C kernels cannot be compiled", "sudo apt install gcc && export CC=gcc"),
		simulator(),
		tracing(named),
		folder("cache", drivers.CacheDir(), true, "kernels and measurements are not kept", `export ACCELNODE_CACHE="$(mktemp -d)"`),
		folder("scratch", mem.SpillDir(scratch), false, "a job that must spill fails", `export TMPDIR="$HOME"`),
	), err
}

func cores() drivers.Finding {
	f := drivers.Finding{Subject: "cpu", State: drivers.Present}
	f.Cause = fmt.Sprintf("%s, threads: %d", cpuModel(), runtime.GOMAXPROCS(0))
	if runtime.GOMAXPROCS(0) < runtime.NumCPU() {
		f.Cause += fmt.Sprintf(", as the cgroup or GOMAXPROCS allows, of %d", runtime.NumCPU())
	}
	return f
}

func memory() drivers.Finding {
	f := drivers.Finding{Subject: "memory", State: drivers.Present}
	limit := "no cgroup limit"
	if n, err := memlimit.FromCgroup(); err == nil {
		limit = "the cgroup allows " + humanize.IBytes(n)
	}
	f.Cause = fmt.Sprintf("%s; a job takes at most %s by default", limit, humanize.IBytes(uint64(mem.Available()/2)))
	return f
}

// program runs a tool for its version. loss says what fails without it.
func program(ctx context.Context, subject, name, flag, loss, fix string) drivers.Finding {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, flag)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return failure(subject, err, loss, fix)
	}
	version, _, _ := strings.Cut(string(out), "\n")
	version, _, _ = strings.Cut(version, " Copyright")
	return drivers.Finding{Subject: subject, State: drivers.Present, Cause: cmd.Path + ", " + version}
}

// folder writes a file in dir, and gives its free space.
func folder(subject, dir string, create bool, loss, fix string) drivers.Finding {
	if create {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return failure(subject, err, loss, fix)
		}
	}
	file, err := os.CreateTemp(dir, "accelnode-doctor")
	if err != nil {
		return failure(subject, fmt.Errorf("write in %s: %w", dir, errors.Unwrap(err)), loss, fix)
	}
	var disk unix.Statfs_t
	_, err = file.WriteString(subject)
	if err = cmp.Or(err, unix.Statfs(dir, &disk), file.Close(), os.Remove(file.Name())); err != nil {
		return failure(subject, err, loss, fix)
	}
	f := drivers.Finding{Subject: subject, State: drivers.Present}
	f.Cause = fmt.Sprintf("%s, %s free", dir, humanize.IBytes(disk.Bavail*uint64(disk.Bsize)))
	if disk.Type == unix.TMPFS_MAGIC {
		f.Cause += ", in memory and not on a disk"
	}
	return f
}

func failure(subject string, err error, loss, fix string) drivers.Finding {
	f := drivers.Finding{Subject: subject, State: drivers.Unknown, Cause: fmt.Sprintf("%v, so %s", err, loss), Fix: fix}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		f.State = drivers.Absent
	case errors.Is(err, fs.ErrPermission), errors.Is(err, unix.EROFS):
		f.State = drivers.Denied
	}
	return f
}
