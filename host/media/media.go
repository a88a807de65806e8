// Package media binds files, pipes and memory to the slots of a graph. It picks
// each format, and keeps the rules for files that docs/formats.md states: an
// output appears whole or not at all, never takes the place of an input, and is
// not kept if an input changed.
//
//	in, err := media.Open(ctx, "in.y4m", media.Options{})
//	defer in.Close()
//	outs := media.NewOutputs(media.Options{}, in)
//	defer outs.Abort()
//	w, err := outs.Create("mv.npy")
//	// Run a graph from in.Source() to w. To keep a container's other tracks, first call outs.Follow.
//	err = outs.Commit(ctx)
//
// Sources and writers follow package graph's rules for concurrent use. Call
// the methods of Input and Outputs before or after a run, not during it.
package media

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/accelnode/accelnode/host/media/internal/usage"
)

// ErrUsage matches the errors that other names or options would avoid: an
// unknown extension, a format that cannot hold an output, a malformed Raw, or
// one file named twice.
var ErrUsage = usage.Err

// ClosedPipe reports whether err comes from an output whose reader has gone.
func ClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// Options say how files are read and written.
type Options struct {
	// Raw is WxH:FORMAT, such as 1920x1080:yuv420p. It describes each input
	// that neither its extension nor its first bytes show to be something else.
	Raw string
	// Salvage keeps the whole frames of a damaged video.
	Salvage bool
	// Scratch is the folder for unlinked temporary files. The default is
	// $TMPDIR, or else /var/tmp.
	Scratch string
	// Meter, if set, is asked before OpenBytes copies bytes to that folder, and may
	// refuse. A negative number gives them back.
	Meter func(bytes int) error
	// FFmpegOutput holds ffmpeg's options for each container that is written,
	// quoted as for a shell. They follow the defaults, and so override them.
	FFmpegOutput string
}

// A closer is a source or an encoder that holds more than its file.
type closer interface{ Close() }

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// A name is a path as messages give it.
type name string

func nameOf(path, standard string) name {
	switch {
	case path == "-":
		return name(standard)
	case path == "" || strings.ContainsFunc(path, unicode.IsControl):
		return name(strconv.Quote(path))
	}
	return name(path)
}

func (n name) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", n, err)
}
