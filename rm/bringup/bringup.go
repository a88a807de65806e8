// Package bringup loads and tests a board, so that its owner knows within a
// minute whether it works, and if not, which part fails.
package bringup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// DefaultCore is the core that is loaded unless another is named.
const DefaultCore = "search"

// ErrNoSuchImage marks a name that is neither a built-in core nor a manifest.
var ErrNoSuchImage = errors.New("no such image")

// FindImage returns the shipped image of a built-in core, or reads a manifest
// whose path ends in .toml. For a Fixed board, it describes what the user would build.
func FindImage(d board.Description, kind *image.Board, name string) (*image.Image, error) {
	if strings.EqualFold(filepath.Ext(name), ".toml") {
		return image.Read(os.DirFS(filepath.Dir(name)), filepath.Base(name))
	}
	cores := image.BuiltinCores()
	if !slices.Contains(cores, strings.ToLower(name)) {
		return nil, fmt.Errorf("%w as %q; give %s, or the .toml file that accelnode fpga build wrote", ErrNoSuchImage, name, strings.Join(cores, ", "))
	}
	if !d.Fixed {
		return image.Shipped(d.Board, d.Link, strings.ToLower(name))
	}
	core, err := image.BuiltinCore(strings.ToLower(name))
	if err != nil {
		return nil, err
	}
	return image.Design(kind, d.Link, core)
}

// Load loads an image, and confirms that the board answers as that image.
func Load(ctx context.Context, bus board.Bus, im *image.Image) (board.Identity, error) {
	clients, err := board.Connect(ctx, bus, im, nil)
	if err != nil {
		return board.Identity{}, err
	}
	return clients[0].Identity(), bus.Close()
}

// A State is how a step ended.
type State string

// The states.
const (
	Passed  State = "passed"
	Failed  State = "FAILED"
	Skipped State = "skipped"
)

// A Step is one part of a test.
type Step struct {
	Name    string  `json:"name"`
	State   State   `json:"state"`
	Result  string  `json:"result"`
	Seconds float64 `json:"seconds"`
}

// A Report is what a test found.
type Report struct {
	Board    string         `json:"board"`
	Model    string         `json:"model"`
	Passed   bool           `json:"passed"`
	Steps    []Step         `json:"steps"`
	Identity board.Identity `json:"identity"`
	// Latency is the median time from a command to its reply, in seconds. The
	// speeds are bytes of data a second, over all channels.
	Latency    float64        `json:"latency_seconds"`
	WriteSpeed float64        `json:"write_bytes_per_second"`
	ReadSpeed  float64        `json:"read_bytes_per_second"`
	Traffic    *board.Traffic `json:"traffic,omitempty"`
}

// A Core is the check of one core against its reference. Check returns an error
// that wraps ErrSkipped if the board has no image of it.
type Core struct {
	Name  string
	Check func(context.Context) error
}

// ErrSkipped marks a core that a board cannot run.
var ErrSkipped = errors.New("not on this board")

// A Test says what to test.
type Test struct {
	Bus board.Bus
	// Image serves to test the memory and the link. If nil, the board's current one does.
	Image *image.Image
	Cores []Core
	// Span is how long each speed is measured.
	Span time.Duration
	// Progress, if set, is called after each step.
	Progress func(Step)
}

// Run identifies the board, and tests its memory, its link and its cores. It
// leaves out what a failure has made pointless.
func (t *Test) Run(ctx context.Context) *Report {
	d := t.Bus.Describe()
	r := &Report{Board: d.Name, Model: d.Model, Passed: true}
	step := func(name string, do func() (string, error)) bool {
		began := time.Now()
		result, err := do()
		s := Step{name, Passed, result, time.Since(began).Seconds()}
		if errors.Is(err, ErrSkipped) {
			s.State, s.Result = Skipped, err.Error()
		} else if err != nil {
			s.State, s.Result, r.Passed = Failed, err.Error(), false
		}
		if r.Steps = append(r.Steps, s); t.Progress != nil && ctx.Err() == nil {
			t.Progress(s)
		}
		return s.State != Failed
	}
	l := &link{Test: t, report: r}
	sound := step("identify", func() (string, error) { return l.open(ctx) }) &&
		step("memory", l.memory) && step("latency", l.latency) && step("speed", l.speed) && step("errors", l.errors)
	if err := l.close(); err != nil {
		sound = step("close", func() (string, error) { return "", err })
	}
	for _, core := range t.Cores {
		if sound && ctx.Err() == nil {
			step("core "+core.Name, func() (string, error) { return "equals its reference", core.Check(ctx) })
		}
	}
	if m, ok := t.Bus.(board.Metered); ok {
		r.Traffic = new(m.Traffic())
	}
	return r
}
