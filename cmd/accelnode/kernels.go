package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/task"
)

func kernelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kernels [TASK...]",
		Short:   "List the tasks that scripts can call, or describe some",
		Example: "  accelnode kernels\n  accelnode kernels motion_search\n  accelnode kernels --json",
		Args:    cobra.ArbitraryArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	asMarkdown := cmd.Flags().Bool("markdown", false, "print the reference in Markdown")
	addPackFlag(cmd)
	cmd.AddCommand(kernelsNewCommand(), kernelsBuildCommand())
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		tasks, _, err := loadPacks(cmd)
		if err != nil {
			return err
		}
		pages, err := taskPages(tasks, names)
		if err != nil {
			return err
		}
		switch w := cmd.OutOrStdout(); {
		case *asJSON && *asMarkdown:
			return usagef("give --json or --markdown, not both")
		case *asJSON:
			return printJSON(w, pages)
		case *asMarkdown:
			printTaskReference(w, pages)
		case len(names) > 0:
			printPages(w, pages)
		default:
			rows := [][]string{{"TASK", "VARIANTS", "DOES"}}
			for _, p := range pages {
				rows = append(rows, []string{p.Name, strings.Join(p.Variants, ","), p.Summary})
			}
			fmt.Fprint(w, table("", rows))
		}
		return nil
	}
	return cmd
}

// A taskPage is what users are told of a task.
type taskPage struct {
	Name      string       `json:"name"`
	Signature string       `json:"signature"`
	Summary   string       `json:"summary"`
	Doc       string       `json:"doc"`
	Inputs    []task.Port  `json:"inputs"`
	Outputs   []task.Port  `json:"outputs"`
	Params    []task.Param `json:"params"`
	Variants  []string     `json:"variants"` // on this machine
}

// taskPages describes the named tasks, or all of them.
func taskPages(tasks task.Registry, names []string) ([]taskPage, error) {
	chosen := tasks.Sorted()
	if len(names) > 0 {
		chosen = nil
	}
	for _, name := range names {
		if tasks[name] == nil {
			return nil, usagef("no task is named %q; accelnode kernels lists them", name)
		}
		chosen = append(chosen, tasks[name])
	}
	pages := make([]taskPage, len(chosen))
	for i, t := range chosen {
		summary, doc, _ := strings.Cut(t.Doc, "\n")
		pages[i] = taskPage{t.Name, script.Signature(t), summary, strings.TrimSpace(doc), t.In, t.Out, append([]task.Param{}, t.Params...), nil}
		if t.Spawn != nil {
			pages[i].Variants = []string{"graphs"}
		}
		for _, v := range t.All() {
			pages[i].Variants = append(pages[i].Variants, v.Name)
		}
	}
	return pages, nil
}

// rows gives the role, name and meaning of each port and parameter.
func (p taskPage) rows() (rows [][]string) {
	for _, port := range p.Inputs {
		rows = append(rows, []string{"input", port.Name, port.Doc})
	}
	for _, port := range p.Outputs {
		rows = append(rows, []string{"output", port.Name, port.Doc})
	}
	for _, param := range p.Params {
		rows = append(rows, []string{"parameter", param.Name, fmt.Sprintf("%s: %s", strings.TrimSuffix(param.Doc, "."), param.Allowed())})
	}
	return rows
}

// prose gives the summary, then the definition if there is one.
func (p taskPage) prose() string { return strings.TrimSpace(p.Summary + "\n\n" + p.Doc) }

func printPages(w io.Writer, pages []taskPage) {
	for i, p := range pages {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s\n\n%s\n\n%s\nVariants: %s\n", p.Signature, p.prose(), table("  ", p.rows()), strings.Join(p.Variants, ", "))
	}
}
