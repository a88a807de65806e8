package spread

import (
	"fmt"

	"github.com/zeebo/xxh3"
)

// mostPaces is how many kinds of job a node remembers its own speed at.
const mostPaces = 256

// kind is the same for a user's jobs that have the same tasks and settings, whatever their inputs.
func (h *home) kind() uint64 {
	sum := xxh3.New()
	fmt.Fprintln(sum, h.job.User, h.job.Settings, h.grid.Dim)
	for _, n := range h.cut.Section.Nodes {
		if n.Call != nil {
			fmt.Fprintln(sum, n.Call.Task.Name)
		}
	}
	return sum.Sum64()
}

// pace returns the samples that this node touched in a second of the last job of a kind, or 0.
func (s *Service) pace(kind uint64) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paces[kind]
}

// speed returns what a lane of a node has been worth, where one of this node is 1.
func (s *Service) speed(id string) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if speed, ok := s.speeds[id]; ok {
		return speed
	}
	return 1
}

// learn remembers how fast this node was at the job, and each other one beside it.
func (h *home) learn() {
	s, rates := h.service, map[string]float64{}
	for id, t := range h.times {
		if t.seconds > realtimePiece {
			rates[id] = float64(t.units) / t.seconds
		}
	}
	own := rates[h.address.Home]
	if own == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.paces) == mostPaces {
		clear(s.paces)
	}
	s.paces[h.kind()] = own * h.cut.Work
	for id, rate := range rates {
		speed := rate / float64(s.threads(id)) / (own / float64(s.threads(h.address.Home)))
		if old, ok := s.speeds[id]; ok {
			speed = (speed + old) / 2
		}
		s.speeds[id] = speed
	}
}
