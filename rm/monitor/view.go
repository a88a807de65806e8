package monitor

import (
	"context"
	"slices"
	"sync"
)

// mostGraphs is how many different graphs a View remembers of runs that are over.
const mostGraphs = 4

// A View lets others look into a job, however many runs that has, while it goes on
// and afterwards. The engine does nothing for it until someone looks. The zero
// value is ready, and is safe for concurrent use.
type View struct {
	// Fault, if set, is told of each fault of a device. It must not block.
	Fault func(device, text string)

	mu   sync.Mutex
	runs []*viewed
	past []Graph
}

// A viewed is a run under way. The lock of its View guards it.
type viewed struct {
	ask      func(answer func(Graph))
	latest   Graph
	answered chan struct{} // set while a question is open
}

func (r *viewed) answer(g Graph) {
	if r.latest = g; r.answered != nil {
		close(r.answered)
		r.answered = nil
	}
}

// Begin adds a run. ask must not block, and is to have answer called later. The run
// gives its last graph to end.
func (v *View) Begin(ask func(answer func(Graph))) (end func(Graph)) {
	r := &viewed{ask: ask}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.runs = append(v.runs, r)
	return func(last Graph) {
		v.mu.Lock()
		defer v.mu.Unlock()
		r.answer(last)
		v.runs = slices.DeleteFunc(v.runs, func(other *viewed) bool { return other == r })
		v.past = Merge(v.past, last, "")
		v.past = slices.Delete(v.past, 0, max(len(v.past)-mostGraphs, 0))
	}
}

// Graphs returns the job's graphs. A run that has not answered when ctx ends counts
// as it last did.
func (v *View) Graphs(ctx context.Context) (graphs []Graph) {
	for _, answered := range v.askAll() {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, g := range v.past {
		graphs = Merge(graphs, g, "")
	}
	for _, r := range v.runs {
		graphs = Merge(graphs, r.latest, "")
	}
	return graphs
}

func (v *View) askAll() (answers []chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, r := range v.runs {
		if r.answered == nil {
			r.answered = make(chan struct{})
			r.ask(func(g Graph) {
				v.mu.Lock()
				defer v.mu.Unlock()
				r.answer(g)
			})
		}
		answers = append(answers, r.answered)
	}
	return answers
}
