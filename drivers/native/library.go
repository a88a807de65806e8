package native

import (
	"context"
	"fmt"
	"os"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/pack/abi"
	"github.com/accelnode/accelnode/host/task"
)

// libraries holds the handles of what has been loaded.
type libraries map[origin]uintptr

type origin struct{ file, source string }

// find returns the address of a program's function.
func (l libraries) find(ctx context.Context, p *task.Program) (uintptr, error) {
	from := origin{p.File, p.Source}
	if l[from] == 0 {
		handle, err := from.open(ctx)
		if err != nil {
			return 0, err
		}
		l[from] = handle
	}
	function, err := purego.Dlsym(l[from], abi.SymbolPrefix+p.Entry)
	if err != nil {
		return 0, fmt.Errorf("%s has no kernel %s; define it with AN_KERNEL(%[2]s, tile) from this version's %s, or set entry in the manifest", p.File, p.Entry, abi.HeaderName)
	}
	return function, nil
}

func (o origin) open(ctx context.Context) (handle uintptr, err error) {
	path := o.file
	if o.source != "" {
		library, err := build(ctx, o)
		if err != nil {
			return 0, err
		}
		if path, err = inMemory(library); err != nil {
			return 0, fmt.Errorf("load %s: %w", o.file, err)
		}
	}
	defer worker.SaveSignals()()
	if handle, err = purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL); err != nil {
		return 0, fmt.Errorf("load %s: %w; it must be a shared library for this machine", o.file, err)
	}
	return handle, nil
}

// inMemory returns a path for some bytes. Their file stays open, since the
// loader takes a path that it has seen for the same library.
func inMemory(data []byte) (string, error) {
	fd, err := unix.MemfdCreate("accelnode-kernel", unix.MFD_CLOEXEC)
	if err != nil {
		return "", err
	}
	path := fmt.Sprintf("/proc/self/fd/%d", fd)
	return path, os.WriteFile(path, data, 0)
}
