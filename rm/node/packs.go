package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
)

// processPacks is the folder of the state directory for the packs of processes.
const processPacks = "process-packs"

func init() {
	handle(wire.LoadPack, func(c *Call, _ wire.Pack) []Need {
		return []Need{{c.Environment, wire.Write}, {device(wire.Any), wire.Write}}
	}, loadPack)
}

// code returns the tasks that the process can call, and the folders of its packs.
func (p *Process) code() (task.Registry, []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tasks, p.packs
}

func (p *Process) packFolder() string {
	return filepath.Join(p.node.dir, processPacks, p.Environment.Name)
}

func loadPack(_ context.Context, c *Call, q wire.Pack) (none wire.None, err error) {
	if !filepath.IsLocal(q.Name) {
		return none, wire.Errorf(wire.ErrUsage, "%.80q cannot name a pack", q.Name)
	}
	parent := filepath.Join(c.packFolder(), newID())
	dir := filepath.Join(parent, q.Name)
	if err = writeFiles(dir, q.Files); err == nil {
		err = c.addPack(dir)
	}
	if err != nil {
		return none, errors.New(strings.ReplaceAll(err.Error(), parent+"/", ""))
	}
	c.node.log.Info("pack loaded", "user", c.User, "name", q.Name)
	return none, nil
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		if !filepath.IsLocal(name) {
			return wire.Errorf(wire.ErrUsage, "%.80q is not inside the pack", name)
		}
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// addPack adds the pack in a folder of the node's to the process's tasks.
func (p *Process) addPack(dir string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	tasks := maps.Clone(p.tasks)
	if _, err := pack.Load(dir, tasks); err != nil {
		return err
	}
	p.tasks, p.packs = tasks, append(slices.Clone(p.packs), dir)
	return nil
}
