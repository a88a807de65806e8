package place

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
)

// A ledger divides one memory among users. A job keeps its grant to its end, so
// no user is given all that is free: the heaviest may hold as much as stays free,
// and the others in proportion to their weights. That leaves room for whoever
// comes next. A user who holds nothing may have the least that one job needs.
type ledger struct {
	name  string
	total int

	mu      sync.Mutex
	count   int
	used    int
	held    map[string]int // by user
	granted []*Grant
	waiting []*Grant // oldest first
}

// A Grant is memory that a job may use.
type Grant struct {
	Bytes int

	ledger      *ledger
	user        User
	least, want int
	// asked and given order the grant among the others.
	asked, given int
	ready        chan struct{}
	waiting      func(why string)
	why          string
}

func (l *ledger) reserve(ctx context.Context, g *Grant) (*Grant, error) {
	if g.least > l.total {
		return nil, fmt.Errorf("the job needs %s of %s, and there is %s", size(g.least), l.name, size(l.total))
	}
	l.mu.Lock()
	l.count++
	g.ledger, g.asked, g.ready = l, l.count, make(chan struct{})
	l.waiting = append(l.waiting, g)
	l.admit()
	l.mu.Unlock()
	select {
	case <-g.ready:
		return g, nil
	case <-ctx.Done():
		g.Close()
		return nil, context.Cause(ctx)
	}
}

// Close gives the memory back.
func (g *Grant) Close() {
	l, same := g.ledger, func(h *Grant) bool { return h == g }
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting, l.granted = slices.DeleteFunc(l.waiting, same), slices.DeleteFunc(l.granted, same)
	l.book(g, -g.Bytes)
	l.admit()
}

func (l *ledger) book(g *Grant, bytes int) {
	if l.held == nil {
		l.held = map[string]int{}
	}
	l.used += bytes
	l.held[g.user.Name] += bytes
}

// admit grants what it can, to the users who hold least for their weight first,
// and tells the rest why they wait.
func (l *ledger) admit() {
	for l.admitOne() {
	}
}

func (l *ledger) admitOne() bool {
	var heads []*Grant // each user's oldest
	for _, g := range l.waiting {
		if slices.ContainsFunc(heads, func(h *Grant) bool { return h.user.Name == g.user.Name }) {
			g.tell("behind an earlier job of the same user that waits for " + l.name)
		} else {
			heads = append(heads, g)
		}
	}
	slices.SortStableFunc(heads, func(a, b *Grant) int {
		return cmp.Compare(float64(l.held[a.user.Name])/a.user.Weight, float64(l.held[b.user.Name])/b.user.Weight)
	})
	claimed := false
	for _, g := range heads {
		held, bytes := l.held[g.user.Name], min(l.allowance(g.user), g.want)
		if held == 0 && l.used+g.least <= l.total {
			bytes = max(bytes, g.least)
		}
		switch {
		case claimed:
			g.tell("behind an earlier job that waits for " + l.name)
		case bytes >= g.least:
			l.give(g, bytes)
			return true
		case g.user.Memory > 0 && held+g.least > g.user.Memory:
			g.tell(fmt.Sprintf("for %s of %s: the user's quota of %s is in use", size(g.least), l.name, size(g.user.Memory)))
		case held > 0:
			g.tell(fmt.Sprintf("for %s of %s: the user's share is in use", size(g.least), l.name))
		default:
			g.tell(fmt.Sprintf("for %s of %s, which other users' jobs hold", size(g.least), l.name))
			claimed = l.overtaken(g)
		}
	}
	return false
}

// overtaken reports whether only jobs that came later are in a grant's way.
// Others then stop passing it, so that a large job does not starve.
func (l *ledger) overtaken(g *Grant) bool {
	earlier := 0
	for _, h := range l.granted {
		if h.given < g.asked {
			earlier += h.Bytes
		}
	}
	return earlier+g.least <= l.total
}

func (l *ledger) give(g *Grant, bytes int) {
	g.Bytes, g.given = bytes, l.count
	l.book(g, bytes)
	l.waiting, l.granted = slices.DeleteFunc(l.waiting, func(h *Grant) bool { return h == g }), append(l.granted, g)
	g.tell("")
	close(g.ready)
}

func (g *Grant) tell(why string) {
	if why != g.why && g.waiting != nil {
		g.waiting(why)
	}
	g.why = why
}

// allowance returns how many more bytes a user's share and quota allow.
func (l *ledger) allowance(u User) int {
	heaviest := u.Weight
	for _, grants := range [][]*Grant{l.granted, l.waiting} {
		for _, g := range grants {
			heaviest = max(heaviest, g.user.Weight)
		}
	}
	part, held := u.Weight/heaviest, l.held[u.Name]
	bytes := int((part*float64(l.total-l.used) - float64(held)) / (1 + part))
	if u.Memory > 0 {
		bytes = min(bytes, u.Memory-held)
	}
	return max(bytes, 0)
}

func (l *ledger) holds(user string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held[user]
}

func size(bytes int) string { return humanize.IBytes(uint64(bytes)) }
