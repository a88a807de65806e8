package media

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/still"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A pattern is a path of pictures whose last element holds a number: %d, or %0Nd for N digits.
type pattern struct {
	before, after string
	digits        int
}

func parsePattern(path string) (p pattern, ok bool) {
	at := strings.LastIndexByte(path, '%')
	if at < 0 || strings.Contains(path[at:], "/") || still.Named(extension(path)) == nil {
		return p, false
	}
	width, after, ok := strings.Cut(path[at+1:], "d")
	p = pattern{before: path[:at], after: after}
	if len(width) == 2 && width[0] == '0' && width[1] >= '1' && width[1] <= '9' {
		p.digits, width = int(width[1]-'0'), ""
	}
	return p, ok && width == ""
}

func (p pattern) path(frame int) string {
	return fmt.Sprintf("%s%0*d%s", p.before, p.digits, frame, p.after)
}

// onePicture returns the encoder of a picture file with a plain name.
func onePicture(out *file.Output, path string, codec *still.Codec, p video.Picture) (encoder, error) {
	ext := filepath.Ext(path)
	several := usage.Errorf("a %s file holds one frame, but this output has more; number the files, as in %s, or pick a frame with --frames",
		codec.Name, nameOf(strings.TrimSuffix(path, ext)+"%04d"+ext, ""))
	if p.Frames != 1 && p.Frames != stream.Open {
		return nil, several
	}
	written := false
	return codec.NewWriter(p, func(ctx context.Context, _ int, encoded []byte) error {
		if written {
			return several
		}
		written = true
		return out.Write(ctx, encoded)
	}), nil
}

// A sequence writes a picture file for each frame. The pictures wait in one unlinked
// file until the run is over, so that they need neither names nor descriptors.
type sequence struct {
	*still.Writer
	set      *Outputs
	pattern  pattern
	spool    *os.File
	pictures []spooled
}

type spooled struct {
	target file.Target
	name   name
	size   int
}

func newSequence(set *Outputs, names pattern, codec *still.Codec, p video.Picture) (*sequence, error) {
	spool, err := file.Scratch(set.opts.Scratch)
	s := &sequence{set: set, pattern: names, spool: spool}
	s.Writer = codec.NewWriter(p, s.add)
	return s, err
}

func (s *sequence) add(_ context.Context, frame int, encoded []byte) error {
	path := s.pattern.path(frame)
	n := nameOf(path, "")
	t, err := s.set.claim(path, n)
	if err != nil {
		return n.wrap(err)
	}
	s.pictures = append(s.pictures, spooled{t, n, len(encoded)})
	_, err = s.spool.Write(encoded)
	return err
}

func (s *sequence) Finish(ctx context.Context) error {
	var (
		offset  int64
		encoded []byte
	)
	for _, p := range s.pictures {
		encoded = slices.Grow(encoded[:0], p.size)[:p.size]
		if _, err := s.spool.ReadAt(encoded, offset); err != nil {
			return err
		}
		if err := s.stage(ctx, p, encoded); err != nil {
			return p.name.wrap(err)
		}
		offset += int64(p.size)
	}
	return s.Writer.Finish(ctx)
}

func (s *sequence) stage(ctx context.Context, p spooled, encoded []byte) error {
	out, err := s.set.create(p.target, p.name)
	if err != nil {
		return err
	}
	if err := out.Write(ctx, encoded); err != nil {
		return err
	}
	if err := out.Flush(ctx); err != nil {
		return err
	}
	return out.Stage()
}

func (s *sequence) Close() { _ = s.spool.Close() }
