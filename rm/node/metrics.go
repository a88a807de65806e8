package node

import (
	"fmt"
	"net/http"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor/dashboard"
	"github.com/accelnode/accelnode/rm/monitor/metrics"
	"github.com/accelnode/accelnode/rm/tag"
)

// openMetrics takes the port for /metrics and /healthz, if the configuration has one.
func (n *Node) openMetrics() error {
	if n.config.Metrics == "" || n.config.Metrics == off {
		return nil
	}
	site, err := dashboard.Listen(n.config.Metrics)
	if err != nil {
		return fmt.Errorf("metrics: %w; give another address in the node's configuration", err)
	}
	site.Handle("GET /metrics", n.seen.metrics.Handler(n.reading))
	site.HandleFunc("GET /healthz", n.health)
	n.seen.scraped = site
	return nil
}

func (n *Node) serveMetrics() {
	if site := n.seen.scraped; site != nil {
		n.log.Info("serving metrics", "address", site.URL())
		site.Serve(n.life, n.log)
	}
}

// health says whether the node takes jobs. It needs the locks that a job does, so a
// node that is stuck gives no answer.
func (n *Node) health(w http.ResponseWriter, _ *http.Request) {
	switch draining := n.Condition().Draining; {
	case n.open.Err() != nil:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case draining:
		http.Error(w, "drained", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}

// reading returns the node's totals, with the users and jobs that a tag may read. A
// scraper is no user, so a tag that works only for one does not do.
func (n *Node) reading(token string) (r metrics.Reading, _ error) {
	c := n.bearing("")
	if token != "" {
		t, err := tag.Parse(token)
		if err == nil {
			err = n.tags.Check(t, "", time.Now())
		}
		if err != nil {
			return r, fmt.Errorf("the bearer token: %w", err)
		}
		c.tags = []tag.Tag{t}
	}
	for _, m := range n.Nodes().Nodes {
		if m.Absent == "" {
			r.Live++
		} else {
			r.Absent++
		}
	}
	r.Condition, r.Usage = n.Condition(), n.Usage()
	r.Usage.Users = c.usage().Users
	for _, j := range n.Jobs() {
		s := j.Status()
		switch s.State {
		case wire.Running:
			r.Running++
		case wire.Waiting:
			r.Waiting++
		default:
			continue
		}
		if c.mayRead(j.Object()) {
			r.Unfinished = append(r.Unfinished, s)
		}
	}
	return r, nil
}
