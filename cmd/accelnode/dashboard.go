package main

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
)

func dashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that opens a node's dashboard",
		Long: `Print a link that opens a node's dashboard.

The link signs one browser in as the caller, and shows what the caller's tags
allow. The node serves the page on loopback, unless its configuration says otherwise.`,
		Example: `  xdg-open "$(accelnode dashboard)"`,
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onNode(cmd, func(c *client.Client, _ []string) error {
		link, err := client.Call(cmd.Context(), c, wire.SignIn, wire.None{})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), link)
		}
		if fmt.Fprintln(cmd.OutOrStdout(), link.URL); !term.IsTerminal(1) {
			return nil
		}
		fmt.Fprintf(os.Stderr, "It works once, until %s.\n", link.Expires.Local().Format(time.Kitchen))
		if u, err := url.Parse(link.URL); err == nil && net.ParseIP(u.Hostname()).IsLoopback() {
			fmt.Fprintf(os.Stderr, "If your browser is not on the node's machine, first run: ssh -N -L %s:%s NODE\n", u.Host, u.Host)
		}
		return nil
	})
}
