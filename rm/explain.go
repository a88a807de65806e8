package rm

import (
	"context"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// Plan says how Run would go about the job.
func (m *Manager) Plan(ctx context.Context, job Job) (*monitor.Plan, error) {
	job, spawns, err := job.outline()
	if err != nil {
		return nil, err
	}
	work, err := m.prepare(ctx, job, true)
	if err != nil {
		return nil, err
	}
	work.Model = m.model()
	placer, err := educe.Place(ctx, work)
	if err != nil {
		return nil, err
	}
	p := &monitor.Plan{Threads: work.Plan.CPU.Lanes, LeastBytes: work.Plan.Least, BudgetBytes: m.config.Memory}
	for _, n := range spawns {
		spawn := monitor.PlanSpawn{Task: fmt.Sprintf("%s at %s", n.Call.Brief(), n.At)}
		for _, t := range n.Types {
			spawn.Makes = append(spawn.Makes, t.String())
		}
		p.Spawns = append(p.Spawns, spawn)
	}
	for _, s := range work.Plan.Stages {
		stage := monitor.PlanStage{Name: s.Name(), Demand: s.Root.Demand.String(), Cell: s.Largest(), Loop: s.Loop()}
		for _, step := range s.Steps {
			if step.Role == plan.Compute {
				stage.Tasks = append(stage.Tasks, fmt.Sprintf("%s at %s", step.Call.Brief(), step.At))
			}
		}
		for _, out := range s.Root.Out {
			if out.Used() {
				stage.Makes = append(stage.Makes, out.Type.String())
			}
		}
		for _, in := range s.Stored() {
			if id := in.From.Stage.ID; !slices.Contains(stage.Reads, id) {
				stage.Reads = append(stage.Reads, id)
			}
		}
		if s.Root.Role == plan.Compute {
			stage.Choices = placer.Explain(s)
		}
		p.Stages = append(p.Stages, stage)
	}
	return p, nil
}
