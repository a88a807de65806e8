package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/kernels/jobs"
)

// completeJob offers a shell the built-in jobs, and then the options of the one that
// is named. Cobra adds the command's own flags, and the shell adds files.
func completeJob(cmd *cobra.Command, args []string, word string) (offers []string, _ cobra.ShellCompDirective) {
	i := slices.IndexFunc(args, isJob)
	if i < 0 && word != "" || len(args) == 0 {
		offers = jobs.Names()
	} else if i >= 0 && strings.HasPrefix(word, "-") {
		// A script is not run, and so offers nothing.
		if job, err := jobs.Load(cmd.Context(), args[i], registry()); err == nil {
			for _, o := range job.Options {
				offers = append(offers, cobra.CompletionWithDesc("--"+o.Flag(), o.Doc))
			}
		}
	}
	return slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, word) }), cobra.ShellCompDirectiveDefault
}
