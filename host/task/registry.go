package task

import (
	"maps"
	"slices"
)

// A Registry finds tasks by name, for scripts and for decoding graphs.
type Registry map[string]*Task

// NewRegistry returns a registry of the given tasks.
func NewRegistry(tasks ...*Task) Registry {
	r := make(Registry, len(tasks))
	for _, t := range tasks {
		r[t.Name] = t
	}
	return r
}

// Sorted returns the tasks in order of name.
func (r Registry) Sorted() []*Task {
	tasks := make([]*Task, 0, len(r))
	for _, name := range slices.Sorted(maps.Keys(r)) {
		tasks = append(tasks, r[name])
	}
	return tasks
}
