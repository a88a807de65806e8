package spread

import (
	"context"
	"io"
	"time"
)

const (
	// A link is measured by the best of some probes of so many bytes.
	probes, probeBytes = 3, 256 << 10
	// linkLife is how long a measurement counts.
	linkLife = 30 * time.Second
)

// A link is what is known of the way to another node.
type link struct {
	rate    float64 // bytes a second, or 0
	at      time.Time
	probing bool
}

func serveProbe(_ context.Context, r *reply, bytes int) error {
	_, err := r.Write(make([]byte, min(max(bytes, 0), probeBytes)))
	return err
}

// linkTo returns the bytes a second that a node was last measured at, or 0, and has
// it measured if that is due. pending says that a first measurement is under way.
func (s *Service) linkTo(id string) (rate float64, pending bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.links[id]
	if l == nil {
		l = &link{}
		s.links[id] = l
	}
	if age := time.Since(l.at); !l.probing && (age > linkLife || l.rate == 0 && age > leastBar) {
		l.probing = true
		s.guests.start(func() {
			rate := s.probe(id)
			s.mu.Lock()
			defer s.mu.Unlock()
			*l = link{rate: rate, at: time.Now()}
		})
	}
	return l.rate, l.probing && l.at.IsZero()
}

func (s *Service) probe(id string) (best float64) {
	ctx, cancel := context.WithTimeout(s.life, stallLimit)
	defer cancel()
	for range probes {
		start := time.Now()
		if probePath.call(ctx, s, id, probeBytes, func(r io.Reader) error {
			_, err := io.CopyN(io.Discard, r, probeBytes)
			return err
		}) != nil {
			break
		}
		best = max(best, probeBytes/time.Since(start).Seconds())
	}
	return best
}
