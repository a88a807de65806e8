package cluster

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/accelnode/accelnode/host/wire"
)

// Any greeting and beat leave a roster that lists each node once, and a ledger only grows.
func FuzzControl(f *testing.F) {
	f.Add([]byte(`{"self":{"id":"a","address":"a:1","level":1,"parent":"b","count":3},"others":[{"id":"b","parent":"a"},{"id":"c","absent":"gone"}]}`),
		[]byte(`{"a":{"id":"a","key":"k","admitted":"2030-01-02T03:04:05Z","removed":"2031-01-02T03:04:05Z"}}`))
	f.Fuzz(func(t *testing.T, greeted, ledger []byte) {
		var g greeting
		if json.Unmarshal(greeted, &g) == nil {
			r := roster{entries: map[string]*entry{}}
			r.learn(g.Others)
			r.hear(g.Self)
			for _, id := range r.age(true) {
				m, _ := r.find(id)
				r.probed(m, unheard)
			}
			all, ids := r.all(), map[string]bool{}
			for _, m := range all {
				ids[m.ID] = true
			}
			if len(ids) != len(all) || !ids[g.Self.ID] {
				t.Errorf("%+v gives the roster %+v", g, all)
			}
		}
		var theirs admissions
		if json.Unmarshal(ledger, &theirs) == nil {
			both := admissions{"a": {Admission: wire.Admission{ID: "a", Key: "ours"}}}.with(theirs)
			for id := range theirs {
				if both.removed(id) != theirs.removed(id) || !maps.Equal(both.with(theirs), both) {
					t.Errorf("%+v gives the ledger %+v", theirs, both)
				}
			}
		}
	})
}
