package main

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
)

// storePrefix marks a word of a job's line as the name of a stored object.
const storePrefix = string(wire.Store) + ":"

func isStored(word string) bool { return strings.HasPrefix(word, storePrefix) }

// storedObject reads [store:][OWNER/]NAME.
func storedObject(c *client.Client, word string) (wire.Object, error) {
	if c == nil {
		return wire.Object{}, needsNode(word)
	}
	o, name := c.Object(wire.Store, ""), strings.TrimPrefix(word, storePrefix)
	if owner, rest, ok := strings.Cut(name, "/"); ok {
		o.Owner, name = owner, rest
	}
	o.Name = name
	return o, cmp.Or(wire.CheckName(o.Name), wire.CheckName(o.Owner))
}

func needsNode(word string) error {
	return usagef("%s is on a node, so it takes run or submit with --node; for a file of that name, give ./%[1]s", word)
}

// openInputs opens the inputs that are files, and asks the node about those that are stored.
func (p *prepared) openInputs(ctx context.Context, o *runOptions) (sources []graph.Source, err error) {
	sources = make([]graph.Source, len(p.line.inputs))
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	for i, word := range p.line.inputs {
		if !isStored(word) {
			continue
		}
		object, err := storedObject(o.client, word)
		if err != nil {
			return nil, err
		}
		if sources[i], err = o.client.StoredRef(ctx, object, o.files.Raw, o.files.Salvage); err != nil {
			return nil, err
		}
		if sources[i], err = p.fetchContainer(ctx, o, word, object, sources[i]); err != nil {
			return nil, err
		}
	}
	files, err := media.OpenAll(ctx, slices.DeleteFunc(slices.Clone(p.line.inputs), isStored), o.files)
	if err != nil {
		return nil, err
	}
	for _, in := range files {
		p.files, sources[slices.Index(sources, nil)] = append(p.files, in), in.Source()
	}
	return sources, nil
}

// checkFiles reports an input file that did not hold good through a run.
func (p *prepared) checkFiles() error {
	for _, in := range p.files {
		if err := in.Check(); err != nil {
			return err
		}
	}
	return nil
}

// storeOutput binds a target to the store.
func (p *prepared) storeOutput(c *client.Client, t target) error {
	object, err := storedObject(c, t.path)
	if isStored(p.line.name) && err == nil {
		if job, _ := storedObject(c, p.line.name); job == object {
			return usagef("%s is the script of this job; choose another name for the output", t.path)
		}
	}
	p.Outputs[t.Name] = client.Ref{Object: object}
	return err
}

// A fetcher copies a command's stored script and packs to a folder, until close.
type fetcher struct {
	cmd    *cobra.Command
	client *client.Client
	dir    string
}

func (f *fetcher) close() {
	if f.client != nil {
		f.client.Close()
		_ = os.RemoveAll(f.dir) // the command's own result is the one to tell
	}
}

// find returns a stored object, and a path for it that has its name.
func (f *fetcher) find(word string) (o wire.Object, stored wire.Stored, path string, err error) {
	if f.client == nil {
		var node nodeFlags
		node.address, _ = f.cmd.Flags().GetString("node") // a command with no such flags takes the variable
		node.tags, _ = f.cmd.Flags().GetStringArray("tag-file")
		if node.node() == "" {
			return o, stored, "", needsNode(word)
		}
		if f.client, err = node.dial(f.cmd.Context()); err != nil {
			return o, stored, "", err
		}
		if f.dir, err = os.MkdirTemp("", "accelnode-"); err != nil {
			return o, stored, "", err
		}
	}
	if o, err = storedObject(f.client, word); err == nil {
		stored, err = f.client.Stat(f.cmd.Context(), o)
	}
	return o, stored, filepath.Join(f.dir, stored.ID, cmp.Or(strings.TrimLeft(o.Name, "."), "stored")), err
}

// packs points each --pack store:NAME to a copy.
func (f *fetcher) packs() error {
	flag := f.cmd.Flag("pack").Value.(pflag.SliceValue)
	dirs := flag.GetSlice()
	for i, word := range dirs {
		if !isStored(word) {
			continue
		}
		o, stored, dir, err := f.find(word)
		if err == nil && stored.Format != wire.Folder {
			return usagef("%s is not a pack; store one with accelnode store put NAME DIR", word)
		}
		if dirs[i] = dir; err == nil && os.Mkdir(filepath.Dir(dir), 0o700) == nil { // or else it was named before
			err = f.client.GetFolder(f.cmd.Context(), o, dir)
		}
		if err != nil {
			return err
		}
	}
	return flag.Replace(dirs)
}

// job loads a built-in job, a script or a stored script.
func (f *fetcher) job(name string, tasks task.Registry) (*script.Job, error) {
	ctx := f.cmd.Context()
	if !isStored(name) {
		return loadJob(ctx, name, tasks)
	}
	o, stored, path, err := f.find(name)
	if err != nil {
		return nil, err
	}
	if stored.Layout != nil || stored.Format != ".star" && stored.Format != "" || stored.Size > 4*script.MaxBytes {
		return nil, usagef("%s is not a script; name the job before its inputs", name)
	}
	var text bytes.Buffer
	if _, err := f.client.Get(ctx, o, &text); err != nil {
		return nil, err
	}
	return script.Load(ctx, strings.TrimSuffix(path, ".star")+".star", &text, tasks)
}
