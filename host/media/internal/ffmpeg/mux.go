package ffmpeg

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A mux is the part of the encoder's command line that brings in the feed's file.
type mux struct {
	inputs, options []string
	others          []string // outputs, after the real one
	at              float64  // the time in the output of its first frame
	count           int      // of inputs
}

// read adds the file as an input, moved so that a time in it becomes 0, and returns the input's number.
func (m *mux) read(f *Feed, zero float64) int {
	// ffmpeg first moves each input to start at 0.
	m.inputs = slices.Concat(m.inputs, f.salvage(), []string{"-itsoffset", seconds(float64(f.head.Format.Start) - zero)}, input(secondFile))
	if m.count++; f.head.mayJump() {
		m.others = append(m.others, "-map", fmt.Sprint(m.count, ":V:0"), "-c", "copy", "-f", "null", "-") // so that the video's start counts
	}
	return m.count
}

// mostReaders is the most times that the file is read side by side for its subtitles.
const mostReaders = 8

// mux plans an output at a rate, whose first frame is at the feed's time from.
func (c *Carry) mux(from, rate float64) (m mux) {
	const never = 1e9
	f, zero := c.Feed, 0.0 // the time in the file at which the output starts
	if c.Frames.Lo > 0 || !c.container.timed {
		zero = f.began + from
	} else if !f.head.is("mov", "matroska") || f.began < 0 {
		zero = min(float64(f.head.Format.Start), f.began)
	}
	length := min(f.began+c.end-zero, never)
	if !c.container.timed {
		length = min(float64(c.Frames.Len())/rate, never)
	}
	m.at = f.began + from - zero

	main := m.read(f, zero)
	var readers []int
	for i, t := range c.tracks {
		reader := main
		if t.Kind == "subtitle" {
			// ffmpeg reads on to the next subtitle, and would write the sound on the way far ahead of its pictures.
			if len(readers) < mostReaders {
				readers = append(readers, m.read(f, zero))
			}
			reader = readers[len(readers)-1]
		}
		m.options = append(m.options, t.args(reader, i+1)...)
		if c.Frames.Lo > 0 || length < never {
			m.options = append(m.options, c.trim(t, ":"+strconv.Itoa(i+1), seconds(length))...)
		}
	}

	const tick = 1e-3 // of most chapters
	chapters := main
	if len(c.chapters) == 0 {
		chapters = -1
	} else if slices.ContainsFunc(c.chapters, func(ch chapter) bool { return math.Abs(float64(ch.End)-zero) < tick }) {
		chapters = m.read(f, zero+2*tick) // or else the chapter that ends at the cut is kept, with no length
	}
	m.options = slices.Concat(m.options, []string{"-map_metadata", strconv.Itoa(main), "-map_chapters", strconv.Itoa(chapters)}, c.labels)
	if length < never && !c.guessed {
		m.options = append(m.options, "-t", seconds(length-1e-6)) // which cuts the chapters, and ends the reading
	}
	return m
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
