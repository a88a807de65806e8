package node

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/monitor/dashboard"
)

// mostPieceViews is how many jobs of other nodes a node remembers working for.
const mostPieceViews = 256

// refused is what the log says of a caller who was turned away.
const refused = "refused"

// An observatory is what a node keeps for the dashboard and the metrics.
type observatory struct {
	*faultLog
	history monitor.History
	// scraped serves the metrics, if the configuration asks for that.
	scraped *dashboard.Site

	mu     sync.Mutex
	pieces []*insight // oldest first
	site   *dashboard.Site
	page   *dashboard.Dashboard // nil until someone asks for it
}

// An insight is a view of a job, for those who may read all of some objects.
type insight struct {
	monitor.View
	id     string
	guards []wire.Object
}

// observe has the node's log feed its faults.
func (n *Node) observe() {
	n.seen.faultLog = newFaultLog()
	n.log = slog.New(slog.NewMultiHandler(n.log.Handler(), faultHandler{faults: n.seen.faultLog}))
}

// Log returns the node's log, whose warnings and errors are its recent faults.
func (n *Node) Log() *slog.Logger { return n.log }

// keepHistory samples the devices while the node lasts.
func (n *Node) keepHistory() {
	for ticks := time.Tick(monitor.SampleEvery); ; {
		n.seen.history.Sample(n.Usage().Devices, time.Now())
		select {
		case <-ticks:
		case <-n.life.Done():
			return
		}
	}
}

// newInsight returns a view of a job, which may run a protected procedure.
func (n *Node) newInsight(job, procedure wire.Object) *insight {
	i := &insight{id: job.Name, guards: []wire.Object{job}}
	if procedure != (wire.Object{}) {
		i.guards = append(i.guards, procedure)
	}
	i.Fault = func(device, text string) {
		n.seen.add(dashboard.Fault{Kind: dashboard.DeviceFault, Job: i.id, Text: text}, device, i.guards...)
	}
	return i
}

// viewFor returns the view for the pieces that this node computes of a job, which is
// never a protected procedure's.
func (n *Node) viewFor(job wire.Object) *monitor.View {
	o := &n.seen
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.pieces, func(i *insight) bool { return i.guards[0] == job })
	if i < 0 {
		o.pieces = append(o.pieces[max(len(o.pieces)+1-mostPieceViews, 0):], n.newInsight(job, wire.Object{}))
		i = len(o.pieces) - 1
	}
	return &o.pieces[i].View
}

// insights returns the views of a job, whether it is this node's or another's.
func (n *Node) insights(id string) (found []*insight) {
	if j, err := n.Job(id); err == nil {
		if i, _ := j.shown(); i != nil {
			found = append(found, i)
		}
	}
	n.seen.mu.Lock()
	defer n.seen.mu.Unlock()
	for _, i := range n.seen.pieces {
		if i.id == id {
			found = append(found, i)
		}
	}
	return found
}

// show gives a job that is about to compute its view, and notes the objects that it
// names. The jobs of spawning tasks are seen in their parent's view.
func (j *Job) show() {
	i := j.node.newInsight(j.Object(), j.Request.Task)
	if parent := j.parent(); parent != nil {
		i, _ = parent.shown()
	}
	var objects []wire.Object
	for _, slots := range []map[string]wire.Binding{j.Request.Inputs, j.Request.Outputs} {
		for _, b := range slots {
			if b.Object.Kind == wire.Store || b.Object.Kind == wire.Stream {
				objects = append(objects, b.Object)
			}
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.insight, j.objects, j.Work.View = i, objects, &i.View
}

func (j *Job) shown() (*insight, []wire.Object) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.insight, j.objects
}

// reported records what limited a job, unless that could name the stages of a procedure.
func (j *Job) reported(r *monitor.Report) {
	limit := r.Limit()
	if j.parent() == nil {
		j.node.seen.metrics.Reported(r, limit)
	}
	if limit != nil && j.Request.Task == (wire.Object{}) {
		j.update(func(s *wire.JobStatus) { s.Limit = limit.Text })
	}
}

// ended counts a job that is over.
func (o *observatory) ended(j *Job, s wire.JobStatus) {
	if o.metrics.Finished(s); s.State == wire.Failed {
		o.add(dashboard.Fault{Kind: dashboard.JobFault, Job: s.ID, Text: s.Name + " failed: " + s.Reason}, "", j.Object())
	}
}
