package node

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/monitor/dashboard"
)

func init() { handle(wire.SignIn, atHome[wire.None](wire.Read), signIn) }

const (
	// surveyLimit is how long the page waits for a member, and viewLimit for a job's engine.
	surveyLimit, viewLimit = 3 * time.Second, 300 * time.Millisecond
	// mostCharted is how many nodes have their devices shown, unless one is chosen.
	mostCharted = 8
)

// A question asks a node for its part of the page. It checks the tags itself.
type question struct {
	Viewer  dashboard.Viewer `json:"viewer"`
	Query   dashboard.Query  `json:"query"`
	Devices bool             `json:"devices"`
}

const surveyPath fed.Path[question, dashboard.State] = "/dashboard/survey"

func signIn(_ context.Context, c *Call, _ wire.None) (link wire.Link, err error) {
	site, page, err := c.node.openDashboard()
	if err != nil {
		return link, err
	}
	path, expires := page.Invite(dashboard.Viewer{User: c.User, Home: c.Environment, Tags: c.Tags, Since: time.Now()})
	c.node.log.Info("dashboard link made", "user", c.User)
	return wire.Link{URL: site.URL() + path, Expires: expires}, nil
}

// openDashboard starts to serve the page, unless someone has asked before.
func (n *Node) openDashboard() (_ *dashboard.Site, _ *dashboard.Dashboard, err error) {
	o, address := &n.seen, n.config.Dashboard
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.page != nil:
		return o.site, o.page, nil
	case address == "":
		o.site, err = dashboard.ListenLoopback(n.config.SparePort)
	case address == off:
		return nil, nil, wire.Errorf(wire.ErrDenied, "this node's configuration turns the dashboard off")
	case address == n.config.Metrics:
		o.site = o.scraped
	default:
		o.site, err = dashboard.Listen(address)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the dashboard: %w; give it another address in the node's configuration", err)
	}
	o.page = dashboard.New(surveyor{n})
	if o.site.Handle("/", o.page); o.site != o.scraped {
		n.serving.Go(func() { o.site.Serve(n.life, n.log) })
	}
	n.log.Info("serving the dashboard", "address", o.site.URL())
	return o.site, o.page, nil
}

// bearing returns what judges some tags of a user, outside any connection. Tags that
// cannot be read give no right.
func (n *Node) bearing(user string, tags ...string) *Call {
	c := &Call{Process: &Process{User: user, node: n}}
	c.tags, _ = parseTags(tags)
	return c
}

func (c *Call) mayRead(objects ...wire.Object) bool {
	return !slices.ContainsFunc(objects, func(o wire.Object) bool { return !c.may(o, wire.Read) })
}

// A surveyor is a node as a dashboard.Source.
type surveyor struct{ *Node }

func (n surveyor) Admit(v dashboard.Viewer) error {
	if r, ok := n.rack.(fed.Registry); ok && slices.ContainsFunc(r.Admissions(), func(a wire.Admission) bool {
		return a.Name == v.User && a.Removed.After(v.Since)
	}) {
		return wire.Errorf(wire.ErrDenied, "%s was removed from the rack", v.User)
	}
	return n.bearing(v.User, v.Tags...).check(Need{v.Home, wire.Read})
}

func (n surveyor) Survey(ctx context.Context, v dashboard.Viewer, q dashboard.Query) dashboard.State {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	rack, c := n.Nodes(), n.bearing(v.User, v.Tags...)
	s := dashboard.State{User: v.User, Self: rack.Self, Now: time.Now(), Nodes: slices.Clone(rack.Nodes), Silent: map[string]string{}}
	parts, errs := make([]dashboard.State, len(s.Nodes)), make([]error, len(s.Nodes))
	var asking sync.WaitGroup
	for i, m := range s.Nodes {
		s.Nodes[i].Devices = c.readable(m.Devices)
		ask := question{v, q, m.ID == q.Node || q.Node == "" && i < mostCharted}
		if m.ID == rack.Self {
			asking.Go(func() { parts[i], errs[i] = n.survey(ctx, ask) })
		} else if m.Absent == "" {
			asking.Go(func() { parts[i], errs[i] = surveyPath.Call(ctx, n.rack, m.ID, ask) })
		}
	}
	asking.Wait()
	for i, m := range s.Nodes {
		if s.Add(m.ID, parts[i]); errs[i] != nil {
			s.Silent[m.ID] = wire.Portable(errs[i]).Text
		}
	}
	s.Trim(q)
	s.Graphs = monitor.Settle(s.Graphs)
	return s
}

func (c *Call) readable(devices []wire.MemberDevice) []wire.MemberDevice {
	return slices.DeleteFunc(slices.Clone(devices), func(d wire.MemberDevice) bool { return !c.mayRead(device(d.Name)) })
}

// survey returns what a viewer may see of this node.
func (n *Node) survey(ctx context.Context, q question) (s dashboard.State, _ error) {
	c, self := n.bearing(q.Viewer.User, q.Viewer.Tags...), n.self()
	if q.Devices {
		for _, d := range c.readable(n.Condition().Devices) {
			s.Devices = append(s.Devices, dashboard.Device{Node: self, MemberDevice: d, History: n.seen.history.Series(d.Name)})
		}
	}
	s.Jobs = c.shownJobs()
	for _, f := range n.seen.all() {
		if f.Node = self; c.mayRead(f.guards...) {
			s.Faults = append(s.Faults, f.Fault)
		}
	}
	for _, u := range c.usage().Users {
		user := dashboard.User{Name: u.Name, Weight: u.Weight}
		for _, use := range u.Devices {
			user.Add(use)
		}
		s.Users = append(s.Users, user)
	}
	ctx, cancel := context.WithTimeout(ctx, viewLimit)
	defer cancel()
	for _, i := range n.insights(q.Query.Job) {
		if c.mayRead(i.guards...) {
			s.Graphs = append(s.Graphs, i.Graphs(ctx)...)
		}
	}
	s.Trim(q.Query)
	return s, nil
}

// shownJobs returns the jobs that the caller may read.
func (c *Call) shownJobs() (jobs []dashboard.Job) {
	all := map[string]bool{} // by user, which saves judging tags for each job
	for _, j := range c.node.Jobs() {
		if _, known := all[j.User]; !known {
			all[j.User] = c.mayRead(jobsOf(j.User))
		}
		if !all[j.User] && !c.mayRead(j.Object()) {
			continue
		}
		job := dashboard.Job{JobStatus: j.Status()}
		i, objects := j.shown()
		job.Node, job.Protected = c.node.self(), i != nil && !c.mayRead(i.guards[1:]...)
		for _, o := range objects {
			if c.mayRead(o) {
				job.Objects = append(job.Objects, o.String())
			}
		}
		slices.Sort(job.Objects)
		jobs = append(jobs, job)
	}
	return jobs
}

// self returns the node's id.
func (n *Node) self() string {
	if n.rack == nil {
		return "local"
	}
	return n.rack.Self()
}
