package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/kernels/jobs"
)

// referenceCommand is for go generate.
func referenceCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "reference DIR",
		Short:  "Write the manual's pages of commands, jobs and tasks to a folder",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cobra.EnableCommandSorting = false // so that run comes first, and has the shared flags
			tasks := registry()
			builtIn, err := jobs.All(cmd.Context(), tasks)
			if err != nil {
				return err
			}
			pages, err := taskPages(tasks, nil)
			if err != nil {
				return err
			}
			write := func(name string, fill func(io.Writer)) error {
				var page bytes.Buffer
				fill(&page)
				return os.WriteFile(filepath.Join(args[0], name), page.Bytes(), 0o644)
			}
			return errors.Join(
				write("commands.md", func(w io.Writer) { printCommandReference(w, offered(rootCommand())) }),
				write("jobs.md", func(w io.Writer) { printJobReference(w, builtIn) }),
				write("kernels.md", func(w io.Writer) { printTaskReference(w, pages) }),
			)
		},
	}
}

// offered lists the commands below one that users are told of, parents first.
func offered(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			all = append(append(all, cmd), offered(cmd)...)
		}
	}
	return all
}

// markdown returns prose that a renderer shows as it is.
func markdown(text string) string {
	return strings.NewReplacer(`|`, `\|`, `*`, `\*`, `<`, `\<`, `$`, `\$`).Replace(text)
}

// cell returns code as a cell of a table holds it.
func cell(code string) string { return "`" + strings.ReplaceAll(code, `|`, `\|`) + "`" }

// printHead starts a page, and its table of contents.
func printHead(w io.Writer, kind, intro string) {
	fmt.Fprintf(w, "<!-- Generated from the declarations by `go generate ./...`. DO NOT EDIT. -->\n\n# %ss\n\n%s\n\n| %[1]s | Does |\n| --- | --- |\n", kind, intro)
}

func sectionLink(name string) string {
	return fmt.Sprintf("[`%s`](#%s)", name, strings.ReplaceAll(name, " ", "-"))
}

// printCommandReference describes each flag once, under the first command that has it.
func printCommandReference(w io.Writer, commands []*cobra.Command) {
	name := func(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "accelnode ") }
	printHead(w, "Command", "This is what `--help` and the man pages say. [Command line](cli.md) has the rules that the commands share.")
	for _, cmd := range commands {
		fmt.Fprintf(w, "| %s | %s |\n", sectionLink(name(cmd)), markdown(cmd.Short))
	}
	home := map[string]string{} // the command that has each row
	for _, cmd := range commands {
		fmt.Fprintf(w, "\n## %s\n\n```text\n%s\n```\n\n%s\n", name(cmd), synopsis(cmd), markdown(cmp.Or(cmd.Long, cmd.Short+".")))
		var rows, shared []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			form, usage := describeFlag(f)
			row := fmt.Sprintf("| %s | %s |\n", cell(form), markdown(usage))
			switch first, seen := home[row]; {
			case f.Hidden:
			case seen && f.Name != "json": // whose row is as short as a link
				shared = append(shared, fmt.Sprintf("[`--%s`](#%s)", f.Name, strings.ReplaceAll(first, " ", "-")))
			default:
				home[row], rows = name(cmd), append(rows, row)
			}
		})
		if len(rows) > 0 {
			fmt.Fprint(w, "\n| Flag | Meaning |\n| --- | --- |\n", strings.Join(rows, ""))
		}
		if len(shared) > 0 {
			fmt.Fprintf(w, "\nAs described above, it takes %s.\n", strings.Join(shared, ", "))
		}
		if cmd.HasExample() {
			fmt.Fprintf(w, "\n```text%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		}
	}
}

func printJobReference(w io.Writer, all []*script.Job) {
	printHead(w, "Job", "These are the built-in jobs, as `accelnode jobs JOB` describes them. Each also takes the flags of [`run`](commands.md#run).")
	for _, job := range all {
		fmt.Fprintf(w, "| %s | %s |\n", sectionLink(job.Name), markdown(job.Summary))
	}
	for _, job := range all {
		fmt.Fprintf(w, "\n## %s\n\n```text\n%s\n```\n\n%s\n\n[Its page](jobs/%[1]s.md) has examples and details.\n\n| Name | Role | Meaning |\n| --- | --- | --- |\n",
			job.Name, jobUsage("accelnode run "+job.Name, job), markdown(strings.TrimSpace(job.Summary+"\n\n"+job.Doc)))
		for _, part := range jobParts(job) {
			for _, row := range part.rows {
				fmt.Fprintf(w, "| %s | %s | %s |\n", cell(row[0]), part.role, markdown(row[1]))
			}
		}
	}
}

// printTaskReference leaves out the variants, which depend on the machine.
func printTaskReference(w io.Writer, pages []taskPage) {
	printHead(w, "Task", "Each task is a function in [scripts](scripts.md). `accelnode kernels` lists the variants that a machine can run.")
	for _, p := range pages {
		fmt.Fprintf(w, "| %s | %s |\n", sectionLink(p.Name), markdown(p.Summary))
	}
	for _, p := range pages {
		fmt.Fprintf(w, "\n## %s\n\n```python\n%s\n```\n\n%s\n\n| Name | Role | Meaning |\n| --- | --- | --- |\n", p.Name, p.Signature, markdown(p.prose()))
		for _, row := range p.rows() {
			fmt.Fprintf(w, "| %s | %s | %s |\n", cell(row[1]), row[0], markdown(row[2]))
		}
	}
}
