package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/plan"
)

// maxSettings is the most combinations of parameters that a request may have.
const maxSettings = 1000

var errNoData = errors.New("there is no suitable data")

// A Case is a call, and a way to get its inputs.
type Case struct {
	Call *task.Call
	Data string // says where the inputs come from

	example *pack.Example                                // if the call is just as a pack gives it
	fill    func(context.Context, []stream.View) error   // writes over generated inputs
	whole   func(context.Context) ([]stream.View, error) // or else gives all of each input
}

// inputs returns the Fill and Content of the case's workloads.
func (c Case) inputs(ctx context.Context) (func([]stream.View) error, conform.Content, error) {
	if c.whole == nil {
		return func(in []stream.View) error { return c.fill(ctx, in) }, conform.Smooth, nil
	}
	streams, err := c.whole(ctx)
	return func(in []stream.View) error {
		for i, t := range c.Call.In {
			edge := c.Call.Reads[i].Edge
			stream.Fill(in[i], t.Elem, edge.Value, t.Sizes())
			stream.Gather(in[i], streams[i], edge.Rule, t.Sizes())
		}
		return nil
	}, conform.Flat, err
}

// A Request says which calls are wanted.
type Request struct {
	Tasks task.Registry
	Packs []*pack.Pack
	// Names are the tasks. With none, they are those of the packs, or else all.
	Names []string
	// Jobs supply the usual calls, by their graphs over a clip. In one with
	// several inputs, each that is named like an output of an earlier one gets that.
	Jobs []*script.Job
	// ForCores are calls that suit FPGA cores, which join the usual ones.
	ForCores []*task.Call
	// Clips are synthesised for the jobs, unless there are Inputs.
	Clips []Clip
	// Inputs are the user's: one for the jobs or for every port, or one for each port.
	Inputs []Input
	// Params are values of tasks' parameters and jobs' options, as users type
	// them. Every combination is taken.
	Params map[string][]string
	// Every asks for each distinct call that the jobs make of a task, such as
	// those for chroma. Otherwise the first stands for them all.
	Every bool
	// LeftOut is told of each built-in task that was not named and takes none of the data.
	LeftOut func(why error)
}

// An Input is the start of a user's file.
type Input struct {
	Name string
	*media.Memory
}

// Cases returns the distinct calls of a request, in order of task.
func (r Request) Cases(ctx context.Context) ([]Case, error) {
	tasks, err := r.chosen()
	if err != nil {
		return nil, err
	}
	settings, err := r.settings(tasks)
	if err != nil {
		return nil, err
	}
	var cases []Case
	seen := map[string]bool{}
	for _, setting := range settings {
		chains, err := r.chains(ctx, setting)
		if err != nil {
			return nil, err
		}
		for _, t := range tasks {
			found, err := r.casesOf(t, chains, setting)
			if errors.Is(err, errNoData) && len(r.Names) == 0 && t.Reference != nil {
				if !seen[t.Name] {
					r.LeftOut(err)
				}
				seen[t.Name] = true
			} else if err != nil {
				return nil, err
			}
			for _, c := range found {
				if key := c.key(); !seen[key] {
					seen[key], cases = true, append(cases, c)
				}
			}
		}
	}
	slices.SortStableFunc(cases, func(a, b Case) int { return slices.Index(tasks, a.Call.Task) - slices.Index(tasks, b.Call.Task) })
	return cases, nil
}

// key is the same for cases that exercise the same code on the same data.
func (c Case) key() string {
	key := fmt.Append(nil, c.Call, c.Call.Reads, c.Call.Writes)
	for _, t := range c.Call.In {
		key = fmt.Append(key, t.Elem)
	}
	if c.fill != nil {
		key = append(key, c.Data...)
	}
	return string(key)
}

func (r Request) chosen() (tasks []*task.Task, err error) {
	names := r.Names
	for _, p := range r.Packs {
		if len(r.Names) == 0 {
			names = slices.Concat(names, p.Tasks)
		}
	}
	if len(names) == 0 {
		return slices.DeleteFunc(r.Tasks.Sorted(), func(t *task.Task) bool { return t.Spawn != nil }), nil
	}
	for _, name := range names {
		if r.Tasks[name] == nil {
			return nil, usagef("no task is named %q; accelnode kernels lists them", name)
		}
		if r.Tasks[name].Spawn != nil {
			return nil, usagef("%s has no kernel of its own, but runs graphs of other tasks; name those, or time a job with run --report", name)
		}
		tasks = append(tasks, r.Tasks[name])
	}
	return tasks, nil
}

