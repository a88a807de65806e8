package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/textfile"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/service"
	"github.com/accelnode/accelnode/rm/tag"
)

// nodeVariable gives the default for --node.
const nodeVariable = "ACCELNODE_NODE"

var errNoNode = usagef("this needs a node; give --node DIR/%s, or set %s", wire.Socket, nodeVariable)

// machineService looks once, so that all of a command goes to the same place.
var machineService = sync.OnceValue(service.Find)

// nodeFlags say which node to ask, and with which tags.
type nodeFlags struct {
	address string
	tags    []string // files
}

func (f *nodeFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "node", "", "use the node at `ADDR`: its socket, HOST:PORT, or none (default $"+nodeVariable+", or else this machine's service)")
	flags.StringArrayVar(&f.tags, "tag-file", nil, "present the tag in `FILE` to the node; may be repeated")
}

// named returns what the user gave for a node, if anything.
func (f *nodeFlags) named() string { return cmp.Or(f.address, os.Getenv(nodeVariable)) }

// node returns the address of the node, or "" for none.
func (f *nodeFlags) node() string {
	address := f.named()
	if address == "" {
		return machineService()
	}
	if strings.EqualFold(address, "none") {
		return ""
	}
	return address
}

// dial connects to the node. The caller closes the result.
func (f *nodeFlags) dial(ctx context.Context) (*client.Client, error) {
	if f.node() == "" {
		return nil, errNoNode
	}
	var tags []string
	for _, path := range f.tags {
		t, err := readTag(path)
		if err != nil {
			return nil, err
		}
		tags = append(tags, t.Text())
	}
	c, err := client.Dial(ctx, f.node())
	if err == nil {
		c.Hold(tags...)
	}
	return c, err
}

// onNode gives a command the flags for a node, and makes it call run with a client.
func onNode(cmd *cobra.Command, run func(c *client.Client, args []string) error) *cobra.Command {
	var f nodeFlags
	f.define(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := f.dial(cmd.Context())
		if err != nil {
			return err
		}
		defer c.Close()
		return run(c, args)
	}
	return cmd
}

// readTag reads the file of a tag, or standard input for -.
func readTag(path string) (tag.Tag, error) {
	f := os.Stdin
	if strings.HasPrefix(path, tag.Prefix+".") {
		return tag.Tag{}, usagef("give the file that holds a tag, not its text, which other users could see in the command line")
	} else if path != "-" {
		var err error
		if f, err = os.Open(path); err != nil {
			return tag.Tag{}, err
		}
		defer f.Close()
	}
	text, err := textfile.Read(path, f, 2*tag.MaxBytes) // with room for the line ends of mail
	if err != nil {
		return tag.Tag{}, err
	}
	t, err := tag.Parse(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return t, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// A runner computes a job, here or on a node.
type runner func(context.Context, rm.Job) (*monitor.Report, error)

// connect dials the node, if there is one, and sends it the packs. Call disconnect after it.
func (o *runOptions) connect(cmd *cobra.Command) (err error) {
	if o.node.node() == "" && len(o.node.tags) == 0 {
		return nil
	}
	if len(o.config.Boards) > 0 || o.config.Waveform != "" {
		return usagef("--board and --waveform are for a local run, since a node has its own boards and writes no file for a caller; add --node none")
	}
	if o.client, err = o.node.dial(cmd.Context()); err != nil {
		return err
	}
	for _, dir := range packDirs(cmd) {
		if err := o.client.LoadPack(cmd.Context(), dir); err != nil {
			return err
		}
	}
	return nil
}

func (o *runOptions) disconnect() {
	if o.client != nil {
		o.client.Close()
	}
}

// runner returns what computes the jobs of a command line.
func (o *runOptions) runner(name string, check func() error) runner {
	if o.client == nil {
		return openManager(o.config).Run
	}
	return func(ctx context.Context, job rm.Job) (*monitor.Report, error) {
		var total monitor.Total
		remote := o.clientJob(name, job)
		remote.Report, remote.Spent, remote.Check = total.Add, total.Spent, check
		if err := o.client.Run(ctx, remote); err != nil {
			return nil, err
		}
		return total.Report, nil
	}
}

// clientJob returns a job, with the run options, as a client takes it.
func (o *runOptions) clientJob(name string, job rm.Job) client.Job {
	c := o.config
	remote := client.Job{
		Name: name, Graph: job.Graph, Inputs: job.Inputs, Outputs: job.Outputs, Select: job.Select,
		Trace: job.Trace, Warn: job.Warn, Scratch: c.Scratch,
		Settings: wire.Settings{On: c.On, Threads: c.Threads, Memory: c.Memory, DeviceMemory: c.DeviceMemory, VerifyAll: c.VerifyAll, HangLimit: c.HangLimit},
	}
	if r := job.Realtime; r != nil {
		remote.Settings.Realtime = &wire.Realtime{Rate: r.Rate, Drop: r.Drop, Latency: r.Latency}
	}
	if job.Progress != nil {
		remote.Progress = func(s wire.JobStatus) { job.Progress(monitor.Progress{Done: s.Done, Total: s.Total}) }
	}
	return remote
}
