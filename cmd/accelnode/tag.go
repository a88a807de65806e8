package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/tag"
)

func tagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tag", Short: "Grant, show and revoke rights to a node's objects",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(tagGrantCommand(), tagShowCommand(), tagRevokeCommand())
	return cmd
}

func tagGrantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grant [OBJECT] -o FILE",
		Short: "Make a tag for an object of yours, or a weaker one from a tag",
		Long: `Make a tag for an object of yours, or a weaker one from a tag.

OBJECT is KIND:NAME or KIND:OWNER/NAME, where KIND is store, stream, task, job,
environment or device, and any part may be *. With --from it needs no node.
Whoever has the file has the rights, so only you can read it until you hand it on.`,
		Example: `  accelnode tag grant store:clip --rights rw -o clip.tag
  accelnode tag grant --from clip.tag --rights r --expires 24h --to bob -o bob.tag`,
		Args: cobra.MaximumNArgs(1),
	}
	var (
		node  nodeFlags
		grant wire.Grant
	)
	flags := cmd.Flags()
	path := flags.StringP("output", "o", "", "write the tag to the new `FILE`; - is standard output")
	from := flags.String("from", "", "derive it from the tag in `FILE`")
	flags.StringVar(&grant.To, "to", "", "make it work only for `USER`")
	flags.Func("rights", "give these `LETTERS` of rwx (default r, or those of --from)", func(text string) (err error) {
		grant.Rights, err = wire.ParseRights(text)
		return err
	})
	flags.Func("expires", "end it after `TIME`, such as 90m or 24h", func(text string) error {
		d, err := parseTime(text)
		if grant.Expires = time.Now().Add(d); err != nil || d <= 0 {
			return errors.New("give a time such as 90m or 24h")
		}
		return nil
	})
	node.define(flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var text string
		switch {
		case *path == "":
			return usagef("give -o FILE for the tag, or -o - for standard output")
		case *from != "":
			text, err = deriveTag(*from, args, grant)
		case len(args) == 0:
			return usagef("name an object, such as store:NAME, or give --from FILE")
		default:
			text, err = issueTag(cmd.Context(), &node, args[0], grant)
		}
		if err != nil {
			return err
		}
		return writeSecret(cmd.OutOrStdout(), *path, text)
	}
	return cmd
}

func issueTag(ctx context.Context, node *nodeFlags, object string, g wire.Grant) (string, error) {
	c, err := node.dial(ctx)
	if err != nil {
		return "", err
	}
	defer c.Close()
	if g.Object, err = wire.ParseObject(object, c.User()); err != nil {
		return "", err
	}
	g.Rights = cmp.Or(g.Rights, wire.Read)
	return c.Grant(ctx, g)
}

func deriveTag(path string, objects []string, g wire.Grant) (string, error) {
	t, err := readTag(path)
	if err == nil && len(objects) > 0 {
		g.Object, err = wire.ParseObject(objects[0], t.Grant().Object.Owner)
	}
	if err != nil {
		return "", err
	}
	if t, err = t.Derive(g); err != nil {
		return "", usagef("%s: %w", path, err)
	}
	return t.Text(), nil
}

// writeSecret writes a line to a new file that only its owner can read.
func writeSecret(stdout io.Writer, path, text string) error {
	if path == "-" {
		_, err := fmt.Fprintln(stdout, text)
		return err
	}
	// An earlier tag that was written over could no longer be revoked by itself.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists; remove it, or choose another name", path)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, text)
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

func tagShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show FILE", Short: "Say what a tag allows, without its secret",
		Long: "Say what a tag allows, without its secret.\n\nIt asks no node, so it cannot tell whether the tag is genuine or revoked.",
		Args: cobra.ExactArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := readTag(args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), describeTag(t))
		}
		d, expires := describeTag(t), "never"
		if !d.Expires.IsZero() {
			expires = d.Expires.Format(time.RFC3339)
		}
		fmt.Fprint(cmd.OutOrStdout(), table("", [][]string{
			{"id", d.ID}, {"object", d.Object}, {"rights", d.Rights}, {"expires", expires}, {"for", cmp.Or(d.To, "any holder")},
			{"granted by", d.Issuer}, {"derived from", cmp.Or(strings.Join(d.From, ", "), "none")},
		}))
		return nil
	}
	return cmd
}

// A tagDescription is all of a tag but its secret.
type tagDescription struct {
	ID      string    `json:"id"`
	Object  string    `json:"object"`
	Rights  string    `json:"rights"`
	Expires time.Time `json:"expires,omitzero"`
	To      string    `json:"to,omitempty"`
	Issuer  string    `json:"issuer"`
	From    []string  `json:"derived_from"`
}

func describeTag(t tag.Tag) tagDescription {
	g, ids := t.Grant(), t.IDs()
	return tagDescription{t.String(), g.Object.String(), g.Rights.String(), g.Expires, g.To, t.Issuer(), ids[:len(ids)-1]}
}

func tagRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke FILE... | --all", Short: "End tags that you granted, and all that were derived from them"}
	all := cmd.Flags().Bool("all", false, "end every tag that you have granted")
	return onNode(cmd, func(c *client.Client, paths []string) error {
		if *all == (len(paths) > 0) {
			return usagef("give either the files of tags, or --all")
		} else if *all {
			return c.RevokeAll(cmd.Context())
		}
		for _, path := range paths {
			t, err := readTag(path)
			if err == nil {
				err = c.Revoke(cmd.Context(), t.Text())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
