package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
)

// variable is set in the environment of a worker.
const variable = "ACCELNODE_SANDBOX"

// outOfTime is the exit status of a worker that has used up its CPU time.
const outOfTime = 24

var tasks func() task.Registry

// Register gives workers their tasks: builtIn returns a new registry of those that
// the node has. In a worker, it serves the node and never returns.
func Register(builtIn func() task.Registry) {
	if tasks = builtIn; os.Getenv(variable) == "" {
		return
	}
	if err := serve(); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
	os.Exit(0)
}

func serve() error {
	late := make(chan os.Signal, 1)
	signal.Notify(late, unix.SIGXCPU)
	go func() {
		<-late
		os.Exit(outOfTime)
	}()
	var pages [6]uint64 // the last counts data and stack
	statm, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(statm), &pages[0], &pages[1], &pages[2], &pages[3], &pages[4], &pages[5])
	}
	questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for err == nil {
		var q question
		if err := questions.Decode(&q); err != nil {
			return err
		}
		if err = q.impose(pages[5] * uint64(os.Getpagesize())); err == nil {
			err = answers.Encode(q.answer())
		}
	}
	return err
}

// impose caps this process, which took some bytes before it did any work.
func (c Caps) impose(idle uint64) error {
	var used unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &used); err != nil {
		return err
	}
	debug.SetMemoryLimit(int64(c.Memory) / 2) // so that garbage does not count
	until := time.Duration(used.Utime.Nano()+used.Stime.Nano()) + c.Time
	return errors.Join(limit(unix.RLIMIT_CPU, uint64(until/time.Second)+1), limit(unix.RLIMIT_DATA, idle+uint64(c.Memory)), limit(unix.RLIMIT_CORE, 0))
}

func limit(resource int, to uint64) error {
	var l unix.Rlimit
	if err := unix.Getrlimit(resource, &l); err != nil {
		return err
	}
	l.Cur = min(to, l.Max)
	return unix.Setrlimit(resource, &l)
}

func (q question) answer() (a answer) {
	before := allocated()
	var err error
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the node cannot take this job, since preparing it panicked: %v", p)
		}
		a.Allocated, a.Err = allocated()-before, wire.Portable(err)
	}()
	switch {
	case q.Load != nil:
		a.Inputs, err = q.Load.inputs()
	case q.Build != nil:
		a.Graph, err = q.Build.build()
	case q.Expand != nil:
		a.Report, err = q.Expand.run()
	default:
		a.Spawns, err = q.Trial.try()
	}
	return a
}

func allocated() int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// Tasks returns the registered tasks, with those of the packs in some folders.
func Tasks(packs ...string) (task.Registry, error) {
	all := tasks()
	for _, dir := range packs {
		if _, err := pack.Load(dir, all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Script) load() (*script.Job, error) {
	all, err := Tasks(s.Packs...)
	if err != nil {
		return nil, err
	}
	return script.Load(context.Background(), s.Name, strings.NewReader(s.Text), all)
}

func (s *Script) inputs() (names []string, err error) {
	job, err := s.load()
	if err != nil {
		return nil, err
	}
	for _, in := range job.Inputs {
		names = append(names, in.Name)
	}
	return names, nil
}

func (s *Script) build() ([]byte, error) {
	job, err := s.load()
	if err != nil {
		return nil, err
	}
	var layouts []stream.Layout
	for _, in := range job.Inputs[:min(len(s.Inputs), len(job.Inputs))] {
		layout, ok := s.Inputs[in.Name]
		if !ok {
			return nil, wire.Errorf(wire.ErrUsage, "%s needs its input %q", s.Name, in.Name)
		}
		layouts = append(layouts, layout)
	}
	if !job.Takes(len(s.Inputs)) {
		return nil, wire.Errorf(wire.ErrUsage, "%s was given the wrong number of inputs", s.Name)
	}
	g, err := job.Graph(context.Background(), layouts, s.Options)
	if err != nil {
		return nil, err
	}
	if spawns(g) {
		return nil, wire.Errorf(wire.ErrUsage, "%s: the tasks of a protected procedure cannot spawn", s.Name)
	}
	return g.Encode()
}

func spawns(g *graph.Graph) bool { return slices.ContainsFunc(g.Nodes, (*graph.Node).Spawns) }

// decode builds a graph that may call the spawn of a script.
func decode(text []byte, from wire.Script, packs []string) (*graph.Graph, error) {
	all, err := Tasks(packs...)
	if err != nil {
		return nil, err
	}
	if from.Text != "" {
		job, err := script.Load(context.Background(), from.Name, strings.NewReader(from.Text), all)
		if err != nil {
			return nil, err
		}
		all = job.Tasks()
	}
	return graph.Decode(text, all)
}

// try reports whether the graph spawns.
func (t *Trial) try() (_ bool, err error) {
	job := rm.Job{Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{}, Select: t.Select}
	if job.Graph, err = decode(t.Graph, t.Script, t.Packs); err != nil {
		return false, err
	}
	for name, in := range t.Inputs {
		if job.Inputs[name] = (reader{layout: in.Layout}); in.Feed {
			job.Inputs[name] = feed{layout: in.Layout}
		}
	}
	for _, name := range t.Outputs {
		job.Outputs[name] = nil
	}
	// The run itself gives any refusal, in terms of the node's own devices and budget.
	_, _ = rm.Open(rm.Config{Threads: t.Threads, Memory: t.Memory, On: []string{"cpu"}}).Plan(context.Background(), job)
	return spawns(job.Graph), nil
}

// A reader and a feed can be planned for, but not read.
type (
	reader struct {
		graph.Reader
		layout stream.Layout
	}
	feed struct {
		graph.Feed
		layout stream.Layout
	}
)

func (r reader) Layout() stream.Layout { return r.layout }
func (f feed) Layout() stream.Layout   { return f.layout }
