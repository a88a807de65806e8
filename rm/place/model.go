package place

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
)

const (
	keptCosts = 1000
	// saveEvery is the least time between two writes of the file by one process.
	saveEvery = 10 * time.Second
)

// A Record is the measurements of this machine, which persist in a directory. They
// only steer choices, so a missing or damaged file is an empty record. It is safe
// for concurrent use.
type Record struct {
	dir string

	mu sync.Mutex
	// lines has a key and its samples on each line, the newest first. A job looks
	// up a few keys, which is far quicker than decoding them all.
	lines   string
	unsaved string // the lines that the file lacks
	saved   time.Time
}

// OpenRecord reads the record in dir. With no dir, it does not persist.
func OpenRecord(dir string) *Record {
	r := &Record{dir: dir}
	r.lines = r.read()
	return r
}

func (r *Record) path() string { return filepath.Join(r.dir, "costs") }

func (r *Record) read() string {
	if r.dir == "" {
		return ""
	}
	text, _ := os.ReadFile(r.path())
	return string(text)
}

// samples returns what is known under a key.
func (r *Record) samples(key string) []float32 {
	r.mu.Lock()
	_, line, _ := strings.Cut(r.lines, key)
	r.mu.Unlock()
	line, _, _ = strings.Cut(line, "\n")
	samples := make([]float32, 0, keptSamples)
	for word := range strings.FieldsSeq(line) {
		if ns, err := strconv.ParseFloat(word, 32); err == nil && ns >= 0 && ns < float64(time.Hour) && len(samples) < keptSamples {
			samples = append(samples, float32(ns))
		}
	}
	return samples
}

// add takes new lines, and merges them into the file unless that was done lately.
func (r *Record) add(lines string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dir == "" || time.Since(r.saved) < saveEvery {
		r.lines, r.unsaved = newest(lines+r.lines), newest(lines+r.unsaved)
		return nil
	}
	r.lines, r.unsaved, r.saved = newest(lines+r.unsaved+r.read()), "", time.Now()
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	// There is no sync, which would hold up the end of a run.
	f, err := os.CreateTemp(r.dir, "costs-")
	if err != nil {
		return err
	}
	_, err = f.WriteString(r.lines)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), r.path())
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// newest keeps the first line of each key, for a limited number of keys.
func newest(lines string) string {
	var kept strings.Builder
	kept.Grow(len(lines))
	seen := map[string]bool{}
	for line := range strings.Lines(lines) {
		if key, _, ok := strings.Cut(line, " "); ok && !seen[key] && len(seen) < keptCosts {
			seen[key] = true
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// A Model is the costs that one job works with: those on record, and then its own
// measurements.
type Model struct {
	record *Record
	costs  map[string]*Cost
}

// Model returns a model for one job.
func (r *Record) Model() *Model { return &Model{r, map[string]*Cost{}} }

func (m *Model) cost(info drivers.Info, work string) *Cost {
	key := keyOf(info, work)
	if m.costs[key] == nil {
		if len(m.costs) >= 4*keptCosts { // a loop of ever new graphs
			clear(m.costs)
		}
		m.costs[key] = &Cost{samples: m.record.samples(key)}
	}
	return m.costs[key]
}

// keyOf is short however long the work's description, which can hold a whole program.
func keyOf(info drivers.Info, work string) string {
	sum := sha256.Sum256([]byte(info.Name + " " + info.Version + ": " + work))
	return hex.EncodeToString(sum[:12])
}

// Save puts what the model has measured on record, for later jobs.
func (m *Model) Save() error {
	var lines strings.Builder
	for key, c := range m.costs {
		if c.fresh {
			lines.WriteString(key)
			for _, ns := range c.samples {
				fmt.Fprintf(&lines, " %.4g", ns)
			}
			lines.WriteByte('\n')
		}
	}
	return m.record.add(lines.String())
}
