package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// pixelFormats are those that ffmpeg carries in Y4M. It keeps one of these, and
// turns any other into the one that loses least.
const pixelFormats = "yuv420p|yuv422p|yuv444p|yuv411p|yuva444p|yuvj420p|yuvj422p|yuvj444p|" +
	"yuv420p9le|yuv422p9le|yuv444p9le|yuv420p10le|yuv422p10le|yuv444p10le|yuv420p12le|yuv422p12le|yuv444p12le|" +
	"yuv420p14le|yuv422p14le|yuv444p14le|yuv420p16le|yuv422p16le|yuv444p16le|gray|gray9le|gray10le|gray12le|gray16le"

// A Feed gives each frame of a file's first video stream once, upright.
type Feed struct {
	*video.Feed
	*process
	// Clock has the time of every frame that was given, and of the next.
	Clock *Clock
	// Progressive, if set before the first frame, refuses interlaced frames that the layout does not announce.
	Progressive bool

	in     *file.Input
	pipe   *file.Input
	keep   bool
	format video.Format // with mended tags
	head   *probe
	began  float64 // the time of frame 0, among the file's other tracks
	index  *index  // as far as it has been read

	skip  int // frames at the start that are not decoded
	blank bool
	given int
}

// NewFeed starts decoding a regular file. With keep, damaged frames are dropped
// instead of failing the feed.
func NewFeed(ctx context.Context, in *file.Input, keep bool) (*Feed, error) {
	if err := Find(); err != nil {
		return nil, err
	}
	f := &Feed{in: in, keep: keep}
	if err := f.begin(ctx); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Feed) begin(ctx context.Context) (err error) {
	if err := f.start(nil, asY4M); err != nil {
		return err
	}
	head, probeErr := probeHead(ctx, f.in) // while ffmpeg starts, whose errors say more
	if f.format, err = f.open(ctx, nil); err != nil || probeErr != nil {
		return cmp.Or(err, probeErr)
	}
	f.head = head
	f.Clock = newClock(head, f.format)
	// ffmpeg takes the start of the file, or else of the video, from each timestamp.
	if f.began = float64(head.Format.Start); head.mayJump() {
		f.began = float64(head.video().Start)
	}
	if len(f.log.times) > 0 {
		f.began += float64(f.log.times[0]) * f.Clock.tick
	}
	f.format.Tags = f.Clock.retag(f.format.Tags)
	if order := head.video().fields(); order != "" && !interlaced(f.format) {
		f.format.Tags = withTag(f.format.Tags, "I", order) // some codecs leave this to the container
	}
	v := head.video()
	for _, tag := range [][2]string{{video.PrimariesTag, v.Primaries}, {video.TransferTag, v.Transfer}, {video.MatrixTag, v.Matrix}} {
		if tag[1] != "" && tag[1] != "unknown" {
			f.format.Tags = withTag(f.format.Tags, tag[0], tag[1])
		}
	}
	return nil // any damage that ffmpeg has run ahead to may yet be skipped
}

// Layout implements graph.Source.
func (f *Feed) Layout() stream.Layout { return f.format.Layout(stream.Open, false) }

func interlaced(f video.Format) bool {
	order, _ := f.Tag("I")
	return order == "t" || order == "b" || order == "m"
}

// withTag returns tags in which the one with a prefix has another value.
func withTag(tags []string, prefix, value string) []string {
	tags = slices.Clone(tags)
	if i := slices.IndexFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, prefix) }); i >= 0 {
		return slices.Replace(tags, i, i+1, prefix+value)
	}
	return append(tags, prefix+value)
}

// The forms in which ffmpeg gives frames.
const (
	asY4M = "-strict -1 -f yuv4mpegpipe"
	asRaw = "-bsf:v setts=ts=N -f rawvideo"
)

// open follows start, and waits for the first frame.
func (f *Feed) open(ctx context.Context, at *seek) (video.Format, error) {
	format, err := video.ReadHeader(ctx, f.pipe.Pipe)
	if err == nil && format.Depth > 8 && format.Width%format.SubX != 0 {
		// FFmpeg 5.1 leaves a byte out of each chroma row of such Y4M.
		if err := f.start(at, asRaw); err != nil {
			return format, err
		}
		format.Raw = true
	}
	if err == nil {
		f.Feed, err = video.NewFeed(ctx, f.pipe.Pipe, format, false)
	}
	if err != nil {
		return format, f.explain(ctx, err)
	}
	return format, f.log.read()
}

