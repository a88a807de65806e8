package place

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

const (
	keptSamples = 5
	keptCosts   = 400 // every run reads them all
)

// A Cost is what one unit of some work takes on one device. It is the median of
// the last few measurements, so one spike does not move it.
type Cost struct {
	Samples []float32 `json:"ns"` // oldest first
	Saved   int64     `json:"saved"`

	fresh bool
}

// Observe records that some units of work took a time.
func (c *Cost) Observe(took time.Duration, units int) {
	if len(c.Samples) >= keptSamples {
		c.Samples = slices.Delete(c.Samples, 0, len(c.Samples)-keptSamples+1)
	}
	c.Samples, c.fresh = append(c.Samples, float32(took)/float32(max(units, 1))), true
}

// Known reports whether the cost has been measured.
func (c *Cost) Known() bool { return len(c.Samples) > 0 }

// Predict returns the time of some units of work, or 0 if it is not known.
func (c *Cost) Predict(units int) time.Duration {
	if !c.Known() || units == 0 {
		return 0
	}
	var room [keptSamples]float32
	sorted := room[:copy(room[:], c.Samples)]
	slices.Sort(sorted)
	return time.Duration(float64(sorted[(len(sorted)-1)/2]) * float64(units))
}

// A Model is the measurements of this machine, which persist in a directory.
// They only steer choices, so a missing or damaged file is an empty model.
type Model struct {
	Costs map[string]*Cost `json:"costs"`
	// Passed holds the variants from kernel packs that bench found right.
	Passed map[string]bool `json:"passed"`

	path   string
	shared *SharedModel // what it was forked from, if anything
}

// LoadModel reads the model in dir. With no dir, the model does not persist.
func LoadModel(dir string) *Model {
	m := &Model{}
	if dir != "" {
		m.path = filepath.Join(dir, "costs.json")
	}
	if text, err := os.ReadFile(m.path); err != nil || json.Unmarshal(text, m) != nil || m.Costs == nil || m.Passed == nil {
		m.Costs, m.Passed = map[string]*Cost{}, map[string]bool{}
	}
	maps.DeleteFunc(m.Costs, func(_ string, c *Cost) bool { return c == nil })
	return m
}

func (m *Model) cost(info drivers.Info, work string) *Cost {
	key := keyOf(info, work)
	if m.Costs[key] == nil {
		m.Costs[key] = &Cost{Samples: make([]float32, 0, keptSamples)}
		if m.shared != nil {
			m.shared.fill(key, m.Costs[key])
		}
	}
	return m.Costs[key]
}

func passKey(info drivers.Info, t *task.Task, v task.Variant) string {
	return keyOf(info, t.Hash()+" "+v.Name+" "+v.Pack)
}

// keyOf is short however long the work's description, which can hold a whole program.
func keyOf(info drivers.Info, work string) string {
	sum := sha256.Sum256([]byte(info.Name + " " + info.Version + ": " + work))
	return hex.EncodeToString(sum[:12])
}

// SetPassed records in dir whether a pack's variant is right on a device. Until
// it is, every result of a pack's variant of a built-in task is checked.
func SetPassed(dir string, info drivers.Info, t *task.Task, v task.Variant, passed bool) error {
	m := LoadModel(dir)
	m.Passed[passKey(info, t, v)] = passed
	return m.write()
}

// Save adds what this model has measured to what is on disk now.
func (m *Model) Save() error {
	if m.shared != nil {
		return m.shared.merge(m)
	}
	if m.path == "" {
		return nil
	}
	disk := LoadModel(filepath.Dir(m.path))
	for key, c := range m.Costs {
		if c.fresh {
			disk.Costs[key] = &Cost{Samples: c.Samples, Saved: time.Now().Unix()}
		}
	}
	newest := slices.SortedFunc(maps.Keys(disk.Costs), func(a, b string) int { return cmp.Compare(disk.Costs[b].Saved, disk.Costs[a].Saved) })
	for _, key := range newest[min(keptCosts, len(newest)):] {
		delete(disk.Costs, key)
	}
	return disk.write()
}

func (m *Model) write() error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(m.path), 0o700); err != nil {
		return err
	}
	// There is no sync, which would hold up the end of a run.
	f, err := os.CreateTemp(filepath.Dir(m.path), "costs-")
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), m.path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
