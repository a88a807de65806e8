package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [ID...]",
		Short: "List a node's jobs, and say why one waits",
		Long: `List a node's jobs, and say why one waits.

It shows the jobs that the caller may read. With --wait, it exits 1 if a job that
it waited for failed or was cancelled.`,
	}
	wait := cmd.Flags().Bool("wait", false, "wait until the jobs are over")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onNode(cmd, func(c *client.Client, ids []string) error {
		asked := time.Now()
		reply, err := c.Status(cmd.Context(), wire.StatusRequest{IDs: ids, Wait: *wait})
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), reply)
		} else if printJobs(cmd.OutOrStdout(), reply.Jobs); len(ids) == 0 {
			err = printUsage(cmd.OutOrStdout(), reply.Usage)
		}
		for _, j := range reply.Jobs {
			if len(ids) > 0 && !*asJSON && j.Limit != "" {
				fmt.Fprintf(cmd.OutOrStdout(), "%s was %s\n", j.ID, printable(j.Limit))
			}
		}
		for _, j := range reply.Jobs {
			if *wait && j.State != wire.Done && (len(ids) > 0 || j.Ended.After(asked)) {
				return fmt.Errorf("job %s %s: %s", j.ID, j.State, printable(j.Reason))
			}
		}
		return err
	})
}

func printJobs(w io.Writer, jobs []wire.JobStatus) {
	if len(jobs) == 0 {
		fmt.Fprintln(w, "no jobs")
		return
	}
	rows := [][]string{{"ID", "USER", "JOB", "STATE", "FRAMES", "TIME", ""}}
	for _, j := range jobs {
		frames := strconv.Itoa(j.Done)
		if j.Total > 0 {
			frames += "/" + strconv.Itoa(j.Total)
		}
		took := cmp.Or(j.Ended, time.Now()).Sub(j.Started).Round(100 * time.Millisecond)
		rows = append(rows, []string{j.ID, j.User, printable(j.Name), string(j.State), frames, took.String(), remarks(j)})
	}
	fmt.Fprint(w, table("", rows))
}

// remarks says where in a rack a submitted job is, and why it waits or failed.
func remarks(j wire.JobStatus) string {
	if j.Node == "" {
		return printable(j.Reason)
	}
	text := "on " + j.Node
	if j.Alternate != "" {
		text += ", alternate " + j.Alternate
	}
	return printable(strings.TrimSuffix(text+": "+j.Reason, ": "))
}

func printUsage(w io.Writer, text json.RawMessage) error {
	var usage monitor.Usage
	if err := json.Unmarshal(text, &usage); err != nil {
		return err
	}
	var rows [][]string
	for _, u := range usage.Users {
		for _, d := range usage.Devices {
			if use, ok := u.Devices[d.Name]; ok {
				rows = append(rows, []string{
					u.Name, fmt.Sprintf("weight %g", u.Weight), d.Name, fmt.Sprintf("%.1f s busy", use.BusySeconds), humanize.IBytes(uint64(use.HeldBytes)) + " held",
				})
			}
		}
	}
	printSection(w, "Use", rows)
	return nil
}

// printable keeps another user's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel ID...", Short: "End jobs on a node", Args: cobra.MinimumNArgs(1)}
	return onNode(cmd, func(c *client.Client, ids []string) error {
		for _, id := range ids {
			j, err := c.Cancel(cmd.Context(), id)
			if err != nil {
				return err
			}
			if j.State != wire.Cancelled {
				note("job %s had already ended: it is %s", id, j.State)
			}
		}
		return nil
	})
}
