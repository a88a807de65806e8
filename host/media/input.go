package media

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/npy"
	"github.com/accelnode/accelnode/host/media/internal/still"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/media/internal/wav"
	"github.com/accelnode/accelnode/host/stream"
)

// An Input is an open video, picture, sound or array.
type Input struct {
	name   name
	files  inputFiles
	source graph.Source
}

// inputFiles are the one or more files behind an Input.
type inputFiles interface {
	Is(file.ID) bool
	// Check returns file.ErrChanged if one has changed since it was opened.
	Check() error
	Close() error
}

// Open opens a path, or standard input for "-", and reads its header.
func Open(ctx context.Context, path string, opts Options) (*Input, error) {
	inputs, err := OpenAll(ctx, []string{path}, opts)
	if err != nil {
		return nil, err
	}
	return inputs[0], nil
}

// OpenAll opens every path or none, and refuses a pipe that is named twice.
func OpenAll(ctx context.Context, paths []string, opts Options) ([]*Input, error) {
	raw, err := opts.rawFormat()
	if err != nil {
		return nil, err
	}
	if err := distinctPipes(paths); err != nil {
		return nil, err
	}
	var inputs []*Input
	for _, path := range paths {
		in := &Input{name: nameOf(path, "standard input")}
		if err := in.open(ctx, path, raw, opts); err != nil {
			for _, opened := range inputs {
				_ = opened.Close() // the first error is the one to tell
			}
			return nil, in.name.wrap(err)
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// rawFormat returns what Raw describes, or nil.
func (o Options) rawFormat() (*video.Format, error) {
	if o.Raw == "" {
		return nil, nil
	}
	format, err := video.ParseRaw(o.Raw)
	return &format, err
}

func (in *Input) open(ctx context.Context, path string, raw *video.Format, opts Options) error {
	pictures, err := findNumbered(path)
	if err != nil {
		return err
	}
	if pictures != nil {
		in.files = pictures
		in.source, err = pictures.open(ctx)
		return err
	}
	f, err := file.Open(ctx, path)
	if err != nil {
		return err
	}
	in.files = f
	if in.source, err = decode(ctx, f, extension(path), raw, opts); err != nil {
		_ = f.Close() // it was only read
	}
	return err
}

func distinctPipes(paths []string) error {
	seen := map[file.ID]bool{}
	for _, path := range paths {
		if id, ok := file.PipeID(path); ok {
			if seen[id] {
				return usage.Errorf("%s is given twice, but can be read only once; save it to a file first", nameOf(path, "standard input"))
			}
			seen[id] = true
		}
	}
	return nil
}

// magicSize is how many of its first bytes show the format of a file.
const magicSize = 12

// decode picks the format.
func decode(ctx context.Context, in *file.Input, ext string, raw *video.Format, opts Options) (graph.Source, error) {
	head, err := in.Peek(ctx, magicSize)
	isRaw := ext == ".yuv" || ext == ".raw"
	switch {
	case err != nil:
		return nil, err
	case len(head) == 0:
		return nil, errors.New("it is empty")
	case ext == ".wav", !isRaw && wav.Is(head):
		return wav.Open(ctx, in, opts.Salvage)
	case ext == ".y4m", ext != ".npy" && bytes.HasPrefix(head, []byte(video.Magic)):
		return openVideo(ctx, in, nil, opts.Salvage)
	case ext == ".npy", bytes.HasPrefix(head, []byte(npy.Magic)):
		return npy.Open(ctx, in, opts.Scratch)
	case in.Disk != nil && (still.Named(ext) != nil || ext == "" && raw == nil && still.Sniff(head) != nil):
		if pictures, err := still.Open(ctx, in.Disk); !errors.Is(err, still.ErrAnimated) {
			return pictures, err
		}
		return ffmpeg.NewFeed(ctx, in, opts.Salvage)
	case raw != nil && !slices.Contains(ffmpeg.Extensions(), ext):
		return openVideo(ctx, in, raw, opts.Salvage)
	case isRaw:
		return nil, usage.Errorf("raw video does not say its size; add --raw WxH:FORMAT, such as --raw 1920x1080:yuv420p")
	case in.Disk != nil:
		return ffmpeg.NewFeed(ctx, in, opts.Salvage)
	}
	return nil, fmt.Errorf("a pipe carries Y4M, WAV or npy, but this one starts with %q; name the file itself, or add --raw for raw video", head)
}

func openVideo(ctx context.Context, in *file.Input, format *video.Format, salvage bool) (graph.Source, error) {
	if in.Disk != nil {
		return video.NewReader(ctx, in.Disk, format, salvage)
	}
	if format == nil {
		header, err := video.ReadHeader(ctx, in.Pipe)
		if err != nil {
			return nil, err
		}
		format = &header
	}
	return video.NewFeed(ctx, in.Pipe, *format, salvage)
}

// Source returns a graph.Reader for a regular file that needs no ffmpeg, and
// otherwise a graph.Feed. Its errors name the file.
func (in *Input) Source() graph.Source {
	if feed, ok := in.source.(graph.Feed); ok {
		return namedFeed{feed, in}
	}
	reader, _ := in.source.(graph.Reader)
	return namedReader{reader, in}
}

// Check follows a run, and reports a file that changed meanwhile or in which
// ffmpeg found damage. Outputs.Commit calls it.
func (in *Input) Check() error {
	err := in.files.Check()
	if decoder, ok := in.source.(*ffmpeg.Feed); ok && err == nil {
		err = decoder.Check()
	}
	return in.name.wrap(err)
}

// explain prefers a change of the file to the error that it led to.
func (in *Input) explain(err error) error {
	if err != nil && errors.Is(in.files.Check(), file.ErrChanged) {
		err = file.ErrChanged
	}
	return in.name.wrap(err)
}

// Notes follows a run, and says what Options.Salvage dropped, a line each.
func (in *Input) Notes() []string {
	if s, ok := in.source.(interface{ Note() string }); ok && s.Note() != "" {
		return []string{fmt.Sprintf("%s: %s", in.name, s.Note())}
	}
	return nil
}

// Close releases the file and ends any ffmpeg.
func (in *Input) Close() error {
	if c, ok := in.source.(closer); ok {
		c.Close()
	}
	return in.name.wrap(in.files.Close())
}

type namedReader struct {
	graph.Reader
	in *Input
}

func (r namedReader) Read(ctx context.Context, member int, dst stream.View) error {
	return r.in.explain(r.Reader.Read(ctx, member, dst))
}

type namedFeed struct {
	graph.Feed
	in *Input
}

func (f namedFeed) Next(ctx context.Context, dst []stream.View) (int, error) {
	n, err := f.Feed.Next(ctx, dst)
	return n, f.in.explain(err)
}
