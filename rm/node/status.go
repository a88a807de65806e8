package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
)

func init() {
	handle(wire.Status, statusNeeds, status)
	handle(wire.Cancel, cancelNeeds, cancel)
}

// jobObject returns the object of a job. One that does not exist counts as the caller's.
func (c *Call) jobObject(id string) wire.Object {
	if j, err := c.node.Job(id); err == nil {
		return j.Object()
	}
	if job, ok := c.node.rackJob(id); ok {
		return objectOf(job)
	}
	return wire.Object{Kind: wire.Job, Owner: c.User, Name: id}
}

func statusNeeds(c *Call, q wire.StatusRequest) (needs []Need) {
	c.node.hearOfJobs()
	for _, id := range q.IDs {
		needs = append(needs, Need{c.jobObject(id), wire.Read})
	}
	if needs == nil {
		return []Need{{c.Environment, wire.Read}}
	}
	return needs
}

func status(ctx context.Context, c *Call, q wire.StatusRequest) (reply wire.StatusReply, err error) {
	submitted := c.rackJobs(q.IDs)
	var jobs []*Job
	if len(q.IDs) == 0 {
		jobs = c.node.Jobs()
	}
	for _, id := range q.IDs {
		if j, err := c.node.Job(id); err == nil {
			jobs = append(jobs, j)
		} else if _, ok := c.node.rackJob(id); !ok {
			return reply, err
		}
	}
	jobs = slices.DeleteFunc(jobs, func(j *Job) bool { _, ok := c.node.rackJob(j.ID); return ok })
	elsewhere, err := c.awaitRack(ctx, submitted, q.Wait)
	if err != nil {
		return reply, err
	}
	hidden := func(j *Job) bool { return !c.may(j.Object(), wire.Read) }
	if jobs = slices.DeleteFunc(jobs, hidden); q.Wait {
		for _, j := range jobs {
			if err := j.wait(ctx); err != nil {
				return reply, err
			}
		}
		jobs = slices.DeleteFunc(jobs, hidden)
	}
	reply.Jobs = make([]wire.JobStatus, len(jobs))
	for i, j := range jobs {
		reply.Jobs[i] = j.Status()
	}
	if reply.Jobs = append(reply.Jobs, elsewhere...); len(elsewhere) > 0 {
		slices.SortFunc(reply.Jobs, func(a, b wire.JobStatus) int {
			return cmp.Or(cmp.Compare(slices.Index(q.IDs, a.ID), slices.Index(q.IDs, b.ID)), a.Started.Compare(b.Started))
		})
	}
	reply.Usage, err = json.Marshal(c.usage())
	return reply, err
}

// usage returns the use of the devices, and of them by the users, that the caller may read.
func (c *Call) usage() monitor.Usage {
	u := c.node.Usage()
	u.Devices = slices.DeleteFunc(u.Devices, func(d monitor.DeviceUsage) bool { return !c.may(device(d.Name), wire.Read) })
	u.Users = slices.DeleteFunc(u.Users, func(user monitor.UserUsage) bool {
		return !c.may(jobsOf(user.Name), wire.Read)
	})
	return u
}

// Usage returns what every user has had of each device, and holds now.
func (n *Node) Usage() monitor.Usage { return n.shared.Usage() }

func cancelNeeds(c *Call, id string) []Need {
	c.node.hearOfJobs()
	return []Need{{c.jobObject(id), wire.Write}}
}

func cancel(ctx context.Context, c *Call, id string) (wire.JobStatus, error) {
	why := fmt.Sprintf("job %s was cancelled by %s", id, c.User)
	if job, ok := c.node.rackJob(id); ok {
		return c.cancelInRack(ctx, job, why)
	}
	j, err := c.node.Job(id)
	if err != nil {
		return wire.JobStatus{}, err
	}
	j.cancel(wire.Errorf(wire.ErrCancelled, "%s", why))
	err = j.wait(ctx)
	return j.Status(), err
}
