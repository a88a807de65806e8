package spread

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// mostRooms is the most nodes among which a quota's room for fragments is divided,
// so that a large rack does not make pieces tiny.
const mostRooms = 8

// threads returns how many a node computes with.
func (s *Service) threads(id string) int {
	if m, _ := s.rack.Tree().Find(id); len(m.Devices) > 0 {
		return max(m.Devices[0].Lanes, 1)
	}
	return 1
}

// others returns the other nodes that take work, those with most threads first.
func (s *Service) others() (ids []string) {
	threads := map[string]int{}
	for _, m := range s.rack.Tree() {
		if m.ID != s.rack.Self() && !m.Draining {
			ids, threads[m.ID] = append(ids, m.ID), s.threads(m.ID)
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(threads[b], threads[a]) })
	return ids
}

// enlist divides what a job's quota leaves, once home has its lease, among the first
// of some nodes: as many as can each have what home has for the same work.
func (o *origin) enlist(job Job, nodes []string) error {
	if job.Quota == 0 {
		return nil
	} else if len(nodes) == 0 {
		return staying{"there is no other node"}
	}
	rest := job.Quota - job.Held()
	own := max(o.lease.First()+o.lease.Spare(), 1)
	n := min(rest/own, len(nodes))
	if n < 1 {
		return staying{"its user's memory quota has no room for another node"}
	}
	// What none of them could use is left for the user's other jobs.
	s := o.service
	o.program.Enlisted, o.program.Allotted = nodes[:n], min(rest/n, own*stream.CeilDiv(s.threads(nodes[0]), s.threads(s.rack.Self())))
	if job.Promise(n * o.program.Allotted); n < len(nodes) {
		o.ledger.loads.Notes = []string{fmt.Sprintf("the memory quota of %s has room for %d of %d nodes; a smaller --memory lets more of them work", job.User, n+1, len(nodes)+1)}
	}
	return nil
}
