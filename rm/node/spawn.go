package node

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node/sandbox"
)

// delegate runs a job whose tasks spawn. A worker of the sandbox becomes a process
// of the job's user, and runs each graph that they make as a job of its own. That
// process alone can bind a slot to one of this job's, as an object of kind job.
func (j *Job) delegate(packs []string) (report *monitor.Report, err error) {
	if j.Request.Task != (wire.Object{}) || j.parent() != nil {
		return nil, wire.Errorf(wire.ErrUsage, "the tasks of a protected procedure cannot spawn")
	}
	n := j.node
	e := sandbox.Expansion{Request: j.Request, Packs: packs, Scratch: n.config.Scratch, User: j.User, Spill: int(n.limits(j.User).Spill)}
	e.Request.Inputs, e.Request.Outputs, e.Request.Select = map[string]wire.Binding{}, map[string]wire.Binding{}, j.Work.Select
	for slot, source := range j.Work.Inputs {
		e.Request.Inputs[slot] = wire.Binding{Object: wire.Object{Kind: wire.Job, Owner: j.User, Name: slot}, Layout: source.Layout()}
	}
	for slot := range j.Work.Outputs {
		e.Request.Outputs[slot] = wire.Binding{Object: wire.Object{Kind: wire.Job, Owner: j.User, Name: slot}}
	}
	p := n.newProcess(j.User)
	p.parent, p.packs = j, packs
	if p.tasks, err = sandbox.Tasks(packs...); err != nil {
		return nil, err
	}
	j.Work.Waiting("another of the user's jobs is running its spawning tasks")
	turn := n.turns(j.User).spawning
	if j.repairing { // the job that waits for the repair may hold the user's
		turn = newTurn()
	}
	err = turn.do(j.ctx, func() error {
		j.Work.Waiting("")
		ours, theirs, err := socketPair()
		if err != nil {
			return err
		}
		served := make(chan struct{})
		go func() {
			defer close(served)
			p.serve(ours)
		}()
		report, err = n.sandbox.Expand(j.ctx, e, theirs)
		_ = theirs.Close() // which ends the process, and its jobs
		<-served
		return err
	})
	return report, err
}

// parent returns the job whose spawning tasks made this one, if there is any.
func (j *Job) parent() *Job {
	if j.process == nil {
		return nil
	}
	return j.process.parent
}

// writesParent reports whether it is the last job that those tasks make.
func (j *Job) writesParent() bool {
	for _, b := range j.Request.Outputs {
		if b.Object.Kind == wire.Job {
			return true
		}
	}
	return false
}

func socketPair() (net.Conn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "worker"), os.NewFile(uintptr(fds[1]), "node")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn, theirs, nil
}
