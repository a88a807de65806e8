package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// demuxers are the formats that may be read. None opens another file, as
// playlists and image sequences do.
const demuxers = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,ivf,dv,rm,wtv,gxf,dhav,ser,cine," +
	"h261,h263,h264,hevc,vvc,av1,obu,apv,m4v,mpegvideo,vc1,dirac,dnxhd,mjpeg,mpjpeg,yuv4mpegpipe,gif,apng,webp_anim," +
	"png_pipe,jpeg_pipe,tiff_pipe,bmp_pipe,webp_pipe,pgm_pipe,ppm_pipe,dpx_pipe,j2k_pipe"

// pixelFormats are those that ffmpeg carries in Y4M. It keeps one of these, and
// turns any other into the one that loses least.
const pixelFormats = "yuv420p|yuv422p|yuv444p|yuv411p|yuva444p|yuvj420p|yuvj422p|yuvj444p|" +
	"yuv420p9le|yuv422p9le|yuv444p9le|yuv420p10le|yuv422p10le|yuv444p10le|yuv420p12le|yuv422p12le|yuv444p12le|" +
	"yuv420p14le|yuv422p14le|yuv444p14le|yuv420p16le|yuv422p16le|yuv444p16le|gray|gray9le|gray10le|gray12le|gray16le"

// A Feed gives each frame of a file's first video stream once.
type Feed struct {
	*video.Feed
	*process
	pipe *file.Input
	keep bool
}

// NewFeed starts decoding a regular file. With keep, damaged frames are dropped
// instead of failing the feed.
func NewFeed(ctx context.Context, in *file.Input, keep bool) (*Feed, error) {
	if err := Find(); err != nil {
		return nil, err
	}
	f := &Feed{keep: keep}
	if err := f.open(ctx, in); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Feed) open(ctx context.Context, in *file.Input) error {
	if err := f.start(in, "-strict", "-1", "-f", "yuv4mpegpipe"); err != nil {
		return err
	}
	format, err := video.ReadHeader(ctx, f.pipe.Pipe)
	if err == nil && format.Depth > 8 && format.Width%format.SubX != 0 {
		// FFmpeg 5.1 leaves a byte out of each chroma row of such Y4M.
		f.Close()
		if err := f.start(in, "-bsf:v", "setts=ts=N", "-f", "rawvideo"); err != nil {
			return err
		}
		format.Raw = true
	}
	if err == nil {
		f.Feed, err = video.NewFeed(ctx, f.pipe.Pipe, format, false)
	}
	if err == nil {
		return f.Check()
	}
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

func (f *Feed) start(in *file.Input, output ...string) error {
	args := []string{"-protocol_whitelist", "file", "-format_whitelist", demuxers, "-max_pixels", strconv.Itoa(video.MaxPixels)}
	if f.keep {
		args = append(args, "-fflags", "+discardcorrupt", "-err_detect", "+explode", "-max_error_rate", "1")
	}
	args = append(args, "-i", sharedFile, "-map", "0:V:0", "-fps_mode", "passthrough", "-vf", "format="+pixelFormats)
	pipe, child, err := file.FromChild()
	if err != nil {
		return err
	}
	f.pipe = pipe
	f.process, err = start(in.Share, child, append(append(args, output...), "pipe:1"))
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
	n, err := f.Feed.Next(ctx, dst)
	if n < dst[0].Box[2].Len() {
		if _, err := f.settle(ctx); err != nil {
			return 0, err
		}
	}
	if verdict := f.Check(); verdict != nil {
		return 0, verdict
	}
	return n, err
}

// Check returns ffmpeg's verdict on all that it has decoded.
func (f *Feed) Check() error {
	switch err := f.log.read(); {
	case err != nil:
		return err
	case f.log.changed != "":
		return fmt.Errorf("the picture changes from %s to %s; cut the video there, or convert it to one size and format", f.log.picture, f.log.changed)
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
