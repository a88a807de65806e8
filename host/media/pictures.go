package media

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/still"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A pattern is a path whose last element holds a number: %d, or %0Nd for N digits.
type pattern struct {
	before, after string
	digits        int
}

func parsePattern(path string) (p pattern, ok bool) {
	at := strings.LastIndexByte(path, '%')
	if at < 0 || strings.Contains(path[at:], "/") {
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

// onePicture returns the encoder of a PNG file with a plain name.
func onePicture(out *file.Output, path string, p video.Picture) (encoder, error) {
	ext := filepath.Ext(path)
	several := usage.Errorf("a PNG file holds one frame, but this output has more; number the files, as in %s, or pick a frame with --frames",
		nameOf(strings.TrimSuffix(path, ext)+"%04d"+ext, ""))
	if p.Frames != 1 && p.Frames != stream.Open {
		return nil, several
	}
	written := false
	return still.NewWriter(p, func(ctx context.Context, _ int, png []byte) error {
		if written {
			return several
		}
		written = true
		return out.Write(ctx, png)
	}), nil
}

// A sequence writes a PNG file for each frame. The pictures wait in one unlinked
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

func newSequence(set *Outputs, names pattern, p video.Picture) (*sequence, error) {
	spool, err := file.Scratch(set.opts.Scratch)
	s := &sequence{set: set, pattern: names, spool: spool}
	s.Writer = still.NewWriter(p, s.add)
	return s, err
}

func (s *sequence) add(_ context.Context, frame int, png []byte) error {
	path := s.pattern.path(frame)
	n := nameOf(path, "")
	t, err := s.set.claim(path, n)
	if err != nil {
		return n.wrap(err)
	}
	s.pictures = append(s.pictures, spooled{t, n, len(png)})
	_, err = s.spool.Write(png)
	return err
}

func (s *sequence) Finish(ctx context.Context) error {
	var offset int64
	for _, p := range s.pictures {
		png := make([]byte, p.size)
		if _, err := s.spool.ReadAt(png, offset); err != nil {
			return err
		}
		if err := s.stage(ctx, p, png); err != nil {
			return p.name.wrap(err)
		}
		offset += int64(p.size)
	}
	return s.Writer.Finish(ctx)
}

func (s *sequence) stage(ctx context.Context, p spooled, png []byte) error {
	out, err := s.set.create(p.target, p.name)
	if err != nil {
		return err
	}
	if err := out.Write(ctx, png); err != nil {
		return err
	}
	if err := out.Flush(ctx); err != nil {
		return err
	}
	return out.Stage()
}

func (s *sequence) Close() { _ = s.spool.Close() }
