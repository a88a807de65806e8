package spread

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/rm/fed"
)

// mostRooms is the most nodes among which a quota's room for fragments is divided,
// so that a large rack does not make pieces tiny.
const mostRooms = 8

// others returns the other nodes that take work, those with most threads first.
func (s *Service) others() (ids []string) {
	threads := func(m fed.Member) int {
		if len(m.Devices) == 0 {
			return 0
		}
		return m.Devices[0].Lanes
	}
	for _, m := range slices.SortedStableFunc(slices.Values(s.rack.Tree()), func(a, b fed.Member) int { return cmp.Compare(threads(b), threads(a)) }) {
		if m.ID != s.rack.Self() && !m.Draining {
			ids = append(ids, m.ID)
		}
	}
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
	n := min(rest/max(o.lease.First()+o.lease.Spare(), 1), len(nodes))
	if n < 1 {
		return staying{"its user's memory quota has no room for another node"}
	}
	if o.program.Enlisted, o.program.Allotted = nodes[:n], rest/n; n < len(nodes) {
		o.ledger.loads.Notes = []string{fmt.Sprintf("the memory quota of %s has room for %d of %d nodes; a smaller --memory lets more of them work", job.User, n+1, len(nodes)+1)}
	}
	return nil
}
