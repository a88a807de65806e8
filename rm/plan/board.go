package plan

import (
	"errors"
	"fmt"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/dustin/go-humanize"
)

// The least and most bytes that a tile on a board touches. A core waits for the
// link at the end of each tile, so even a tight budget leaves it many steps.
const leastBoardTile, mostBoardTile = 64 << 10, 1 << 20

// FitBoard plans for an FPGA, of whose memory each lane may take budget bytes.
// Cells stay in host memory. A tile is whole rows of applications, and each row is
// cut into steps that fit the board, which keeps their overlap. check says
// why the board cannot run a core.
func (p *Plan) FitBoard(lanes, budget int, check func(*task.Core) error) *Fit {
	fit := &Fit{Lanes: lanes, Memory: budget}
	// A lane's scratch is the host's, and holds windows that cross edges.
	scratch := min(max((p.Pool-p.Need())/2/fit.Lanes, leastBoardTile), mostBoardTile)
	for _, s := range p.Stages {
		r := s.route(drivers.Info{Kind: task.FPGA})
		if r.Refused == nil {
			r.Refused = r.slide(budget, check)
		}
		if fit.Routes = append(fit.Routes, r); r.Refused == nil {
			s.rows(r, scratch, fit.Lanes)
			fit.Scratch = max(fit.Scratch, r.Scratch)
		}
	}
	return fit
}

// slide sets the core and the step of a route, or says why the board cannot take it.
func (r *Route) slide(budget int, check func(*task.Core) error) error {
	if len(r.Kernels) != 1 {
		return errors.New("a board runs one core at a time, and the stage has several tasks")
	}
	program := r.Kernels[0].Kernel.Program
	if err := check(program.Core); err != nil {
		return err
	}
	if r.Core, r.Step = program.Core.Key(), program.Step(budget); r.Step == 0 {
		t := program.Traffic()
		return fmt.Errorf("%d applications need %s of the board's memory, and the budget is %s",
			task.StepsHeld, humanize.IBytes(uint64(task.StepsHeld*(t.In+t.Out))), humanize.IBytes(uint64(budget)))
	}
	return nil
}

// rows halves a route's tile from its outermost dimension inward, until it fits
// the scratch and each lane has one. Only a row that is too long by itself is cut.
func (s *Stage) rows(r *Route, scratch, lanes int) {
	r.Tile = s.Largest()
	cell := volume(r.Tile)
	for d := len(r.Tile) - 1; d >= 0; {
		r.Scratch = whole(s.measure(r.Tile, r).scratch)
		switch shared := cell/volume(r.Tile) >= float64(lanes) || d == 0 && len(r.Tile) > 1; {
		case r.Scratch <= scratch && shared:
			return
		case r.Tile[d] > 1:
			r.Tile[d] = stream.CeilDiv(r.Tile[d], 2)
		default:
			d--
		}
	}
}
