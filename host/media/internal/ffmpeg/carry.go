package ffmpeg

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A Link says how the frames of an output follow from those of a Feed.
type Link struct {
	Feed *Feed
	// Step is the frames of the feed that pass with each of the output.
	Step *big.Rat
	// Steady, if set, is the constant rate to which the output was brought.
	Steady *big.Rat
	// Frames are those of the output that are written.
	Frames stream.Span
	// Shift is what to add to the numbers that the writer is given, to make them those of Frames.
	Shift int
	// Paced says that the output plays at the feed's speed, so that its times and other tracks fit.
	Paced bool
}

// time returns when a frame of the output starts, by a clock of the feed.
func (l Link) time(c *Clock, frame int) float64 {
	if l.Steady != nil {
		return float64(frame) / float(l.Steady)
	}
	return c.At(float64(frame) * float(l.Step))
}

// A Carry is all that an output takes from a Feed besides its frames.
type Carry struct {
	Link
	// Losses name what the output cannot keep as it was.
	Losses []string

	container container
	colour    colour
	turn      *matrix
	tracks    []kept
	chapters  []chapter
	labels    []string // arguments that set the video's metadata
	end       float64  // the time at which the other tracks are cut, or infinity
	guessed   bool     // the video may go on past that
}

// sidePackets is how many are decoded for what frames say of themselves.
const sidePackets = 2

// NewCarry finds out what a file with an extension can keep, if its video has a format.
func NewCarry(ctx context.Context, l Link, ext string, out video.Format) (*Carry, error) {
	c := &Carry{Link: l, container: containers[ext], end: math.Inf(1)}
	all, err := ask(ctx, l.Feed.in, "stream:stream_side_data:chapter=end_time", 0)
	if err != nil {
		return nil, err
	}
	first, err := ask(ctx, l.Feed.in, "frame=key_frame:frame_side_data", sidePackets)
	if err != nil {
		return nil, err
	}
	var side []sideData
	for _, frame := range first.Frames {
		side = append(side, frame.Side...)
	}
	if i := slices.IndexFunc(all.Streams, func(t track) bool { return t.Index == l.Feed.head.video().Index }); i >= 0 {
		side = append(side, all.Streams[i].Side...)
		c.label(&all.Streams[i])
		all.Streams = slices.Delete(all.Streams, i, i+1)
	}
	c.planColour(side, out)
	c.planTurn(out)
	if err := c.planTimes(ctx); err != nil {
		return nil, err
	}
	return c, c.planTracks(ctx, all)
}

func (c *Carry) lose(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Losses, text) {
		c.Losses = append(c.Losses, text)
	}
}

// keepsTimecode reports whether the timecode of the first frame, and its rate, are still true.
func (c *Carry) keepsTimecode() bool {
	return c.Paced && c.Frames.Lo == 0 && c.Steady == nil && c.Step.Cmp(big.NewRat(1, 1)) == 0 && c.container.tags
}

// label keeps the metadata of the video that encoding does not outdate.
func (c *Carry) label(t *track) {
	const longest = 32 << 10 // well within what an argument holds
	for _, name := range []string{"language", "title", "timecode"} {
		switch text := t.tag(name); {
		case text == "":
		case len(text) > longest || name == "timecode" && !c.keepsTimecode():
			c.lose("the video's %s is not kept", name)
		default:
			c.labels = append(c.labels, "-metadata:s:v:0", name+"="+text)
		}
	}
	if t.tag("alpha_mode") == "1" && c.Feed.format.Planes < 4 { // which ffmpeg's own VP8 and VP9 decoders pass over
		c.lose("its alpha is not kept")
	}
	if !c.keepsTimecode() {
		c.labels = append(c.labels, "-metadata", "timecode=")
	}
}

