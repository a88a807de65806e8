package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/rm/node"
)

// weighService decides whether a run that names no node goes to the machine's
// service, if there is one, and says which it does.
func (o *runOptions) weighService(cmd *cobra.Command, line jobLine) {
	if o.node.named() != "" || o.node.node() == "" {
		return
	}
	if why := o.whyHere(cmd); why != "" && !o.usesNode(line) {
		note("running here and not on this machine's service, because of %s", why)
		o.node.address = "none"
		return
	}
	note("running on this machine's service; --node none runs here")
}

// whyHere names what the service could not honour, or returns "".
func (o *runOptions) whyHere(cmd *cobra.Command) string {
	switch {
	case os.Getenv("SLURM_JOB_ID") != "":
		return "the Slurm allocation"
	case len(packDirs(cmd)) > 0:
		return "--pack"
	case len(o.config.Boards) > 0:
		return "--board"
	case o.config.Waveform != "":
		return "--waveform"
	case slices.ContainsFunc(o.config.On, func(name string) bool { return strings.HasPrefix(name, "fpga") }):
		// The service's own list may be the one in /etc, and a mistake is the run's to report.
		if own, err := buses.Specs(nil); !strings.HasPrefix(buses.File(), "/etc/") && (err != nil || len(own) > 0) {
			return "your boards in " + buses.File()
		}
	}
	return ""
}

// usesNode reports whether a job reads or writes what only a node has.
func (o *runOptions) usesNode(line jobLine) bool {
	return len(o.node.tags) > 0 || slices.ContainsFunc(line.inputs, isStored) ||
		slices.ContainsFunc(o.outputs, func(text string) bool { return isStored(text[strings.Index(text, "=")+1:]) })
}

// udevCommand is for the packages' udev rules.
func udevCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "udev CONFIG DEVICE",
		Short:  "Succeed if a node's configuration names the board on a USB port or in a VFIO group",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := node.LoadConfig(args[0])
			if err != nil {
				return err
			}
			boards, err := buses.Specs(config.Boards)
			if err == nil && !slices.ContainsFunc(boards, func(s buses.Spec) bool { return s.Uses("/", args[1]) }) {
				err = fmt.Errorf("%s names no board at %s", args[0], args[1])
			}
			return err
		},
	}
}
