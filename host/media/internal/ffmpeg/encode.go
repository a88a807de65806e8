package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A Writer encodes a video.
type Writer struct {
	*process // from the first frame on, whose time the other tracks depend on
	frames   *video.Writer
	pipe     *file.Output

	out       *file.Output
	picture   video.Picture
	container container
	colour    colour
	encoding  encoding
	settings  Settings
	carry     *Carry
	first     int // the number of the first frame
}

// NewWriter returns a writer to out, which must be seekable. carry may be nil.
func NewWriter(out *file.Output, ext string, p video.Picture, s Settings, carry *Carry) (w *Writer, err error) {
	w = &Writer{out: out, picture: p, container: containers[ext], settings: s, carry: carry}
	if carry != nil {
		w.colour = carry.colour
	}
	w.colour.levels, _ = p.Tag(video.RangeTag)
	if name, _ := p.Tag("C"); p.SubY == 2 && (carry == nil || !slices.Contains(carry.Feed.format.Tags, "C"+name)) {
		w.colour.siting = cmp.Or(map[string]string{"420jpeg": "center", "420mpeg2": "left", "420paldv": "topleft"}[name], w.colour.siting)
	}
	w.encoding, err = choose(ext, p.Format, w.colour, s)
	if w.timed() && carry.Steady == nil && carry.Feed.Clock.slowest > 0 && w.container.isMOV() {
		w.encoding.args = append(w.encoding.args, "-bf:v", "0") // or else ffmpeg gets the track's duration wrong
	}
	return w, err
}

// Summary names the encoding, and counts what else the file holds.
func (w *Writer) Summary() string {
	if w.carry == nil {
		return w.encoding.name
	}
	return w.encoding.name + w.carry.summary()
}

// timed reports whether frames take their times from the input.
func (w *Writer) timed() bool { return w.carry != nil && w.carry.Paced && w.container.timed }

// time returns when a frame starts.
func (w *Writer) time(frame int) float64 {
	if w.timed() {
		return w.carry.time(w.carry.Feed.Clock, frame+w.carry.Shift)
	}
	return float64(frame) / float(RateOf(w.picture.Tags))
}

// arguments returns those of the ffmpeg that writes the file.
func (w *Writer) arguments() []string {
	var before, filters []string
	var m mux
	rate := RateOf(w.picture.Tags)
	unit := fmt.Sprintf("%v:%v", rate.Denom(), rate.Num())
	if aspect := (stream.Layout{Tags: w.picture.Tags}).Ratio(stream.AspectTag); aspect != nil {
		filters = append(filters, fmt.Sprintf("setsar=%v:max=65535", aspect))
	}
	filters = append(filters, w.settings.filters...)
	if c := w.carry; c != nil {
		if m = c.mux(c.time(c.Feed.Clock, w.first+c.Shift), float(rate)); w.timed() {
			before, unit = []string{"-itsoffset", seconds(m.at)}, c.timeBase(rate)
		}
		if c.turn != nil {
			filters = append(filters, c.turn.undo()...)
		}
		if c.turn != nil && !w.container.isMOV() {
			before = append(before, "-noautorotate", "-display_rotation", strconv.Itoa(c.turn.degrees()))
		}
	}
	filters = slices.Concat([]string{"null"}, filters, w.encoding.filters)
	return slices.Concat(
		before, []string{"-probesize", "32", "-analyzeduration", "1", "-f", "matroska", "-i", "pipe:0"}, m.inputs,
		[]string{"-map", "0:0", "-fps_mode:v", "passthrough", "-enc_time_base:v", unit, "-filter:v", strings.Join(filters, ",")},
		w.encoding.args, m.options, w.settings.args, []string{"-f", w.container.muxer, "-y", sharedFile}, m.others)
}

func (w *Writer) begin(ctx context.Context) error {
	pipe, child, err := file.ToChild()
	if err != nil {
		return err
	}
	files := []sharer{w.out}
	if w.pipe = pipe; w.carry != nil {
		files = append(files, w.carry.Feed.in)
	}
	if w.process, err = start("ffmpeg", child, w.arguments(), files...); err != nil {
		return err
	}
	if w.carry != nil && w.carry.Feed.keep {
		// It meets the input's damage too. Its exit status tells of other failures, but for these in FFmpeg 5.1.
		w.log.harmless = func(text string) bool {
			return !strings.HasPrefix(text, "Error writing") && !strings.HasPrefix(text, "Error closing") && !strings.HasPrefix(text, "av_interleaved")
		}
	}
	zero, size := w.time(w.first), w.picture.FrameSize()
	w.frames = video.NewFramed(pipe, w.picture, func(frame int) []byte {
		t := w.time(frame)
		return matroskaFrame(t-zero, w.time(frame+1)-t, size)
	})
	return pipe.Write(ctx, matroskaHead(w.picture.Format, w.colour))
}

// Write appends a piece, as graph.Writer defines it.
func (w *Writer) Write(ctx context.Context, piece []stream.View) (err error) {
	if w.process == nil {
		w.first = video.Frames(piece[w.picture.Members[0]]).Lo
		err = w.begin(ctx)
	}
	if err == nil {
		err = w.frames.Write(ctx, piece)
	}
	if !errors.Is(err, syscall.EPIPE) {
		if err == nil {
			err = w.log.read() // so that it takes no more memory as the video goes on
		}
		return err
	}
	return cmp.Or(w.verdict(ctx), errors.New("ffmpeg stopped before the end of the video"))
}

// Finish waits for ffmpeg to complete the file.
func (w *Writer) Finish(ctx context.Context) error {
	if w.process == nil {
		return video.ErrNoFrames
	}
	if err := cmp.Or(w.pipe.Flush(ctx), w.verdict(ctx)); err != nil || w.carry == nil || w.carry.turn == nil || !w.container.isMOV() {
		return err
	}
	f, err := w.out.Share()
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := w.carry.turn.patch(f); err != nil {
		return fmt.Errorf("set its rotation: %w", err)
	}
	return nil
}

func (w *Writer) verdict(ctx context.Context) error {
	if err := w.wait(ctx); err != nil || w.log.fault == "" {
		return err
	}
	return fmt.Errorf("ffmpeg cannot write it: %s", w.log.fault)
}

// Close ends ffmpeg.
func (w *Writer) Close() {
	if w.process != nil {
		w.stop()
	}
	if w.pipe != nil {
		w.pipe.Discard()
	}
}
