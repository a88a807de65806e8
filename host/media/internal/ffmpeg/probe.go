package ffmpeg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
)

// A probe is what ffprobe says of a file. Each question fills some of it.
type probe struct {
	Format struct {
		Name     string `json:"format_name"`
		Start    number `json:"start_time"`
		Duration number
	}
	Libraries []struct {
		Name  string
		Major int
	} `json:"library_versions"`
	Streams  []track
	Chapters []chapter
	Packets  []packet
	Frames   []struct {
		Side []sideData `json:"side_data_list"`
	}
}

type track struct {
	Index       int
	Kind        string `json:"codec_type"`
	Codec       string `json:"codec_name"`
	CodecTag    string `json:"codec_tag_string"`
	Channels    int
	Rate        number `json:"sample_rate"`
	Pixels      string `json:"pix_fmt"`
	FieldOrder  string `json:"field_order"`
	Matrix      string `json:"color_space"`
	Transfer    string `json:"color_transfer"`
	Primaries   string `json:"color_primaries"`
	Siting      string `json:"chroma_location"`
	Tick        number `json:"time_base"`
	Start       number `json:"start_time"`
	Duration    number
	Disposition map[string]int
	Tags        map[string]string
	Side        []sideData `json:"side_data_list"`
}

type chapter struct {
	End number `json:"end_time"`
}

type packet struct {
	PTS, DTS *int64
	Flags    string
}

type sideData struct {
	Kind   string `json:"side_data_type"`
	Matrix string `json:"displaymatrix"`

	RedX       number `json:"red_x"`
	RedY       number `json:"red_y"`
	GreenX     number `json:"green_x"`
	GreenY     number `json:"green_y"`
	BlueX      number `json:"blue_x"`
	BlueY      number `json:"blue_y"`
	WhiteX     number `json:"white_point_x"`
	WhiteY     number `json:"white_point_y"`
	Brightest  number `json:"max_luminance"`
	Darkest    number `json:"min_luminance"`
	MaxContent int    `json:"max_content"`
	MaxAverage int    `json:"max_average"`
}

// A number is a decimal or a ratio. One that is unknown is 0.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	*n = number(parseRatio(strings.Trim(string(data), `"`), "/"))
	return nil
}

// parseRatio returns 0 for what is not a number of ordinary size.
func parseRatio(text, separator string) float64 {
	top, bottom, isRatio := strings.Cut(text, separator)
	x, _ := strconv.ParseFloat(top, 64)
	if y, _ := strconv.ParseFloat(bottom, 64); isRatio {
		x /= y
	}
	if x > -1e12 && x < 1e12 {
		return x
	}
	return 0
}

// seconds formats a time for ffmpeg, which counts microseconds.
func seconds(t float64) string { return strconv.FormatFloat(t, 'f', 6, 64) }

// ask runs ffprobe. With packets above 0, it looks only at that many of the video.
func ask(ctx context.Context, in *file.Input, entries string, packets int) (*probe, error) {
	args := []string{"-of", "json=compact=1", "-show_entries", entries}
	if packets > 0 {
		args = append(args, "-select_streams", "V:0", "-read_intervals", "%+#"+strconv.Itoa(packets))
	}
	out, fault, err := run(ctx, "ffprobe", append(args, input(sharedFile)...), in)
	if err != nil {
		return nil, err
	}
	if fault != "" {
		return nil, fmt.Errorf("ffprobe cannot read it: %s", fault)
	}
	p := new(probe)
	if err := json.Unmarshal(out, p); err != nil {
		return nil, fmt.Errorf("read ffprobe's answer: %w", err)
	}
	return p, nil
}

// headPackets is how much of a video decides whether its frames are evenly spaced.
const headPackets = 300

// probeHead describes the video and its first packets.
func probeHead(ctx context.Context, in *file.Input) (*probe, error) {
	const entries = "format=format_name,start_time,duration:library_version=name,major:packet=pts,dts,flags:stream_side_data=side_data_type,displaymatrix:" +
		"stream=index,codec_name,pix_fmt,field_order,color_space,color_transfer,color_primaries,chroma_location,time_base,start_time,duration"
	p, err := ask(ctx, in, entries, headPackets)
	if err == nil && (len(p.Streams) == 0 || p.video().Tick <= 0) {
		err = errors.New("it has no video stream")
	}
	return p, err
}

func (p *probe) video() *track { return &p.Streams[0] }

// is reports whether the file is in one of some formats, by their demuxers' first names.
func (p *probe) is(formats ...string) bool {
	name, _, _ := strings.Cut(p.Format.Name, ",")
	return slices.Contains(formats, name)
}

// mayJump reports whether timestamps may start anywhere and jump, as in a broadcast.
// ffmpeg then counts time from the first of the streams that it is asked for.
func (p *probe) mayJump() bool { return p.is("mpegts", "mpeg", "ogg", "dhav") }

// since7 reports whether FFmpeg is version 7 or later.
func (p *probe) since7() bool {
	for _, library := range p.Libraries {
		if library.Name == "libavformat" {
			return library.Major >= 61
		}
	}
	return false
}

// fields returns the value of a Y4M I tag for an interlaced track, or else "".
func (t *track) fields() string {
	return map[string]string{"tt": "t", "tb": "t", "bb": "b", "bt": "b"}[t.FieldOrder]
}

// tag returns an item of metadata, whose name may be in any letter case.
func (t *track) tag(name string) string {
	for key, value := range t.Tags {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
