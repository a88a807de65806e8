package monitor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Plan is how a job would run, and why.
type Plan struct {
	Threads int `json:"threads"`
	// LeastBytes is the smallest memory budget that the job accepts.
	LeastBytes  int         `json:"least_bytes"`
	BudgetBytes int         `json:"budget_bytes"`
	Stages      []PlanStage `json:"stages"`
	// Spawns run before the stages, which read their results. What they will
	// run is not known beforehand, and LeastBytes does not cover it.
	Spawns []PlanSpawn `json:"spawns,omitempty"`
}

// A PlanSpawn is a call of a task that makes graphs as it runs.
type PlanSpawn struct {
	Task  string   `json:"task"`
	Makes []string `json:"makes"`
}

// A PlanStage is tasks that run as one pass, or the reading or writing of a slot.
type PlanStage struct {
	Name  string   `json:"name"`
	Tasks []string `json:"tasks,omitempty"`
	Makes []string `json:"makes,omitempty"` // the types of its outputs
	Reads []int    `json:"reads,omitempty"` // indexes of stages
	// Demand is the box of applications to compute, and Cell the size of the
	// pieces in which they become ready.
	Demand string `json:"demand"`
	Cell   []int  `json:"cell"`
	// Loop names the dimension along which the stage feeds back, if it does.
	Loop    string   `json:"loop,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
}

// A Choice is what one device offers for one cell of a stage.
type Choice struct {
	Device   string   `json:"device"`
	Chosen   bool     `json:"chosen"`
	Variants []string `json:"variants,omitempty"`
	Tile     []int    `json:"tile,omitempty"`
	// The predicted times are 0 until they have been measured.
	ComputeSeconds  float64 `json:"compute_seconds,omitempty"`
	TransferSeconds float64 `json:"transfer_seconds,omitempty"`
	LaunchSeconds   float64 `json:"launch_seconds,omitempty"`
	Reason          string  `json:"reason"`
}

// String gives the plan as text.
func (p *Plan) String() string {
	var b strings.Builder
	for _, s := range p.Spawns {
		fmt.Fprintf(&b, "first: %s\n     runs    graphs of its own, which are planned as it makes them\n     makes   %s\n", s.Task, strings.Join(s.Makes, ", "))
	}
	for i, s := range p.Stages {
		fmt.Fprintf(&b, "%d. %s\n", i, s.Name)
		field := func(name, value string) {
			if value != "" {
				fmt.Fprintf(&b, "     %-7s %s\n", name, value)
			}
		}
		field("tasks", strings.Join(s.Tasks, ", "))
		field("after", join(s.Reads, ", "))
		field("makes", strings.Join(s.Makes, ", "))
		field("covers", s.Demand+" in cells of "+join(s.Cell, "×"))
		if s.Loop != "" {
			field("loop", "feeds back along "+s.Loop)
		}
		for _, c := range s.Choices {
			field(map[bool]string{true: "on", false: "not on"}[c.Chosen], c.String())
		}
	}
	fmt.Fprintf(&b, "\nthreads %d, memory at least %s and at most %s\n", p.Threads,
		humanize.IBytes(uint64(p.LeastBytes)), humanize.IBytes(uint64(p.BudgetBytes)))
	return b.String()
}

func (c Choice) String() string {
	s := c.Device
	if c.Tile != nil {
		s += fmt.Sprintf(" (%s) in tiles of %s", strings.Join(c.Variants, ", "), join(c.Tile, "×"))
	}
	if c.ComputeSeconds > 0 {
		s += fmt.Sprintf(", %.3g ms compute", c.ComputeSeconds*1e3)
		if c.TransferSeconds+c.LaunchSeconds > 0 {
			s += fmt.Sprintf(" + %.3g transfer + %.3g launch", c.TransferSeconds*1e3, c.LaunchSeconds*1e3)
		}
		s += " a cell"
	}
	return s + ": " + c.Reason
}

// Dot gives the plan as a Graphviz graph.
func (p *Plan) Dot() string {
	var b strings.Builder
	b.WriteString("digraph plan {\n\tnode [shape=box];\n")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for i, s := range p.Spawns {
		fmt.Fprintf(&b, "\tspawn%d [shape=box3d label=\"%s\"];\n", i, quote.Replace(strings.Join(append([]string{s.Task}, s.Makes...), "\n")))
	}
	for i, s := range p.Stages {
		label := append([]string{s.Name}, s.Makes...)
		for _, c := range s.Choices {
			if c.Chosen {
				label = append(label, "on "+c.Device+" in tiles of "+join(c.Tile, "×"))
			}
		}
		fmt.Fprintf(&b, "\ts%d [label=\"%s\"];\n", i, quote.Replace(strings.Join(label, "\n")))
		for _, from := range s.Reads {
			style := ""
			if from >= i {
				style = " [style=dashed]"
			}
			fmt.Fprintf(&b, "\ts%d -> s%d%s;\n", from, i, style)
		}
	}
	return b.String() + "}\n"
}

func join(numbers []int, between string) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, between)
}
