package client

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/accelnode/accelnode/host/wire"
)

// Status lists jobs that the caller may read.
func (c *Client) Status(ctx context.Context, q wire.StatusRequest) (wire.StatusReply, error) {
	return Call(ctx, c, wire.Status, q)
}

// Cancel ends a job, and returns how it ended: it may have finished first.
func (c *Client) Cancel(ctx context.Context, id string) (wire.JobStatus, error) {
	return Call(ctx, c, wire.Cancel, id)
}

// Grant returns a tag for something that the caller owns, to hand on. Package
// rm/tag derives weaker ones from it.
func (c *Client) Grant(ctx context.Context, g wire.Grant) (string, error) {
	return Call(ctx, c, wire.GrantTag, g)
}

// Revoke ends a tag that the caller granted, or one derived from it, and all that
// are derived from that.
func (c *Client) Revoke(ctx context.Context, tag string) error {
	if tag == "" {
		return wire.Errorf(wire.ErrUsage, "the tag to revoke is empty")
	}
	return do(ctx, c, wire.RevokeTag, tag)
}

// RevokeAll ends every tag that the caller has granted.
func (c *Client) RevokeAll(ctx context.Context) error { return do(ctx, c, wire.RevokeTag, "") }

// List returns the objects in an environment. If its name is wire.Any, it returns
// the environments of its owner.
func (c *Client) List(ctx context.Context, environment wire.Object) ([]wire.Object, error) {
	return Call(ctx, c, wire.List, environment)
}

// Remove removes a live stream or a procedure, or ends the process of an environment.
func (c *Client) Remove(ctx context.Context, o wire.Object) error { return do(ctx, c, wire.Remove, o) }

// Define adds a protected procedure to this process's environment, and returns
// its name, for Job.Task and for tags.
func (c *Client) Define(ctx context.Context, p wire.Procedure) (wire.Object, error) {
	return c.Object(wire.Task, p.Name), do(ctx, c, wire.DefineTask, p)
}

// Definition returns a procedure as it was defined.
func (c *Client) Definition(ctx context.Context, task wire.Object) (wire.Procedure, error) {
	return Call(ctx, c, wire.ReadTask, task)
}

// LoadPack sends the kernel pack in a folder, so that this process's graphs can
// call its tasks. That takes the right to write devices.
func (c *Client) LoadPack(ctx context.Context, dir string) error {
	p, err := ReadPack(dir)
	if err == nil {
		err = do(ctx, c, wire.LoadPack, p)
	}
	if err != nil {
		return fmt.Errorf("send the pack %s: %w", dir, err)
	}
	return nil
}

// maxPack is the most bytes of files that fit a message, once encoded.
const maxPack = 11 << 20

// ReadPack returns the files of a pack, but for hidden ones.
func ReadPack(dir string) (wire.Pack, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return wire.Pack{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return wire.Pack{}, err
	}
	defer root.Close()
	p, total := wire.Pack{Name: filepath.Base(abs), Files: map[string][]byte{}}, int64(0)
	return p, fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		hidden := name != "." && err == nil && strings.HasPrefix(d.Name(), ".")
		if hidden && d.IsDir() {
			return fs.SkipDir
		}
		// A link that leaves the pack is no part of it.
		if info, outside := root.Stat(name); err == nil && !hidden && outside == nil && info.Mode().IsRegular() {
			if total += info.Size(); total > maxPack {
				return fmt.Errorf("its files have more than the limit of %d bytes; move out those that the manifest does not name", maxPack)
			}
			p.Files[name], err = root.ReadFile(name)
		}
		return err
	})
}
