package place

import (
	"path/filepath"
	"sync"
	"time"
)

// saveEvery is the least time between two writes of a shared model.
const saveEvery = 10 * time.Second

// A SharedModel keeps a model in memory for many jobs. It is safe for concurrent use.
type SharedModel struct {
	mu    sync.Mutex
	model *Model
	saved time.Time
}

// ShareModel takes a model over.
func ShareModel(m *Model) *SharedModel { return &SharedModel{model: m} }

// Fork returns a model for one job. Its Save passes what it measured on to later ones.
func (s *SharedModel) Fork() *Model {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Model{Costs: map[string]*Cost{}, Passed: s.model.Passed, shared: s}
}

func (s *SharedModel) fill(key string, c *Cost) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.model.Costs[key]; known != nil {
		c.Samples = append(c.Samples, known.Samples...)
	}
}

func (s *SharedModel) merge(fork *Model) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, c := range fork.Costs {
		if c.fresh && (s.model.Costs[key] != nil || len(s.model.Costs) < 2*keptCosts) {
			s.model.Costs[key] = c
		}
	}
	if s.model.path == "" || time.Since(s.saved) < saveEvery {
		return nil
	}
	s.saved = time.Now()
	if err := s.model.Save(); err != nil {
		return err
	}
	s.model = LoadModel(filepath.Dir(s.model.path)) // which forgets the oldest
	return nil
}
