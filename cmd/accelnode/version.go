package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// A provenance is what the Go toolchain recorded of a build.
type provenance struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Time     string `json:"time,omitempty"` // of the commit
	Modified bool   `json:"modified"`       // the checkout differed from the commit
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func readProvenance() provenance {
	p := provenance{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		settings := map[string]string{}
		for _, s := range info.Settings {
			settings[s.Key] = s.Value
		}
		p.Version, p.Commit, p.Time, p.Modified = info.Main.Version, settings["vcs.revision"], settings["vcs.time"], settings["vcs.modified"] == "true"
	}
	return p
}

func (p provenance) String() string {
	commit := p.Commit + " of " + p.Time
	if p.Commit == "" {
		commit = "not recorded; make build in a git checkout records it"
	} else if p.Modified {
		commit += ", with changes"
	}
	return fmt.Sprintf("%s\ncommit %s\nbuilt with %s for %s", p.Version, commit, p.Go, p.Platform)
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and the commit that it was built from", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), readProvenance())
		}
		fmt.Fprintln(cmd.OutOrStdout(), "accelnode version", readProvenance())
		return nil
	}
	return cmd
}
