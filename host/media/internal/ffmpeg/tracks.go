package ffmpeg

import (
	"context"
	"fmt"
	"maps"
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
