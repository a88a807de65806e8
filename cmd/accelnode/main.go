// Accelnode runs jobs over video and arrays on whatever processors are at hand.
// This package holds flags and printing only; docs/cli.md is its manual.
package main

//go:generate go run . reference ../../docs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() { os.Exit(execute(interruptible())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "accelnode",
		Short: "Run jobs over video and arrays on whatever processors are at hand",
		Example: `  accelnode run predict                     try it on a synthesised clip
  accelnode run predict in.y4m -o mv.npy    find motion vectors
  accelnode run predict --help              a job's inputs, options and outputs`,
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true, // they take several lines
	}
	root.AddCommand(runCommand(), planCommand(), jobsCommand(), kernelsCommand(), devicesCommand(), doctorCommand(), benchCommand(), fpgaCommand())
	root.AddCommand(serveCommand(), storeCommand(), submitCommand(), statusCommand(), cancelCommand(), tagCommand())
	root.AddCommand(clusterCommand(), nodesCommand(), drainCommand(), dashboardCommand())
	root.AddCommand(versionCommand(), manCommand(), referenceCommand(), udevCommand())
	root.Version = readProvenance().String()
	return root
}

// registry returns the tasks that every command works with.
func registry() task.Registry { return kernels.Registry() }

// execute runs the command line and returns the exit status.
func execute(ctx context.Context) int {
	root, stdout, started := rootCommand(), &checkedWriter{w: os.Stdout}, false
	root.SetOut(stdout)
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = stdout.err
	}
	status := exitFailed
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		status, err = exitInterrupted, errors.New("interrupted")
	case errors.Is(stdout.err, syscall.EPIPE) && errors.Is(err, stdout.err): // the reader has seen enough
		return exitDone
	case !started: // cobra refused the command, a flag or the arguments
		status, err = exitUsage, fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	case isUsage(err):
		status = exitUsage
	}
	note("%v", err)
	return status
}

// interruptible returns a context that the first signal to stop ends. A second
// one ends the process at once.
func interruptible() context.Context {
	// A write to a closed pipe then fails with EPIPE, and files are cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func isUsage(err error) bool {
	return is[usageError](err) || is[*script.OptionError](err) || is[*task.ParamError](err) ||
		errors.Is(err, rm.ErrUsage) || errors.Is(err, media.ErrUsage) || errors.Is(err, buses.ErrUsage) || errors.Is(err, wire.ErrUsage)
}

func is[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

// note prints a line on standard error.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, "accelnode: "+format+"\n", args...) }

// A checkedWriter remembers its first error, so that printing needs no checks.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(b []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.w.Write(b)
	}
	return n, c.err
}
