package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manCommand is for the packages.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man DIR",
		Short:  "Write a man page for each command to a folder",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return writeManPages(cmd.Root(), args[0]) },
	}
}

func writeManPages(cmd *cobra.Command, dir string) error {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			if err := writeManPages(sub, dir); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(dir, manName(cmd)+".1"), []byte(manPage(cmd)), 0o644)
}

func manName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command) string {
	var page, options, commands strings.Builder
	section := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(&page, ".SH %s\n%s", heading, body)
		}
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if form, usage := describeFlag(f); !f.Hidden {
			options.WriteString(".TP\n.B\n" + roff(form) + roff(usage))
		}
	})
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			commands.WriteString(".TP\n.B\n" + roff(manName(sub)+"(1)") + roff(sub.Short))
		}
	}
	date, _, _ := strings.Cut(readProvenance().Time, "T")
	fmt.Fprintf(&page, ".TH %s 1 %q accelnode\n.ad l\n.nh\n", strings.ToUpper(manName(cmd)), date)
	section("NAME", roff(manName(cmd)+" - "+cmd.Short))
	section("SYNOPSIS", roff(synopsis(cmd)))
	section("DESCRIPTION", strings.ReplaceAll(roff(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n", "\n.PP\n"))
	section("COMMANDS", commands.String())
	section("OPTIONS", options.String())
	if cmd.HasExample() {
		section("EXAMPLES", ".EX\n"+roff(cmd.Example)+".EE\n")
	}
	if cmd.HasParent() {
		section(`"SEE ALSO"`, roff(manName(cmd.Parent())+"(1)"))
	} else {
		section(`"SEE ALSO"`, roff("The manual, in share/doc/accelnode/docs under /usr or wherever the archive was unpacked."))
	}
	return page.String()
}

// synopsis gives how a command is called.
func synopsis(cmd *cobra.Command) string {
	usage := cmd.UseLine()
	if cmd.HasAvailableSubCommands() && !cmd.Flags().HasAvailableFlags() {
		usage = cmd.CommandPath() + " COMMAND ..."
	}
	return usage
}

// describeFlag gives a flag as it is typed, and its meaning with any default.
func describeFlag(f *pflag.Flag) (form, usage string) {
	value, usage := pflag.UnquoteUsage(f)
	form = "--" + f.Name
	if f.Shorthand != "" {
		form = "-" + f.Shorthand + ", " + form
	}
	if f.NoOptDefVal == "" {
		form += " " + value
	} else if value != "" {
		form += "[=" + value + "]"
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return form, usage
}

// roff returns lines that a formatter prints as they are.
func roff(text string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n.", "\n\\&.")
	return escape.Replace("\n" + strings.TrimRight(text, "\n") + "\n")[1:]
}
