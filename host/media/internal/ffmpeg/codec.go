package ffmpeg

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
)

// A codec is a default encoding.
type codec struct {
	name, args, quality string
	depth               int // the most bits
}

var (
	ffv1 = codec{"FFV1 (lossless)", "-c:v:0 ffv1", "", 16}
	h264 = codec{"H.264 at CRF 14 (visually lossless)", "-c:v:0 libx264 -preset:v fast", "-crf:v 14", 10}
	hevc = codec{"HEVC at CRF 14 (visually lossless)", "-c:v:0 libx265 -preset:v fast", "-crf:v 14", 12}
	vp9  = codec{"VP9 at CRF 12 (visually lossless)", "-c:v:0 libvpx-vp9 -b:v 0 -cpu-used:v 4 -row-mt:v 1", "-crf:v 12", 12}
)

// A container is what an extension stands for.
type container struct {
	muxer string
	codec codec
	// The encoders for tracks that it does not take as they are, best first.
	sound, subtitles string
	// only lists the tracks that it takes, if its muxer accepts more than can be read back.
	only  string
	timed bool // frames have timestamps
	tags  bool // it holds chapters, colour tags and metadata
}

var (
	mp4  = container{muxer: "mp4", codec: h264, sound: "aac", subtitles: "mov_text dvdsub", timed: true, tags: true}
	bare = container{muxer: "h264", codec: h264, only: "none"}

	containers = map[string]container{
		".mp4": mp4, ".m4v": mp4, ".264": bare, ".h264": bare,
		".mov":  {muxer: "mov", codec: h264, sound: "aac", subtitles: "mov_text", timed: true, tags: true},
		".mkv":  {muxer: "matroska", codec: ffv1, sound: "flac", subtitles: "ass dvdsub", timed: true, tags: true},
		".webm": {muxer: "webm", codec: vp9, sound: "libopus libvorbis", subtitles: "webvtt", timed: true, tags: true},
		".nut":  {muxer: "nut", codec: ffv1, sound: "flac", timed: true},
		".avi":  {muxer: "avi", codec: ffv1, sound: "pcm_s16le", only: "mp2 mp3 ac3 pcm_s16le pcm_s24le pcm_u8"},
		".ts":   {muxer: "mpegts", codec: h264, sound: "aac", only: "aac mp2 mp3 ac3 eac3 dts opus dvb_subtitle dvb_teletext", timed: true},
	}
)

// Extensions lists those that NewWriter takes.
func Extensions() []string { return slices.Sorted(maps.Keys(containers)) }

func (c container) isMOV() bool { return c.muxer == "mp4" || c.muxer == "mov" }

// Settings are a user's own options for the encoder.
type Settings struct {
	text    string
	args    []string
	filters []string // from -vf, which join the writer's own
	codec   bool     // they name the video's
	quality bool     // they set that, or the bit rate
}

var (
	isOption    = regexp.MustCompile(`^-[a-zA-Z/]`)
	setsCodec   = regexp.MustCompile(`^-(vcodec|(c|codec)(:[vV](:0)?|:0)?)$`)
	setsQuality = regexp.MustCompile(`^-(crf|qp|b|vb|q|qscale|lossless)(:[vV](:0)?|:0)?$`)
	isFilter    = regexp.MustCompile(`^-(vf|filter:[vV](:0)?)$`)
)

// ParseSettings splits options into words as a shell does, and expands nothing.
func ParseSettings(text string) (Settings, error) {
	s := Settings{text: strings.Join(strings.Fields(text), " ")}
	words, err := shlex.Split(text)
	if err != nil {
		return s, usage.Errorf("--ffmpeg-output %q has a quote that is not closed", text)
	}
	for i, word := range words {
		switch option := isOption.MatchString(word); {
		case word == "-i" || word == "-f":
			return s, usage.Errorf("--ffmpeg-output cannot have %s: the job gives the input, and the extension of -o picks the format", word)
		case !option && (i == 0 || !isOption.MatchString(words[i-1])):
			return s, usage.Errorf(`--ffmpeg-output: %q follows no option, so ffmpeg would take it for a file; give options such as "-c:v libx265 -crf 18"`, word)
		case !option && isFilter.MatchString(words[i-1]):
			s.args, s.filters = s.args[:len(s.args)-1], append(s.filters, word)
		default:
			s.args = append(s.args, word)
			s.codec, s.quality = s.codec || setsCodec.MatchString(word), s.quality || setsQuality.MatchString(word)
		}
	}
	return s, nil
}

