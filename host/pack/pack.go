// Package pack loads kernel packs: folders whose manifest adds tasks, or
// variants of existing tasks, with no rebuild. docs/packs.md is the manual.
//
// Loading reads only files inside the pack, and neither compiles nor runs its
// kernels: they become task.Programs, which drivers run in worker processes.
// A Pack does not change once loaded, and is safe for concurrent use.
package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/accelnode/accelnode/host/task"
)

// Manifest is the name of the file that describes a pack.
const Manifest = "pack.toml"

// A Pack is what a folder added to a registry.
type Pack struct {
	Dir string
	// Hash covers the manifest, sources and libraries. Each of the pack's
	// variants has it as its Pack.
	Hash string
	// Tasks names the tasks that the pack added or gave variants, in order.
	Tasks []string
	// Examples are the calls to check and time.
	Examples []Example
	// Scripts are the paths of the .star files at the top of the folder.
	Scripts []string
}

// Load adds a pack to tasks. A task that gains variants is replaced by a copy.
// After an error, tasks is as it was.
//
// A new task has no Go Reference. Its Native variant, if it has one, defines its
// result; so do the expected outputs of its examples.
func Load(dir string, tasks task.Registry) (*Pack, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer f.root.Close()
	text, err := f.text(Manifest)
	if err != nil {
		return nil, fmt.Errorf("%s is not a kernel pack: %w; accelnode kernels new NAME makes one", dir, err)
	}
	top, err := parse(filepath.Join(dir, Manifest), text)
	if err != nil {
		return nil, err
	}
	scripts, err := f.scripts()
	if err != nil {
		return nil, err
	}
	l := &loader{folder: f, tasks: maps.Clone(tasks), pack: &Pack{Dir: dir, Scripts: scripts}}
	for _, t := range top.tables("task") {
		l.addTask(t)
	}
	for _, t := range top.tables("variant") {
		l.addVariant(t)
	}
	if len(l.pack.Tasks) == 0 {
		top.fail("", "the manifest has no [[task]] and no [[variant]]")
	}
	if err := top.doc.finish(); err != nil {
		return nil, err
	}
	l.stamp(hex.EncodeToString(f.hash.Sum(nil)[:sha256.Size/2]))
	for _, e := range l.examples {
		l.addExample(e)
	}
	if err := top.doc.finish(); err != nil {
		return nil, err
	}
	maps.Copy(tasks, l.tasks)
	return l.pack, nil
}

// A loader holds a pack until all of it has been read.
type loader struct {
	*folder
	tasks    task.Registry
	pack     *Pack
	added    []addition
	examples []exampleEntry
}

// An addition is the variants that one entry of the manifest gives a task.
type addition struct {
	to       *task.Task
	variants []task.Variant
}

// own puts a task in the registry as one that this pack may change.
func (l *loader) own(t task.Task) *task.Task {
	if !slices.Contains(l.pack.Tasks, t.Name) {
		t.Variants = slices.Clone(t.Variants)
		l.tasks[t.Name], l.pack.Tasks = &t, append(l.pack.Tasks, t.Name)
	}
	return l.tasks[t.Name]
}

// stamp attaches the variants, now that the hash is known.
func (l *loader) stamp(hash string) {
	l.pack.Hash = hash
	for _, a := range l.added {
		if len(a.to.All()) == 0 {
			a.to.Version = hash
		}
		for _, v := range a.variants {
			v.Pack = hash
			a.to.Variants = append(a.to.Variants, v)
		}
	}
}
