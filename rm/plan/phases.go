package plan

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
)

// Phase returns when a stage may start: once the sinks of all lower phases are done.
func (s *Stage) Phase() int { return s.Root.phase }

// findPhases puts a step in a later phase than each stream that it is ordered
// after, or whose last position it reads. Were it to start sooner, all that the
// other sinks had not yet reached would be held in memory.
func (p *Plan) findPhases() error {
	for settled := false; !settled; { // a second round follows feedback
		settled = true
		for _, s := range p.Steps {
			phase := 0
			if s.Join != nil {
				phase = s.Join.phase
			}
			for _, first := range s.after {
				phase = max(phase, first.From.phase+1)
			}
			for _, in := range s.In {
				if from := in.Stream.From; *in.outer() == stream.Last() {
					phase = max(phase, from.phase+1)
				} else {
					phase = max(phase, from.phase)
				}
			}
			if phase > len(p.Steps) {
				return fmt.Errorf("%s: %s waits for the end of a stream that depends on it", s.At, s.Name)
			}
			if phase > s.phase {
				s.phase, settled = phase, false
			}
		}
	}
	return nil
}
