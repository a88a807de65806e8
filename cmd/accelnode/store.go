package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

func storeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store put | get | ls | rm | gc",
		Short: "Keep files, streams, scripts and packs on a node",
		Long: `Keep files, streams, scripts and packs on a node.

store:NAME is then an input, an output, the script or a pack of any job on that
node. Another user's object is OWNER/NAME, and takes a tag.`,
		Example: "  accelnode store put clip in.y4m\n  accelnode submit predict store:clip -o store:mv\n  accelnode store get mv -o mv.npy",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(storePutCommand(), storeGetCommand(), storeListCommand(), storeRemoveCommand(), storeCollectCommand())
	return cmd
}

func storePutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "put NAME FILE", Short: "Store a file, standard input for -, or the folder of a pack", Args: cobra.ExactArgs(2)}
	return onNode(cmd, func(c *client.Client, args []string) error {
		o, err := storedObject(c, args[0])
		if err != nil {
			return err
		}
		path := args[1]
		if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
			return noteLoneCopy(c.PutFolder(cmd.Context(), o, path))
		}
		in, err := media.OpenPlain(cmd.Context(), path)
		if err != nil {
			return err
		}
		defer in.Close()
		return noteLoneCopy(c.Put(cmd.Context(), o, strings.ToLower(filepath.Ext(path)), in.Size(), in))
	})
}

// noteLoneCopy follows a put, and returns its error.
func noteLoneCopy(o wire.Stored, err error) error {
	if err == nil && len(o.Nodes) == 1 {
		note("store:%s is on one node only, until another can take a copy", o.Name)
	}
	return err
}

// whereStored says which nodes of a rack have an object.
func whereStored(o wire.Stored) string {
	nodes := slices.DeleteFunc(slices.Clone(o.Nodes), func(node string) bool { return slices.Contains(o.Absent, node) })
	if len(nodes) < 2 { // or else they have been replaced
		for _, node := range o.Absent {
			nodes = append(nodes, node+" (absent)")
		}
	}
	return "on " + strings.Join(nodes, " and ")
}

func storeGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get NAME -o FILE",
		Short: "Write a stored object to a file",
		Long: `Write a stored object to a file.

What was put comes back as it was. The output of a job is written in the format
that the extension picks.`,
		Args: cobra.ExactArgs(1),
	}
	path := cmd.Flags().StringP("output", "o", "", "write to `FILE`; - is standard output")
	return onNode(cmd, func(c *client.Client, args []string) error {
		if *path == "" {
			return usagef("say where to write it, with -o FILE, or -o - for standard output")
		}
		ctx := cmd.Context()
		o, err := storedObject(c, args[0])
		if err != nil {
			return err
		}
		stored, err := c.Stat(ctx, o)
		switch text := stored.Format == ".star" || stored.Layout != nil && media.IsTable(*stored.Layout); {
		case err != nil:
			return err
		case !text && isTerminal(*path):
			return usagef("%s may be binary data, so it is not written to a terminal; name a file, or pipe it to a program", args[0])
		case stored.Format == wire.Folder && *path != "-":
			return c.GetFolder(ctx, o, *path)
		}
		outputs := media.NewOutputs(media.Options{})
		defer outputs.Abort()
		if err = get(ctx, c, o, stored, outputs, *path); err == nil {
			err = outputs.Commit(ctx)
		}
		if media.ClosedPipe(err) {
			return nil
		}
		if ext := strings.ToLower(filepath.Ext(*path)); err == nil && ext != "" && strings.HasPrefix(stored.Format, ".") && ext != stored.Format {
			note("%s has the bytes of the %s file that was put; accelnode run convert gives other formats", *path, stored.Format)
		}
		return err
	})
}

// get writes an object to a new output.
func get(ctx context.Context, c *client.Client, o wire.Object, stored wire.Stored, outputs *media.Outputs, path string) error {
	if stored.Layout != nil {
		w, err := outputs.Create(path)
		if err != nil {
			return err
		}
		return c.GetStream(ctx, o, *stored.Layout, w)
	}
	w, err := outputs.CreatePlain(ctx, path)
	if err != nil {
		return err
	}
	got, err := c.Get(ctx, o, w)
	if err == nil && got.Layout != nil {
		return fmt.Errorf("a job has just replaced %v; get it again", o)
	}
	return err
}

func storeListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls [OWNER]", Short: "List stored objects", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onNode(cmd, func(c *client.Client, args []string) error {
		owner := append(args, c.User())[0]
		if err := wire.CheckName(owner); err != nil {
			return err
		}
		list, err := c.Stored(cmd.Context(), owner)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), list)
		}
		rows := [][]string{{"NAME", "SIZE", "STORED", "KIND", ""}}
		for _, o := range list.Objects {
			var notes []string
			if o.Cold {
				notes = append(notes, "cold at "+byteCount(o.ColdSize))
			}
			if o.Recipe {
				notes = append(notes, "has a recipe")
			}
			if len(o.Nodes) > 0 {
				notes = append(notes, whereStored(o))
			}
			rows = append(rows, []string{o.Name, byteCount(o.Size), o.Created.Local().Format(time.DateTime), storedKind(o), strings.Join(notes, ", ")})
		}
		quota := "no quota"
		if list.Quota > 0 {
			quota = "a quota of " + byteCount(list.Quota)
		}
		if len(list.Objects) > 0 {
			fmt.Fprintln(cmd.OutOrStdout(), table("", rows))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s used, with %s\n", byteCount(list.Used), quota)
		return nil
	})
}

func byteCount(n int64) string { return humanize.IBytes(uint64(n)) }

func storedKind(o wire.Stored) string {
	switch {
	case o.Layout != nil && o.Layout.Member(stream.Data) < 0:
		return printable("video " + o.Layout.Members[0].Type.String())
	case o.Layout != nil:
		return printable("array " + o.Layout.Members[0].Type.String())
	case o.Format == wire.Folder:
		return "folder"
	case o.Format == ".star":
		return "script"
	}
	return strings.TrimSpace(o.Format + " file")
}

func storeRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm NAME...", Short: "Remove stored objects", Args: cobra.MinimumNArgs(1)}
	return onNode(cmd, func(c *client.Client, names []string) error {
		for _, name := range names {
			o, err := storedObject(c, name)
			if err == nil {
				err = c.Remove(cmd.Context(), o)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func storeCollectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gc [OWNER]",
		Short: "Free what has no name, and move cold objects",
		Long: `Free what has no name, and move cold objects.

It deletes nothing that has a name. It exits 1 if an object is damaged beyond
repair, or cannot be moved.`,
		Args: cobra.MaximumNArgs(1),
	}
	var q wire.Collection
	cmd.Flags().Func("cold-after", "move what has not been used for `TIME`, such as 24h or 0s (default: the node's setting)", func(text string) error {
		after, err := parseTime(text)
		if q.ColdAfter = &after; err != nil || after < 0 {
			return errors.New("give a time such as 24h, or 0s for every object")
		}
		return nil
	})
	cmd.Flags().BoolVar(&q.Verify, "verify", false, "read every fragment, and repair those that have a recipe or a second copy")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onNode(cmd, func(c *client.Client, args []string) error {
		q.Owner = append(args, c.User())[0]
		done, err := c.Collect(cmd.Context(), q)
		if err != nil {
			return err
		}
		if w := cmd.OutOrStdout(); *asJSON {
			err = printJSON(w, done)
		} else {
			rows := [][]string{
				{"Freed", byteCount(done.Freed)},
				{"Objects moved to cold storage", fmt.Sprintf("%d, from %s to %s", done.Moved, byteCount(done.MovedBytes), byteCount(done.ColdBytes))},
			}
			if q.Verify {
				rows = append(rows, []string{"Objects found sound", fmt.Sprint(done.Verified)}, []string{"Fragments repaired", fmt.Sprint(done.Repaired)})
			}
			fmt.Fprint(w, table("", rows))
		}
		if n := len(done.Failures); n > 0 {
			printNotes(done.Failures[:n-1])
			return errors.New(done.Failures[n-1])
		}
		return err
	})
}