// unkept holds a word from FFmpeg's name for each kind of side data that matters and is lost.
var unkept = [][2]string{
	{"DOVI", "Dolby Vision metadata"}, {"Dolby Vision", "Dolby Vision metadata"}, {"Dynamic Metadata", "dynamic HDR metadata, such as HDR10+,"},
	{"Closed Captions", "the closed-caption data inside the video"}, {"Stereo 3D", "the stereo 3D tag"}, {"Spherical", "the 360° projection"},
	{"ICC", "the ICC profile"}, {"Ambient", "the ambient viewing environment"},
}

func (c *Carry) planColour(side []sideData, out video.Format) {
	source, decoded := c.Feed.head.video(), c.Feed.format
	c.colour = colour{matrix: source.Matrix, transfer: source.Transfer, primaries: source.Primaries}
	if out.Chroma == decoded.Chroma {
		c.colour.siting = source.Siting
	}
	for _, s := range side {
		switch s.Kind {
		case "Mastering display metadata":
			c.colour.mastering = &s
		case "Content light level metadata":
			c.colour.light = &s
		}
		for _, kind := range unkept {
			if strings.Contains(s.Kind, kind[0]) {
				c.lose("%s is not kept", kind[1])
			}
		}
	}
	isRGB := slices.ContainsFunc([]string{"rgb", "bgr", "gbr", "pal"}, func(word string) bool { return strings.Contains(source.Pixels, word) })
	if isRGB || out.RGB {
		c.colour.matrix = "smpte170m"
	}
	if pixels := strings.Replace(source.Pixels, "yuvj", "yuv", 1); pixels != decoded.Pixels() && pixels != "" {
		c.lose("its pixel format %s becomes %s", source.Pixels, decoded.Pixels())
	}
	if !c.container.tags && c.container.codec == ffv1 && c.colour.matrix+c.colour.transfer+c.colour.primaries != "" {
		c.lose("colour and HDR tags are not kept")
	}
}

func (c *Carry) planTurn(out video.Format) {
	m, turned := c.Feed.head.video().matrix()
	taggable := c.container.isMOV() || c.container.tags && c.Feed.head.since7() && !m.mirrored()
	switch in := c.Feed.format; {
	case !turned:
	case taggable && m.square() && out.Width == in.Width && out.Height == in.Height:
		c.turn = &m
	default:
		c.lose("its rotation is applied to the picture, not kept as a tag")
	}
}

func (c *Carry) planTimes(ctx context.Context) error {
	if c.Paced && c.Steady == nil && c.Feed.Clock.uneven && !c.container.timed {
		c.lose("its variable timestamps are not kept, so any sound will drift")
	}
	if c.Frames.Hi == stream.Open || !c.Paced || !c.container.timed {
		return nil
	}
	frames, until := int(min(float64(c.Frames.Hi)*float(c.Step), stream.MaxElems))+1, 0.0
	if c.Steady != nil {
		frames, until = 0, c.time(nil, c.Frames.Hi)
	}
	ahead, err := c.Feed.Ahead(ctx, frames, until)
	if ahead == nil {
		c.end, c.guessed = c.time(c.Feed.Clock, c.Frames.Hi), true
		return err
	}
	if n, all := ahead.Frames(); !all || c.time(ahead, c.Frames.Hi) < ahead.At(float64(n))-1e-6 {
		c.end = c.time(ahead, c.Frames.Hi)
	}
	return nil
}

// timeBase returns a unit that holds the times of an output at a rate: the file's own, if it serves.
func (c *Carry) timeBase(rate *big.Rat) string {
	const fine, finest = 10_000, 1_000_000
	clock, ticks := c.Feed.Clock, rate.Num().Int64()
	own := int64(math.Round(1 / clock.tick))
	if fits := own*rate.Denom().Int64()%ticks == 0; own > 0 && (fits || clock.uneven && c.Steady == nil) {
		if ticks = own; !fits {
			ticks *= min(c.Step.Denom().Int64(), max(finest/own, 1))
		}
	}
	if ticks < fine {
		ticks *= (fine + ticks - 1) / ticks
	}
	return fmt.Sprintf("1:%d", ticks)
}
