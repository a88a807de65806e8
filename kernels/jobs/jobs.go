// Package jobs holds the built-in jobs. Each is an embedded script, with no
// power that a user's script lacks. Its functions are safe for concurrent use.
package jobs

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/task"
)

//go:embed *.star
var scripts embed.FS

// Names returns the names of the jobs, in order.
func Names() []string {
	names, _ := fs.Glob(scripts, "*.star") // the pattern is sound
	for i, file := range names {
		names[i] = strings.TrimSuffix(file, ".star")
	}
	return names
}

// All returns every job, predict first, since its calls are the usual ones.
func All(ctx context.Context, tasks task.Registry) ([]*script.Job, error) {
	var all []*script.Job
	for _, name := range Names() {
		job, err := Load(ctx, name, tasks)
		if err != nil {
			return nil, err
		}
		at := len(all)
		if name == "predict" {
			at = 0
		}
		all = slices.Insert(all, at, job)
	}
	return all, nil
}

// Load returns the named job, which calls tasks of the given registry.
func Load(ctx context.Context, name string, tasks task.Registry) (*script.Job, error) {
	file, err := scripts.Open(name + ".star")
	if err != nil {
		return nil, fmt.Errorf("no job is named %q; the built-in jobs are %s, and a script's name ends in .star", name, strings.Join(Names(), ", "))
	}
	defer file.Close()
	return script.Load(ctx, name+".star", file, tasks)
}
