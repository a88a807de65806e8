package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

// expansionTimes is how many times the usual CPU time a job's spawning tasks get.
const expansionTimes = 60

// An Expansion is a job whose tasks spawn. Each of its slots is bound to an
// object, and each input has its layout too.
type Expansion struct {
	Request wire.RunRequest
	Packs   []string
	Scratch string
	// Spill limits the files that the worker keeps there for User, as for mem.Disk.
	User  string
	Spill int
}

// Expand has a worker run the job, as a client of the node at the other end of a
// socket. It is the only kind of worker that sees samples.
func (p *Pool) Expand(ctx context.Context, e Expansion, socket *os.File) (*monitor.Report, error) {
	w, err := start(socket)
	if err != nil {
		return nil, fmt.Errorf("start a worker for spawning tasks: %w", err)
	}
	defer w.close()
	a, err := w.ask(ctx, "running the spawning tasks", question{Caps: Caps{p.Memory, expansionTimes * p.Time}, Expand: &e})
	return a.Report, err
}

func (e *Expansion) run() (*monitor.Report, error) {
	const socket = 3 // the first extra file
	ctx, q := context.Background(), e.Request
	g, err := decode(q.Graph, q.Script, e.Packs)
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(os.NewFile(socket, "node"))
	if err != nil {
		return nil, err
	}
	c, err := client.New(ctx, conn)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	var total monitor.Total
	job := client.Job{
		Name: q.Name, Graph: g, Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{},
		Select: q.Select, Settings: q.Settings, Report: total.Add, Scratch: e.Scratch, Meter: mem.NewDisk(e.Scratch).Meter(e.User, e.Spill),
	}
	for slot, b := range q.Inputs {
		job.Inputs[slot] = client.NewRef(b.Object, b.Layout)
	}
	for slot, b := range q.Outputs {
		job.Outputs[slot] = client.Ref{Object: b.Object}
	}
	err = c.Run(ctx, job)
	return total.Report, err
}
