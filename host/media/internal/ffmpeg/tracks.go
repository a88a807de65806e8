package ffmpeg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// A kept track goes to the output, as it is or through an encoder.
type kept struct {
	track
	encoder string
}

const verbatim = "copy"

// name is how messages call a track.
func (t *track) name() string {
	return fmt.Sprintf("%s track %d (%s)", t.Kind, t.Index, strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, strings.TrimSpace(t.Codec+" "+strings.TrimSuffix(t.tag("language"), "und"))))
}

// planTracks keeps each track that the container takes, and converts the sound and subtitles that it does not.
func (c *Carry) planTracks(ctx context.Context, all *probe) error {
	if !c.Paced {
		if len(all.Streams)+len(all.Chapters) > 0 {
			c.lose("its other tracks and chapters are not kept, since the video plays at another speed")
		}
		return nil
	}
	if c.chapters = all.Chapters; len(c.chapters) > 0 && !c.container.tags && c.container.muxer != "nut" {
		c.chapters = nil
		c.lose("its chapters are not kept")
	} else if len(c.chapters) > 0 && c.guessed {
		c.lose("chapters after the last frame are not dropped")
	}
	for _, t := range all.Streams {
		switch {
		case t.Kind == "audio", t.Kind == "subtitle", t.Kind == "attachment" && c.container.muxer == "matroska":
			c.tracks = append(c.tracks, kept{t, verbatim})
		case t.CodecTag == "tmcd", t.Kind == "data" && t.CodecTag == "text" && len(all.Chapters) > 0:
			// The muxer makes these from the timecode and the chapters.
		default:
			c.lose("%s is not kept", t.name())
		}
	}
	if ok, err := c.takes(ctx, c.tracks...); ok || err != nil {
		return err
	}
	wanted := c.tracks
	c.tracks = nil
	for _, t := range wanted {
		if err := c.fit(ctx, t.track); err != nil {
			return err
		}
	}
	return nil
}

// fit keeps one track in the first way that works.
func (c *Carry) fit(ctx context.Context, t track) error {
	encoders := map[string]string{"audio": c.container.sound, "subtitle": c.container.subtitles}[t.Kind]
	if lossless := strings.HasPrefix(t.Codec, "pcm_") || slices.Contains([]string{"flac", "alac", "truehd"}, t.Codec); lossless && c.container.isMOV() {
		encoders = "alac " + encoders
	}
	for _, encoder := range append([]string{verbatim}, strings.Fields(encoders)...) {
		switch ok, err := c.takes(ctx, kept{t, encoder}); {
		case err != nil:
			return err
		case !ok:
			continue
		case encoder != verbatim:
			c.lose("%s is converted to %s", t.name(), strings.TrimPrefix(encoder, "lib"))
		}
		c.tracks = append(c.tracks, kept{t, encoder})
		return nil
	}
	c.lose("%s is not kept", t.name())
	return nil
}

// takes has ffmpeg start a file with some tracks, to see whether it can.
func (c *Carry) takes(ctx context.Context, tracks ...kept) (bool, error) {
	args, timed := input(sharedFile), false
	for i, t := range tracks {
		if only := c.container.only; only != "" && t.encoder == verbatim && !slices.Contains(strings.Fields(only), t.Codec) {
			return false, nil
		}
		args, timed = append(args, t.args(0, i)...), timed || t.Kind != "attachment"
	}
	if !timed {
		return true, nil
	}
	args = append(args, "-t", "0.1", "-map_chapters", "-1", "-f", c.container.muxer, "-y", "file:/dev/null")
	_, fault, err := run(ctx, "ffmpeg", args, c.Feed.in)
	return fault == "", err
}

// args make the track, of one of ffmpeg's inputs, a stream of the output.
func (t kept) args(input, stream int) []string {
	n := ":" + strconv.Itoa(stream)
	flags := "0"
	for _, name := range slices.Sorted(maps.Keys(t.Disposition)) {
		if t.Disposition[name] != 0 {
			flags = strings.TrimPrefix(flags+"+"+name, "0+")
		}
	}
	args := []string{"-map", fmt.Sprintf("%d:%d", input, t.Index), "-c" + n, t.encoder, "-disposition" + n, flags}
	if t.Kind == "audio" && t.encoder != verbatim {
		args = append(args, "-b"+n, fmt.Sprintf("%dk", 96*max(t.Channels, 1)))
	}
	return args
}

