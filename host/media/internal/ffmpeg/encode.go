package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

const (
	ffv1 = "-c:v ffv1"
	h264 = "-c:v libx264 -preset fast -crf 14"
	vp9  = "-c:v libvpx-vp9 -crf 12 -b:v 0 -cpu-used 4 -row-mt 1"
)

// containers holds the muxer and the codec for each extension.
var containers = map[string]struct{ muxer, codec string }{
	".mkv": {"matroska", ffv1}, ".avi": {"avi", ffv1}, ".nut": {"nut", ffv1},
	".mp4": {"mp4", h264}, ".m4v": {"mp4", h264}, ".mov": {"mov", h264}, ".ts": {"mpegts", h264},
	".264": {"h264", h264}, ".h264": {"h264", h264},
	".webm": {"webm", vp9},
}

// Extensions lists those that NewWriter takes.
func Extensions() []string { return slices.Sorted(maps.Keys(containers)) }

// A Writer encodes a video.
type Writer struct {
	*process
	frames *video.Writer
	pipe   *file.Output
}

// NewWriter starts encoding to out, which must be seekable.
func NewWriter(out *file.Output, ext string, p video.Picture) (*Writer, error) {
	if !slices.Contains(strings.Split(pixelFormats, "|"), p.Pixels()) {
		return nil, usage.Errorf("ffmpeg cannot take %s; write a .y4m or .yuv file", p.Pixels())
	}
	container := containers[ext]
	if p.Planes == 4 && container.codec != ffv1 {
		return nil, usage.Errorf("a %s file cannot hold an alpha plane; write a .mkv or .y4m file", ext)
	}
	args := []string{"-f", "yuv4mpegpipe", "-i", "pipe:0", "-fps_mode", "passthrough"}
	filters := "null"
	if levels, _ := p.Tag(video.RangeTag); levels == "FULL" {
		// Unasked, ffmpeg squeezes the samples into the limited range.
		args, filters = append(args, "-color_range", "pc"), "scale=in_range=full:out_range=full"
	}
	if container.codec == h264 && (p.Width%p.SubX != 0 || p.Height%p.SubY != 0) {
		filters += ",format=yuv444p|yuv444p10le" // H.264 has no part of a chroma sample
	}
	args = slices.Concat(args, strings.Fields(container.codec), []string{"-vf", filters, "-f", container.muxer, "-y", sharedFile})

	// ffmpeg reads only short lines, and no mixed interlacing.
	p.Params = -1
	p.Tags = slices.DeleteFunc(slices.Clone(p.Tags), func(tag string) bool {
		return tag == "Im" || strings.HasPrefix(tag, "X") && !strings.HasPrefix(tag, video.RangeTag)
	})
	pipe, child, err := file.ToChild()
	if err != nil {
		return nil, err
	}
	w := &Writer{pipe: pipe}
	if w.process, err = start(out.Share, child, args); err != nil {
		pipe.Discard()
		return nil, err
	}
	if w.frames, err = video.NewWriter(pipe, p); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Write appends a piece, as graph.Writer defines it.
func (w *Writer) Write(ctx context.Context, piece []stream.View) error {
	err := w.frames.Write(ctx, piece)
	if !errors.Is(err, syscall.EPIPE) {
		return err
	}
	if err := w.verdict(ctx); err != nil {
		return err
	}
	return errors.New("ffmpeg stopped before the end of the video")
}

// Finish waits for ffmpeg to complete the file.
func (w *Writer) Finish(ctx context.Context) error {
	if err := w.frames.Finish(ctx); err != nil {
		return err
	}
	if err := w.pipe.Flush(ctx); err != nil {
		return err
	}
	return w.verdict(ctx)
}

func (w *Writer) verdict(ctx context.Context) error {
	if err := w.wait(ctx); err != nil || w.log.fault == "" {
		return err
	}
	return fmt.Errorf("ffmpeg cannot write it: %s", w.log.fault)
}

// Close ends ffmpeg.
func (w *Writer) Close() {
	w.stop()
	w.pipe.Discard()
}
