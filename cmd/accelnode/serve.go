package main

import (
	"log/slog"
	"os"
	"runtime"
	"sync"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/rm/fed/cluster"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/node/sandbox"
	"github.com/accelnode/accelnode/rm/service"
)

func init() { sandbox.Register(registry) }

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --state DIR [--config FILE] [--listen HOST:PORT [--join HOST:PORT,... --token-file FILE]]",
		Short: "Share this machine's devices among its users",
		Long: `Share this machine's devices among its users.

It listens on DIR/node.sock, knows each caller by its Unix user, and logs to
standard error. On SIGTERM it takes no new job, and lets those under way finish.
It opens TCP ports only as a node of a rack, with --listen (see accelnode cluster),
for metrics that are configured, and once someone runs accelnode dashboard.`,
		Example: "  accelnode serve --state /var/lib/accelnode\n  accelnode run predict in.y4m -o mv.npy --node /var/lib/accelnode/node.sock",
		Args:    cobra.NoArgs,
	}
	state := cmd.Flags().String("state", "", "keep the socket, the keys and the store in `DIR`")
	file := cmd.Flags().String("config", "", "read devices, budgets and quotas from the TOML `FILE`")
	var level slog.Level
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "log from this `LEVEL` up: debug, info, warn or error")
	var rack cluster.Config
	cmd.Flags().StringVar(&rack.Listen, "listen", "", "be a node of a rack, on `HOST:PORT` and the next three ports")
	cmd.Flags().StringVar(&rack.Advertise, "advertise", "", "the `HOST:PORT` at which others reach it, if that differs from --listen")
	cmd.Flags().StringSliceVar(&rack.Join, "join", nil, "nodes of the rack, as `HOST:PORT,...`; the first is the primary, and any live one is enough")
	cmd.Flags().StringVar(&rack.TokenFile, "token-file", "", "on the first start, spend the token in `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *state == "" {
			return usagef("give --state DIR, the folder for the node's socket and data")
		}
		if err := rack.Check(); err != nil {
			return err
		}
		var config node.Config
		if *file != "" {
			if config, err = node.LoadConfig(*file); err != nil {
				return err
			}
		}
		rack.State, rack.Log = *state, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
		config.SparePort = rack.SparePort()
		n, err := node.Open(*state, config, rack.Log)
		if err != nil {
			return err
		}
		rack.Log = n.Log()
		runtime.GOMAXPROCS(n.Threads() + ioThreads)
		if rack.Listen != "" {
			c, err := cluster.Open(cmd.Context(), rack, n)
			if err != nil {
				return err
			}
			defer c.Close()
			n.Federate(c)
			c.Start()
		}
		var supervising sync.WaitGroup
		defer supervising.Wait() // or the process could end before it has said that it stops
		supervising.Go(func() { service.Supervise(cmd.Context(), *state, rack.Log) })
		return n.Serve(cmd.Context())
	}
	return cmd
}
