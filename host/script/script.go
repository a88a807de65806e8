// Package script builds graphs from Starlark. A script's main function takes
// inputs, then options after *, and returns named outputs. Its signature and
// docstring describe the job to users, and every task is a built-in function.
//
// Only a function that spawn runs sees data, and no script can reach a file. Every
// mistake is reported as one line that starts with the script's name and line.
// A Job is safe for concurrent use.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/textfile"
)

// The limits on a script.
const (
	MaxBytes = 1 << 20
	MaxSteps = 20_000_000 // for loading it, and again for each graph and each spawned call
)

// A Job is a loaded script.
type Job struct {
	Name    string   `json:"name"`
	Summary string   `json:"summary"`
	Doc     string   `json:"doc,omitempty"`
	Inputs  []Entry  `json:"inputs"`
	Options []Option `json:"options"`
	// Outputs are those that the docstring lists. The graph has the real ones.
	Outputs []Entry `json:"outputs"`
	// Examples are the layouts to synthesise for inputs that are not video.
	Examples map[string]stream.Layout `json:"-"`

	main    *starlark.Function
	globals starlark.StringDict
	tasks   task.Registry
	text    string
}

// An Entry is an input or output, with its line of the docstring.
type Entry struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
	// Optional marks an input that may be left out. Those come last.
	Optional bool `json:"optional,omitempty"`
}

// Load reads a script and runs its top level. The base of file names the job,
// and the script in errors.
func Load(ctx context.Context, file string, source io.Reader, tasks task.Registry) (*Job, error) {
	file = filepath.Base(file)
	text, err := textfile.Read(file, source, MaxBytes)
	if err != nil {
		return nil, err
	}
	var globals starlark.StringDict
	err = execute(ctx, func(thread *starlark.Thread) (err error) {
		dialect := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}
		globals, err = starlark.ExecFileOptions(dialect, thread, file, text, builtins(tasks))
		return err
	})
	if err != nil {
		return nil, err
	}
	main, ok := globals["main"].(*starlark.Function)
	if !ok {
		return nil, fmt.Errorf("%s has no main function; add one, such as def main(video)", file)
	}
	j := &Job{Name: strings.TrimSuffix(file, filepath.Ext(file)), main: main, globals: globals, tasks: task.Registry{}, text: text}
	maps.Copy(j.tasks, tasks)
	j.tasks[spawnName] = j.spawnTask()
	if err := cmp.Or(j.describe(), j.readExamples(globals)); err != nil {
		return nil, fmt.Errorf("%s: %w", j.At(), err)
	}
	return j, nil
}

// Tasks returns the tasks with which the job's graphs decode: those that it was
// loaded with, and its own spawn. The caller must not change them.
func (j *Job) Tasks() task.Registry { return j.tasks }

// Source returns the name and the text with which Load makes the same job again.
func (j *Job) Source() (file, text string) { return j.main.Position().Filename(), j.text }

// At returns the file and line of main.
func (j *Job) At() string { return line(j.main.Position()) }

// Takes reports whether the job can be given that many inputs.
func (j *Job) Takes(inputs int) bool {
	return inputs == len(j.Inputs) || inputs < len(j.Inputs) && j.Inputs[inputs].Optional
}

// describe fills in the job from the signature and docstring of main.
func (j *Job) describe() error {
	if j.main.HasVarargs() || j.main.HasKwargs() {
		return errors.New("main cannot take *args or **kwargs; name each input, then put a bare * before the options")
	}
	doc := parseDoc(j.main.Doc())
	j.Summary, j.Doc, j.Outputs = doc.summary, doc.body, doc.outputs
	j.Inputs, j.Options = []Entry{}, []Option{}
	for i := range j.main.NumParams() {
		name, _ := j.main.Param(i)
		entry, preset := Entry{Name: name, Doc: find(doc.params, name)}, j.main.ParamDefault(i)
		switch {
		case i >= j.main.NumParams()-j.main.NumKwonlyParams():
			option, err := newOption(entry, preset)
			if err != nil {
				return err
			}
			j.Options = append(j.Options, option)
		case preset != nil && preset != starlark.None:
			return fmt.Errorf("input %q has a default other than None; to make it an option, put a bare * before it", name)
		default:
			entry.Optional = preset != nil
			j.Inputs = append(j.Inputs, entry)
		}
	}
	return nil
}

type silenceKey struct{}

// Silently returns a context in which scripts print nothing, for graphs that the user did not ask for.
func Silently(ctx context.Context) context.Context { return context.WithValue(ctx, silenceKey{}, true) }

// execute runs Starlark code until it ends, ctx ends or it passes MaxSteps.
func execute(ctx context.Context, run func(*starlark.Thread) error) error {
	thread := &starlark.Thread{
		OnMaxSteps: func(thread *starlark.Thread) {
			thread.Cancel(fmt.Sprintf("it passed the limit of %d steps; look for a loop that never ends", MaxSteps))
		},
		Load: func(*starlark.Thread, string) (starlark.StringDict, error) {
			return nil, errors.New("a script is one file; copy into it what it needs")
		},
	}
	if ctx.Value(silenceKey{}) != nil {
		thread.Print = func(*starlark.Thread, string) {}
	}
	thread.SetMaxExecutionSteps(MaxSteps)
	defer context.AfterFunc(ctx, func() { thread.Cancel("interrupted") })()
	defer watchMemory(thread)()
	err := run(thread)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return locate(err)
}

// A placedError is a mistake at a line of a script.
type placedError struct {
	at, message string
	cause       error
}

func (e *placedError) Error() string { return e.at + ": " + e.message }
func (e *placedError) Unwrap() error { return e.cause }

// locate gives every kind of Starlark error the form file:line: message.
func locate(err error) error {
	if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		if text, ok := strings.CutPrefix(e.Msg, "fail: --"); ok {
			flag, problem, _ := strings.Cut(text, " ")
			return &OptionError{flag, problem}
		}
		if inner, ok := errors.AsType[*placedError](err); ok { // from a function that this one spawned
			return inner
		}
		at, message := innermost(e.CallStack), e.Msg
		// The graph has already put the place before its own errors.
		for _, prefix := range []string{at + ": ", "fail: ", "Starlark computation cancelled: "} {
			message = strings.TrimPrefix(message, prefix)
		}
		return &placedError{at, adviseOnOrder(message), err}
	}
	if e, ok := errors.AsType[syntax.Error](err); ok {
		return &placedError{line(e.Pos), e.Msg, err}
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return &placedError{line(list[0].Pos), list[0].Msg, err}
	}
	return err
}

// innermost returns the line of the script that a stack has reached.
func innermost(stack starlark.CallStack) string {
	depth := 0
	for depth < len(stack)-1 && builtIn(stack.At(depth).Pos) {
		depth++
	}
	return line(stack.At(depth).Pos)
}

// builtIn reports whether a position is in a built-in function, which is no line of the script.
func builtIn(p syntax.Position) bool { return p.Line == 0 || p.Filename() == libraryFile }

func line(p syntax.Position) string { return fmt.Sprintf("%s:%d", p.Filename(), p.Line) }
