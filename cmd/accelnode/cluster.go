package main

import (
	"bytes"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/identity"
	"github.com/accelnode/accelnode/rm/fed/cluster"
)

func clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster", Short: "Make a rack, and admit and remove its nodes and remote users",
		Example: `  accelnode cluster init --state a
  accelnode serve --state a --listen 127.0.0.1:7410
  accelnode cluster token --state a -o token
  accelnode serve --state b --listen 127.0.0.1:7420 --join 127.0.0.1:7410 --token-file token`,
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(clusterInitCommand(), clusterTokenCommand(), clusterLoginCommand(), clusterListCommand(), clusterRemoveCommand())
	return cmd
}

// inState gives a command the flag for a state directory, and makes it call run with that.
func inState(cmd *cobra.Command, run func(state string) error) *cobra.Command {
	state := cmd.Flags().String("state", "", "the node's state directory, `DIR`")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		if *state == "" {
			return usagef("give --state DIR, the node's state directory")
		}
		return run(*state)
	}
	return cmd
}

func clusterInitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "init --state DIR", Short: "Make a rack's certificate authority, and its first node"}
	return inState(cmd, func(state string) error {
		id, err := cluster.Init(state)
		if err == nil {
			note("node %s is the first of a new rack; start it with accelnode serve --state %s --listen HOST:PORT", id, state)
		}
		return err
	})
}

func clusterTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token --state DIR [--top | --user NAME] -o FILE", Short: "Make a token that admits one node or one remote user, once",
		Long: `Make a token that admits one node or one remote user, once.

DIR is that of a node at level 0. The token is a secret until it is spent.`,
	}
	path := cmd.Flags().StringP("output", "o", "", "write the token to a new `FILE` that only you can read, or to - for standard output")
	user := cmd.Flags().String("user", "", "admit the remote user `NAME`, not a node")
	top := cmd.Flags().Bool("top", false, "admit a node to level 0, where it can admit others")
	life := new(time.Duration)
	timeFlag(cmd.Flags(), life, "expires", cluster.TokenLife, "how long the token lasts, at most an hour")
	return inState(cmd, func(state string) error {
		role := identity.Node
		switch forUser := cmd.Flags().Changed("user"); {
		case *path == "":
			return usagef("give -o FILE, or -o - for standard output")
		case forUser && *top:
			return usagef("--top is for a node, and --user for a user; give one of them")
		case forUser:
			role = identity.User
		case *top:
			role = identity.Top
		}
		token, err := cluster.Token(state, role, *user, *life)
		if err != nil {
			return err
		}
		return writeSecret(cmd.OutOrStdout(), *path, string(bytes.TrimSpace(token.Text())))
	})
}

func clusterLoginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login --node HOST:PORT --token-file FILE", Short: "Spend a user's token, so as to use a rack from this machine",
		Long: `Spend a user's token, so as to use a rack from this machine.

From then on, --node HOST:PORT works for any node of the rack. The identity is
kept in $` + identity.Variable + `, or else in ~/.config/accelnode/identity.pem.`,
		Args: cobra.NoArgs,
	}
	var f nodeFlags
	cmd.Flags().StringVar(&f.address, "node", "", "any node of the rack, as `HOST:PORT` (default $"+nodeVariable+")")
	file := cmd.Flags().String("token-file", "", "the token's `FILE`, or - for standard input")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *file == "" || identity.CheckAddress(f.node()) != nil {
			return usagef("give --node HOST:PORT and --token-file FILE")
		}
		token, err := identity.Load(*file)
		if err != nil {
			return err
		}
		path, err := identity.Login(cmd.Context(), token, f.node())
		if err == nil {
			note("you are %s in that rack; %s holds your key", token.Name, path)
		}
		return err
	}
	return cmd
}

func clusterListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the nodes and remote users that were admitted", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onNode(cmd, func(c *client.Client, _ []string) error {
		list, err := c.Admissions(cmd.Context())
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(cmd.OutOrStdout(), list)
		}
		rows := [][]string{{"ID", "ROLE", "NAME", "ADMITTED", "REMOVED"}}
		for _, a := range list {
			removed := ""
			if !a.Removed.IsZero() {
				removed = a.Removed.Local().Format(time.DateTime)
			}
			rows = append(rows, []string{a.ID, a.Role, printable(a.Name), a.Admitted.Local().Format(time.DateTime), removed})
		}
		fmt.Fprint(cmd.OutOrStdout(), table("", rows))
		return nil
	})
}

func clusterRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove ID|USER|HOST:PORT", Short: "Remove a node or a remote user, for good",
		Long: `Remove a node or a remote user, for good.

Every node drops its connections and refuses its certificate. Drain a node first.

A node knows the key for tags, so removing one also ends every tag that users have
granted. Their own rights, and the jobs that need no more, go on.`,
		Args: cobra.ExactArgs(1),
	}
	keep := cmd.Flags().Bool("keep-tags", false, "end no tag, since the node's state directory is destroyed or in safe hands")
	return onNode(cmd, func(c *client.Client, args []string) error {
		remove := c.Expel
		if *keep {
			remove = c.Retire
		}
		removed, err := remove(cmd.Context(), args[0])
		for _, a := range removed {
			ended := ""
			if !*keep && a.Role != string(identity.User) {
				ended = ", and ended all granted tags"
			}
			note("removed %s, %s%s", a.ID, printable(a.Name), ended)
		}
		return err
	})
}
