package video

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

// Magic starts every Y4M file.
const Magic = "YUV4MPEG2"

const maxHeader = 4096

func defaultTags() []string { return []string{"F25:1", "Ip", "A0:0"} }

// parseHeader parses the line at the start of b, and returns its length.
func parseHeader(b []byte) (f Format, n int, err error) {
	line, _, whole := bytes.Cut(b, []byte("\n"))
	fields := strings.FieldsFunc(string(line), isSpace)
	switch {
	case len(fields) == 0 || fields[0] != Magic || line[0] != Magic[0]:
		return f, 0, fmt.Errorf("not a Y4M file: it starts with %q, not %q", b[:min(len(b), len(Magic)+1)], Magic+" ")
	case !whole && len(b) < maxHeader:
		return f, 0, errors.New("the Y4M header is truncated")
	case !whole:
		return f, 0, fmt.Errorf("the Y4M header is longer than the limit of %d bytes", maxHeader)
	}
	f.Width, f.Height = -1, -1
	for _, tag := range fields[1:] {
		if !validTag(tag) {
			return f, 0, fmt.Errorf("the Y4M header has a malformed tag %.40q", tag)
		}
		switch tag[0] {
		case 'W':
			f.Width, _ = strconv.Atoi(tag[1:])
		case 'H':
			f.Height, _ = strconv.Atoi(tag[1:])
		default:
			f.Tags = append(f.Tags, tag)
		}
	}
	if f.Width < 0 || f.Height < 0 {
		return f, 0, errors.New("the Y4M header lacks the width (W) or the height (H)")
	}
	if f.Chroma, f.Depth, err = f.taggedColourSpace(); err != nil {
		return f, 0, err
	}
	return f, len(line) + 1, f.CheckSize()
}

func isSpace(r rune) bool { return r == ' ' || r == '\r' }

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// validTag reports whether a header can hold tag.
func validTag(tag string) bool {
	if tag == "" || strings.ContainsFunc(tag, func(r rune) bool { return r <= ' ' }) {
		return false
	}
	switch value := tag[1:]; tag[0] {
	case 'W', 'H':
		return isNumber(value)
	case 'F', 'A':
		num, den, _ := strings.Cut(value, ":")
		return isNumber(num) && isNumber(den)
	case 'I':
		return len(value) == 1 && strings.ContainsAny(value, "ptbm?")
	}
	return true
}

// taggedColourSpace returns what the tags say of the planes.
func (f Format) taggedColourSpace() (Chroma, int, error) {
	name, ok := f.Tag("C")
	if !ok {
		name, ok = f.Tag("XYSCSS=") // what mjpegtools wrote before there was a C tag
	}
	if !ok {
		name = "420"
	}
	lower := strings.ToLower(name)
	chroma, rest, sampled := cutSampling(lower)
	digits, deep := strings.CutPrefix(rest, "p")
	if after, grey := strings.CutPrefix(lower, "mono"); grey {
		chroma, digits, deep, sampled = mono, after, true, true
	}
	depth, valid := parseDepth(digits)
	switch {
	case lower == "420jpeg" || lower == "420mpeg2" || lower == "420paldv":
		return chroma, 8, nil
	case lower == "444alpha":
		return Chroma{4, 1, 1}, 8, nil
	case sampled && valid && (deep || rest == "") && chroma.inY4M():
		return chroma, depth, nil
	}
	return chroma, 0, fmt.Errorf("unknown Y4M colour space %.40q; mono, 420, 411, 422 and 444 at 8 to 16 bits and 444alpha are known", name)
}

func (c Chroma) inY4M() bool {
	return slices.Contains([]string{"420", "411", "422", "444"}, c.sampling())
}

// colourSpace returns the value of a C tag for the planes, if Y4M has one.
func (f Format) colourSpace() (string, bool) {
	name := f.sampling()
	switch {
	case f.Planes == 4:
		return "444alpha", name == "444" && f.Depth == 8
	case f.Planes == 1 && f.Depth == 8:
		name = "mono"
	case f.Planes == 1:
		name = "mono" + strconv.Itoa(f.Depth)
	case f.Depth > 8:
		name += "p" + strconv.Itoa(f.Depth)
	case name == "420":
		name = "420jpeg"
	}
	return name, f.inY4M()
}

// isForeign reports whether a tag belongs to another format.
func isForeign(tag string) bool {
	name, _, _ := strings.Cut(tag, "=")
	return tag == stream.SingleTag || slices.Contains([]string{
		stream.RateTag, stream.ChannelMaskTag, stream.ValidBitsTag, stream.DtypeTag, VariableTag, SteadyTag, PrimariesTag, TransferTag, MatrixTag,
	}, name+"=")
}

// header returns the first line of a Y4M file.
func (f Format) header() ([]byte, error) {
	name, ok := f.colourSpace()
	if !ok {
		return nil, usage.Errorf("Y4M cannot hold %s; write a .yuv file", f.Pixels())
	}
	tags := slices.DeleteFunc(slices.Clone(f.Tags), isForeign)
	chroma, depth, err := f.taggedColourSpace()
	if err != nil || chroma != f.Chroma || depth != f.Depth || len(tags) == 0 {
		if !slices.ContainsFunc(tags, func(tag string) bool { return !strings.HasPrefix(tag, "X") }) {
			tags = append(defaultTags(), tags...)
		}
		tags = slices.DeleteFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, "C") || strings.HasPrefix(tag, "XYSCSS=") })
		tags = append(tags, "C"+name)
	}
	line := fmt.Appendf(nil, "%s W%d H%d", Magic, f.Width, f.Height)
	for _, tag := range tags {
		if !validTag(tag) || tag[0] == 'W' || tag[0] == 'H' {
			return nil, fmt.Errorf("%.40q cannot be a tag of a Y4M header", tag)
		}
		line = append(append(line, ' '), tag...)
	}
	if len(line) >= maxHeader {
		return nil, fmt.Errorf("the Y4M header would be longer than the limit of %d bytes", maxHeader)
	}
	return append(line, '\n'), nil
}
