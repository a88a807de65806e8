package main

import (
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/node/sandbox"
)

func init() { sandbox.Register(registry) }

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --state DIR [--config FILE]",
		Short: "Share this machine's devices among its users",
		Long: `Share this machine's devices among its users.

It listens on DIR/node.sock only, knows each caller by its Unix user, and logs to
standard error. On SIGTERM it takes no new job, and lets those under way finish.`,
		Example: "  accelnode serve --state /var/lib/accelnode\n  accelnode run predict in.y4m -o mv.npy --node /var/lib/accelnode/node.sock",
		Args:    cobra.NoArgs,
	}
	state := cmd.Flags().String("state", "", "keep the socket, the keys and the store in `DIR`")
	file := cmd.Flags().String("config", "", "read devices, budgets and quotas from the TOML `FILE`")
	var level slog.Level
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "log from this `LEVEL` up: debug, info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *state == "" {
			return usagef("give --state DIR, the folder for the node's socket and data")
		}
		var config node.Config
		if *file != "" {
			if config, err = node.LoadConfig(*file); err != nil {
				return err
			}
		}
		n, err := node.Open(*state, config, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
		if err != nil {
			return err
		}
		runtime.GOMAXPROCS(n.Threads() + ioThreads)
		return n.Serve(cmd.Context())
	}
	return cmd
}
