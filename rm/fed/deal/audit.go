package deal

import "slices"

// witnessLoad is how many checks one node is given at a time.
const witnessLoad = 2

// An Audit decides which results, of type T, have a sample computed again, and
// where. It takes each node's first, and then one in so many. Witnesses are the
// home node and those that have passed a check, so their number soon grows.
type Audit[T any] struct {
	every     int
	nodes     map[string]*record
	waiting   []Check[T]
	witnesses []string // each as often as it can take another check
}

type record struct {
	results, pending int
	passed           bool
}

// A Check is a result, the node that made it, and the node that is to test it.
type Check[T any] struct {
	Result          T
	Holder, Witness string
}

// NewAudit starts with the node that has the whole job as the only witness.
func NewAudit[T any](home string, every int) *Audit[T] {
	return &Audit[T]{every: every, nodes: map[string]*record{}, witnesses: slices.Repeat([]string{home}, witnessLoad)}
}

// Note takes in a result of another node than home.
func (a *Audit[T]) Note(holder string, result T) {
	if a.nodes[holder] == nil {
		a.nodes[holder] = &record{}
	}
	r := a.nodes[holder]
	if r.results%a.every == 0 {
		r.pending++
		a.waiting = append(a.waiting, Check[T]{Result: result, Holder: holder})
	}
	r.results++
}

// Next returns the checks that can start now. The caller passes each to Done.
func (a *Audit[T]) Next() (checks []Check[T]) {
	a.waiting = slices.DeleteFunc(a.waiting, func(c Check[T]) bool {
		i := slices.IndexFunc(a.witnesses, func(id string) bool { return id != c.Holder })
		if i >= 0 {
			c.Witness = a.witnesses[i]
			checks, a.witnesses = append(checks, c), slices.Delete(a.witnesses, i, i+1)
		}
		return i >= 0
	})
	return checks
}

// Done ends a check. again says that its witness may be asked again.
func (a *Audit[T]) Done(c Check[T], passed, again bool) {
	r := a.nodes[c.Holder]
	if r.pending--; passed && !r.passed {
		r.passed, a.witnesses = true, append(a.witnesses, slices.Repeat([]string{c.Holder}, witnessLoad)...)
	}
	if again {
		a.witnesses = append(a.witnesses, c.Witness)
	}
}

// Clear reports whether a node's results may be used, since no check of them is open.
func (a *Audit[T]) Clear(holder string) bool {
	return a.nodes[holder] == nil || a.nodes[holder].pending == 0
}