// explain prefers ffmpeg's reason for giving no frame to the error that followed.
func (f *Feed) explain(ctx context.Context, err error) error {
	if ended, waitErr := f.settle(ctx); !ended || waitErr != nil {
		return cmp.Or(waitErr, err)
	}
	switch fault := f.log.fault; {
	case strings.Contains(fault, "not on whitelist"):
		return errors.New("it is not a video in a known container; playlists and other files that name further files are not read")
	case strings.Contains(fault, "Stream map"):
		return errors.New("it has no video stream")
	case fault != "":
		return fmt.Errorf("ffmpeg cannot read it as video: %s", fault)
	}
	return errors.New("ffmpeg finds no frames in it")
}

// salvage returns the options that pass over damage to the file, if that was asked for.
func (f *Feed) salvage() []string {
	if !f.keep {
		return nil
	}
	return []string{"-fflags", "+discardcorrupt", "-err_detect", "+explode", "-max_error_rate", "1"}
}

// start replaces the decoder by one that begins at a frame, or at the start for nil.
func (f *Feed) start(at *seek, output string) error {
	f.Close()
	args := f.salvage()
	filters := stampFilter + ",format=" + pixelFormats
	if at != nil {
		args = append(args, "-copyts", "-seek_timestamp", "1", "-noaccurate_seek", "-ss", seconds(at.key))
		filters = fmt.Sprintf("trim=start_pts=%d,%s", at.pts, filters)
	}
	args = slices.Concat(args, input(sharedFile), []string{"-map", "0:V:0", "-fps_mode", "passthrough", "-vf", filters}, strings.Fields(output))
	pipe, child, err := file.FromChild()
	if err != nil {
		return err
	}
	f.pipe = pipe
	if f.process, err = start("ffmpeg", child, append(args, "pipe:1"), f.in); err == nil && at != nil {
		// H.264 says this after a seek to an open GOP, of frames that it never needed.
		f.log.harmless = func(text string) bool { return strings.HasPrefix(text, "mmco: unref short failure") }
	}
	return err
}

// settle waits for ffmpeg to exit if its output has ended, and reports whether it has.
func (f *Feed) settle(ctx context.Context) (bool, error) {
	if rest, err := f.pipe.Peek(ctx, 1); len(rest) > 0 || err != nil {
		return false, err
	}
	return true, f.wait(ctx)
}

// Next implements graph.Feed.
func (f *Feed) Next(ctx context.Context, dst []stream.View) (int, error) {
	frames := dst[0].Box[2]
	skipped := min(max(f.skip-f.given, 0), frames.Len())
	if skipped > 0 && f.blank {
		for _, v := range video.Cut(dst, stream.Span{Lo: frames.Lo, Hi: frames.Lo + skipped}) {
			file.Each(v, func(run []byte) { clear(run) })
		}
	}
	if f.given += skipped; skipped == frames.Len() {
		return skipped, ctx.Err()
	}
	n, err := f.Feed.Next(ctx, video.Cut(dst, stream.Span{Lo: frames.Lo + skipped, Hi: frames.Hi}))
	f.given += n
	ended, waitErr := f.settle(ctx) // which also waits for the time of the next frame
	if err := cmp.Or(waitErr, f.Check()); err != nil {
		return 0, err
	}
	f.Clock.add(f.log.times, ended)
	f.log.times = f.log.times[:0]
	return skipped + n, err
}

const deinterlace = "deinterlace it first, as with: ffmpeg -i IN -vf bwdif=deint=interlaced OUT"

// CheckFields refuses interlaced video that is shown on its side, where its fields are not rows.
func (f *Feed) CheckFields() error {
	if m, ok := f.head.video().matrix(); ok && m[0] == 0 && interlaced(f.format) {
		return errors.New("it is interlaced and turned on its side, so this job would mix its fields; " + strings.Replace(deinterlace, "-i IN", "-noautorotate -i IN", 1))
	}
	return nil
}

// Check returns ffmpeg's verdict on all that it has decoded.
func (f *Feed) Check() error {
	switch err := f.log.read(); {
	case err != nil:
		return err
	case f.log.changed != "":
		return fmt.Errorf("the picture changes from %s to %s; cut the video there, or convert it to one size and format", f.log.picture, f.log.changed)
	case f.Progressive && f.log.interlaced > 0 && !interlaced(f.format):
		return errors.New("it starts as progressive but has interlaced frames, whose fields this job would mix; " + deinterlace)
	case f.log.fault != "" && !f.keep:
		return fmt.Errorf("ffmpeg finds it damaged: %s; --salvage keeps the frames that decode", f.log.fault)
	}
	return nil
}

// Note says what damage was passed over, if any.
func (f *Feed) Note() string {
	if f.log.fault == "" {
		return ""
	}
	return fmt.Sprintf("ffmpeg finds it damaged: %s; kept the frames that decode, which it may have patched up near the damage", f.log.fault)
}

// Close ends ffmpeg.
func (f *Feed) Close() {
	if f.process != nil {
		f.stop()
	}
	if f.pipe != nil {
		_ = f.pipe.Close() // nothing was written to it
	}
}
