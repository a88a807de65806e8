package media

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/still"
)

// OpenBytes opens the unchanging bytes of a file that has the given extension.
// Messages call it label. What ffmpeg decodes is first copied to an unlinked file.
// Before a picture is decoded, reserve is asked for the memory that this takes.
func OpenBytes(ctx context.Context, label, ext string, data *io.SectionReader, opts Options, reserve func(bytes int) error) (*Input, error) {
	raw, err := opts.rawFormat()
	if err != nil {
		return nil, err
	}
	f := file.FromBytes(data, opts.Scratch)
	f.Disk.Meter = opts.Meter
	in := &Input{name: name(label), files: f}
	if bytes := still.Footprint(ctx, f.Disk); bytes > 0 {
		if err := reserve(bytes); err != nil {
			return nil, in.name.wrap(err)
		}
	}
	if in.source, err = decode(ctx, f, ext, raw, opts); err != nil {
		return nil, in.name.wrap(errors.Join(err, f.Close()))
	}
	return in, nil
}

// OpenCopy opens what fetch writes, which it keeps in an unlinked file, as a
// container. Messages call it label.
func OpenCopy(ctx context.Context, label string, opts Options, fetch func(io.Writer) error) (*Input, error) {
	f, err := file.Scratch(opts.Scratch)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := fetch(f); err != nil {
		return nil, err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	copied, err := file.Open(ctx, fmt.Sprint("/dev/fd/", f.Fd()))
	if err != nil {
		return nil, err
	}
	in := &Input{name: name(label), files: copied}
	if in.source, err = ffmpeg.NewFeed(ctx, copied, opts.Salvage); err != nil {
		return nil, in.name.wrap(errors.Join(err, copied.Close()))
	}
	return in, nil
}