// An encoding is how a video goes into a container.
type encoding struct {
	name          string
	args, filters []string
	losses        []string
}

// choose returns the encoding for a video, or why there is none.
func choose(ext string, f video.Format, c colour, s Settings) (e encoding, err error) {
	if !slices.Contains(strings.Split(pixelFormats, "|"), f.Pixels()) {
		return e, usage.Errorf("ffmpeg cannot take %s; write a .y4m or .yuv file", f.Pixels())
	}
	if order, _ := f.Tag("I"); order == "t" || order == "b" {
		e.filters, e.args = []string{"setfield=" + order + "ff"}, []string{"-flags:v", "+ildct+ilme", "-field_order:v", order + order}
	}
	if c.levels == "FULL" {
		// Unasked, ffmpeg squeezes the samples into the limited range.
		e.filters, e.args = append(e.filters, "scale=in_range=full:out_range=full"), append(e.args, "-color_range:v", "pc")
	}
	if s.codec {
		e.name = "encoded with " + s.text
		return e, nil
	}
	codec := containers[ext].codec
	if f.Planes == 4 && codec != ffv1 {
		return e, usage.Errorf("a %s file cannot hold an alpha plane; write a .mkv or .y4m file", ext)
	}
	if codec == h264 && f.Depth > h264.depth && containers[ext] != bare {
		codec = hevc
	}
	if e.name, e.args = codec.name, append(e.args, strings.Fields(codec.args)...); s.text != "" {
		if s.quality {
			e.name = strings.Fields(codec.name)[0]
		}
		e.name += " with " + s.text
	}
	if !s.quality {
		e.args = append(e.args, strings.Fields(codec.quality)...)
	}
	if f.Depth > codec.depth {
		e.losses = append(e.losses, fmt.Sprintf("%d bits become %d; a .mkv file keeps them", f.Depth, codec.depth))
	}
	if partial := f.Width%f.SubX != 0 || f.Height%f.SubY != 0; codec != ffv1 && (f.SubX > 2 || partial && codec != vp9) {
		// These codecs have no 4:1:1, and H.264 and HEVC no part of a chroma sample.
		e.filters = append(e.filters, "format=yuv444p|yuv444p10le|yuv444p12le")
		e.losses = append(e.losses, "its chroma becomes 4:4:4; a .mkv file keeps it")
	}
	switch codec {
	case h264:
		e.args = append(e.args, c.params("-x264-params", "mastering-display", "cll")...)
	case hevc:
		e.args = append(e.args, c.params("-x265-params", "master-display", "max-cll", "log-level=none")...)
	}
	return e, nil
}

// params returns the option that has x264 or x265 put HDR metadata in the stream itself.
func (c colour) params(option, display, light string, params ...string) []string {
	if m := c.mastering; m != nil {
		const unit = 50000
		params = append(params, fmt.Sprintf("%s=G(%.0f,%.0f)B(%.0f,%.0f)R(%.0f,%.0f)WP(%.0f,%.0f)L(%.0f,%.0f)", display,
			m.GreenX*unit, m.GreenY*unit, m.BlueX*unit, m.BlueY*unit, m.RedX*unit, m.RedY*unit, m.WhiteX*unit, m.WhiteY*unit, m.Brightest*1e4, m.Darkest*1e4))
	}
	if c.light != nil {
		params = append(params, fmt.Sprintf("%s=%d,%d", light, c.light.MaxContent, c.light.MaxAverage))
	}
	if params == nil {
		return nil
	}
	return []string{option, strings.Join(params, ":")}
}

// Losses names what a file with an extension cannot keep of a video's samples.
func Losses(ext string, f video.Format, s Settings) []string {
	e, _ := choose(ext, f, colour{}, s) // NewWriter tells of an error
	return e.losses
}