// mux returns the arguments that read the feed's file as input 1, those that take
// its tracks, and any that follow the output. The output's first frame is at the
// feed's time from, and goes to the time at.
func (c *Carry) mux(from, rate float64) (inputs, outputs, last []string, at float64) {
	// ffmpeg moves each input to start at 0, and then by -itsoffset.
	head, zero := c.Feed.head, 0.0 // the time in the file at which the output starts
	if c.Frames.Lo > 0 || !c.container.timed {
		zero = c.Feed.began + from
	} else if !head.is("mov", "matroska") || c.Feed.began < 0 {
		zero = min(float64(head.Format.Start), c.Feed.began)
	}
	read := func(zero float64) {
		inputs = slices.Concat(inputs, c.Feed.salvage(), []string{"-itsoffset", seconds(float64(head.Format.Start) - zero)}, input(secondFile))
	}
	read(zero)
	const tick = 1e-3 // of most chapters
	chapters := "1"
	if len(c.chapters) == 0 {
		chapters = "-1"
	} else if slices.ContainsFunc(c.chapters, func(ch chapter) bool { return math.Abs(float64(ch.End)-zero) < tick }) {
		read(zero + 2*tick) // or else the chapter that ends at the cut is kept, with no length
		chapters = "2"
	}
	outputs = []string{"-map_metadata", "1", "-map_chapters", chapters}
	const never = 1e9
	length := min(c.Feed.began+c.end-zero, never)
	if !c.container.timed {
		length = min(float64(c.Frames.Len())/rate, never)
	}
	for i, t := range c.tracks {
		outputs = append(outputs, t.args(1, i+1)...)
		if c.Frames.Lo > 0 || length < never {
			outputs = append(outputs, c.trim(t, ":"+strconv.Itoa(i+1), seconds(length))...)
		}
	}
	if length < never && !c.guessed {
		outputs = append(outputs, "-t", seconds(length-1e-6)) // which cuts the chapters, and ends the reading
	}
	if head.mayJump() {
		last = []string{"-map", "1:V:0", "-c", "copy", "-f", "null", "-"} // so that time counts from the start of the file
	}
	return inputs, append(outputs, c.labels...), last, c.Feed.began + from - zero
}

// trim returns the arguments that cut the track of a stream specifier to the times from 0 to end.
func (c *Carry) trim(t kept, stream, end string) []string {
	// FFmpeg 5.1 misleads these filters unless a track starts out in the unit that its muxer picks.
	ticks := cmp.Or(map[string]int{"matroska": 1000, "webm": 1000, "mpegts": 90000}[c.container.muxer], int(t.Rate), 1000)
	drop := func(early, more string) []string {
		if c.guessed {
			early += `+gte(pts*tb\,` + end + `)`
		}
		return []string{"-time_base" + stream, fmt.Sprint("1:", ticks), "-bsf" + stream, "noise=amount=0:drop=" + early + more}
	}
	switch {
	case t.Kind == "subtitle" && t.encoder != verbatim && !c.Feed.head.since7():
		return drop(`lt(pts\,0)`, "") // setts would hold back the last that is encoded
	case t.Kind == "subtitle":
		// One that is on the screen at either cut is shortened.
		clip := `setts=pts=max(PTS\,0):dts=max(DTS\,0):duration=min(PTS+DURATION\,` + end + `/TB)-max(PTS\,0)`
		return drop(`lt(pts\,0)*lte(pts+duration\,0)`, ","+clip)
	case t.Kind != "audio":
		return nil
	case t.encoder != verbatim:
		return []string{"-filter" + stream, "atrim=start=0:end=" + end}
	case c.container.isMOV() || c.Frames.Lo == 0 && c.container.timed:
		// An edit list hides the lead-in that the decoder needs.
		return drop(`lt((pts+duration)*tb\,-0.1)`, "")
	}
	return drop(`lt(pts\,0)`, "")
}

// summary counts what is kept.
func (c *Carry) summary() string {
	var parts []string
	for _, kind := range [][2]string{{"audio", "audio track"}, {"subtitle", "subtitle track"}, {"attachment", "attachment"}} {
		if n := len(slices.DeleteFunc(slices.Clone(c.tracks), func(t kept) bool { return t.Kind != kind[0] })); n > 0 {
			parts = append(parts, english.Plural(n, kind[1], ""))
		}
	}
	if len(c.chapters) > 0 {
		parts = append(parts, "chapters")
	}
	if parts == nil {
		return ""
	}
	return ", with " + english.WordSeries(parts, "and")
}
