package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nodes", Short: "Draw a rack's tree, with its devices and their load", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onNode(cmd, func(c *client.Client, _ []string) error {
		reply, err := c.Nodes(cmd.Context())
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(cmd.OutOrStdout(), reply)
		}
		var live fed.Tree
		var absent [][]string
		for _, m := range reply.Nodes {
			if m.Absent == "" {
				live = append(live, m)
			} else {
				absent = append(absent, []string{m.ID, printable(m.Address), printable(m.Absent)})
			}
		}
		rows := [][]string{{"NODE", "ADDRESS", "LEVEL", "ALTERNATE", "JOBS", "DEVICES AND LOAD", ""}}
		for _, root := range live.Children("") {
			rows = append(rows, branch(live, root, reply.Self, "", "")...)
		}
		fmt.Fprint(cmd.OutOrStdout(), table("", rows))
		printSection(cmd.OutOrStdout(), "Absent", absent)
		return nil
	})
}

// branch returns the rows for a node and those below it. lead goes before the first, and indent before the rest.
func branch(tree fed.Tree, m fed.Member, self, lead, indent string) [][]string {
	var devices, notes []string
	for _, d := range m.Devices {
		devices = append(devices, fmt.Sprintf("%s ×%d %.0f%%", printable(d.Name), d.Lanes, 100*d.Load))
	}
	if m.ID == self {
		notes = append(notes, "this node")
	}
	if m.Draining {
		notes = append(notes, "draining")
	}
	if m.Level > 0 && m.Parent == "" {
		notes = append(notes, "no parent")
	} else if m.Parent != m.Primary {
		notes = append(notes, "its primary is "+m.Primary)
	}
	rows := [][]string{{lead + m.ID, printable(m.Address), strconv.Itoa(m.Level), m.Alternate, strconv.Itoa(m.Jobs), strings.Join(devices, ", "), strings.Join(notes, ", ")}}
	children := tree.Children(m.ID)
	for i, child := range children {
		fork, stem := "├─ ", "│  "
		if i == len(children)-1 {
			fork, stem = "└─ ", "   "
		}
		rows = append(rows, branch(tree, child, self, indent+fork, indent+stem)...)
	}
	return rows
}

func drainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drain [ID|HOST:PORT]", Short: "Empty a node for maintenance",
		Long: `Empty a node for maintenance: the one named, or else the one asked.

The node takes no new work, also after a restart, until drain --undo. The command
returns once the node can be stopped with no loss.`,
		Args: cobra.MaximumNArgs(1),
	}
	undo := cmd.Flags().Bool("undo", false, "have it take work again")
	return onNode(cmd, func(c *client.Client, args []string) error {
		return c.Drain(cmd.Context(), wire.DrainRequest{Node: strings.Join(args, ""), Undo: *undo})
	})
}