// settings returns each combination of the parameters' values.
func (r Request) settings(tasks []*task.Task) ([]map[string]string, error) {
	settings := []map[string]string{{}}
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		ofTask := func(t *task.Task) bool {
			return slices.ContainsFunc(t.Params, func(p task.Param) bool { return p.Name == name })
		}
		if !slices.ContainsFunc(tasks, ofTask) && !slices.ContainsFunc(r.Jobs, func(j *script.Job) bool { return hasOption(j, name) }) {
			return nil, usagef("none of these tasks has a parameter %q; accelnode kernels TASK shows a task's", name)
		}
		if len(settings)*len(r.Params[name]) > maxSettings {
			return nil, usagef("the parameters have more than the limit of %d combinations", maxSettings)
		}
		var more []map[string]string
		for _, setting := range settings {
			for _, value := range r.Params[name] {
				setting[name] = value
				more = append(more, maps.Clone(setting))
			}
		}
		settings = more
	}
	return settings, nil
}

// chains builds the jobs' graphs over each clip, or over the user's one input.
// Several inputs get a chain each, with no jobs.
func (r Request) chains(ctx context.Context, setting map[string]string) (chains []*chain, err error) {
	if len(r.Inputs) > 1 {
		r.Jobs = nil
	}
	add := func(name string, source graph.Reader) {
		c := &chain{name: name, source: source, users: r.Inputs != nil}
		chains, err = append(chains, c), cmp.Or(err, c.build(ctx, r.Jobs, setting))
	}
	for _, in := range r.Inputs {
		add(in.Name, in.Memory)
	}
	for _, clip := range r.Clips {
		if r.Inputs == nil {
			add("a synthesised clip", clip.reader())
		}
	}
	return chains, err
}

// casesOf gathers the cases of one task, and gives them the setting. A task that
// no job calls and no example shows gets the sources as they are.
func (r Request) casesOf(t *task.Task, chains []*chain, setting map[string]string) (cases []Case, err error) {
	for _, c := range chains {
		found := c.cases(t)
		if !r.Every {
			found = found[:min(len(found), 1)]
		}
		cases = append(cases, found...)
	}
	for _, p := range r.Packs {
		for _, e := range p.Examples {
			if e.Call.Task.Name == t.Name && r.Inputs == nil {
				cases = append(cases, Case{Call: e.Call, Data: "the example at " + e.At, example: &e, fill: e.Fill})
			}
		}
	}
	for _, c := range r.ForCores {
		same := func(other Case) bool {
			return other.Call.String() == c.String() && other.Call.In[0].Elem == c.In[0].Elem
		}
		if c.Task.Name == t.Name && r.Inputs == nil && !slices.ContainsFunc(cases, same) {
			cases = append(cases, Case{Call: c, Data: "a generated scene", fill: func(context.Context, []stream.View) error { return nil }})
		}
	}
	guessed := cases == nil && r.Inputs == nil
	if guessed {
		for _, c := range chains {
			cases = append(cases, direct(t, c))
		}
	} else if cases == nil {
		cases = []Case{direct(t, chains...)}
	}
	for i := range cases {
		err := cases[i].bind(t, setting)
		var param *task.ParamError
		switch {
		case err == nil:
		case errors.As(err, &param):
			return nil, err
		case guessed:
			return nil, fmt.Errorf("%w for %s: give bench an --input, or its pack an example (%w)", errNoData, t.Name, err)
		default:
			return nil, fmt.Errorf("%w in %s: %w", errNoData, cases[i].Data, err)
		}
	}
	return cases, nil
}

// bind makes the case a call of t, which has every pack's variants, with the
// parameters that the setting names.
func (c *Case) bind(t *task.Task, setting map[string]string) (err error) {
	args := task.Args{}
	maps.Copy(args, c.Call.Args)
	for _, p := range t.Params {
		if text, ok := setting[p.Name]; ok {
			args[p.Name] = parseValue(p, text)
		}
	}
	was := c.Call
	if c.Call, err = t.Call(args, was.In...); err == nil && !maps.Equal(c.Call.Args, was.Args) {
		c.example = nil // its expected outputs are for other parameters
	}
	return err
}

// parseValue leaves text that is no number as it is, for the task to refuse.
func parseValue(p task.Param, text string) task.Value {
	n, notInt := strconv.Atoi(text)
	x, notFloat := strconv.ParseFloat(text, 64)
	switch {
	case p.Default.Kind == task.TextKind || notFloat != nil:
		return task.Text(text)
	case notInt == nil:
		return task.Int(n)
	}
	return task.Float(x)
}

func usagef(format string, args ...any) error { return plan.UsageError(fmt.Sprintf(format, args...)) }
