package main

// The tests read and write Y4M and npy themselves, with none of the project's code.

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A plane is one picture channel. sx and sy are the shifts of its subsampling.
type plane struct {
	w, h, sx, sy int
	pix          []uint16
}

// at returns the sample nearest to (x, y).
func (p plane) at(x, y int) uint16 { return p.pix[min(max(y, 0), p.h-1)*p.w+min(max(x, 0), p.w-1)] }

type frame struct {
	params string // what follows FRAME on its line
	planes []plane
}

type clip struct {
	w, h, depth int
	chroma      string   // the C tag's value, such as 420p10
	tags        []string // of the header, without W and H
	frames      []frame
}

// newClip returns a clip with no frames.
func newClip(w, h int, tags ...string) clip {
	c := clip{w: w, h: h, depth: 8, chroma: "420", tags: tags}
	for _, tag := range tags {
		if tag[0] == 'C' {
			c.chroma = tag[1:]
		}
	}
	if m := regexp.MustCompile(`(?:p|mono)(\d+)$`).FindStringSubmatch(c.chroma); m != nil {
		c.depth, _ = strconv.Atoi(m[1])
	}
	return c
}

// frame returns a frame of the clip's format whose samples come from a function.
func (c clip) frame(sample func(p, x, y int) uint16) frame {
	shifts := [][2]int{{0, 0}}
	if s, ok := map[string][2]int{"420": {1, 1}, "422": {1, 0}, "411": {2, 0}, "444": {0, 0}}[c.chroma[:3]]; ok {
		shifts = append(shifts, s, s)
	}
	if c.chroma == "444alpha" {
		shifts = append(shifts, [2]int{})
	}
	var f frame
	for i, s := range shifts {
		p := plane{w: (c.w-1)>>s[0] + 1, h: (c.h-1)>>s[1] + 1, sx: s[0], sy: s[1]}
		p.pix = make([]uint16, p.w*p.h)
		for n := range p.pix {
			p.pix[n] = sample(i, n%p.w, n/p.w)
		}
		f.planes = append(f.planes, p)
	}
	return f
}

// samples returns the frame as raw video.
func (c clip) samples(f frame) (data []byte) {
	for _, p := range f.planes {
		for _, v := range p.pix {
			if data = append(data, byte(v)); c.depth > 8 {
				data = append(data, byte(v>>8))
			}
		}
	}
	return data
}

func (c clip) y4m() []byte {
	data := fmt.Appendf(nil, "YUV4MPEG2 W%d H%d %s\n", c.w, c.h, strings.Join(c.tags, " "))
	for _, f := range c.frames {
		data = append(fmt.Appendf(data, "FRAME%s\n", f.params), c.samples(f)...)
	}
	return data
}

func parseY4M(t *testing.T, data []byte) clip {
	t.Helper()
	header, data, _ := bytes.Cut(data, []byte("\n"))
	var w, h int
	if _, err := fmt.Sscanf(string(header), "YUV4MPEG2 W%d H%d", &w, &h); err != nil {
		t.Fatalf("bad Y4M header %.80q: %v", header, err)
	}
	c := newClip(w, h, strings.Fields(string(header))[3:]...)
	for len(data) > 0 {
		line, rest, _ := bytes.Cut(data, []byte("\n"))
		params, ok := strings.CutPrefix(string(line), "FRAME")
		size := (c.depth + 7) / 8
		f := c.frame(func(_, _, _ int) (v uint16) {
			if !ok || len(rest) < size {
				t.Fatalf("frame %d is damaged; its line is %.40q", len(c.frames), line)
			}
			for i := range size {
				v |= uint16(rest[i]) << (8 * i)
			}
			rest = rest[size:]
			return v
		})
		f.params = params
		c.frames, data = append(c.frames, f), rest
	}
	return c
}

// An array is integers in C order.
type array struct {
	descr  string // such as <i2
	shape  []int
	values []int
}

func (a array) npy() []byte {
	shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(a.shape), "[]"), " ", ", ")
	header := fmt.Sprintf("%-117s\n", fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s,), }", a.descr, shape))
	data := append([]byte("\x93NUMPY\x01\x00"), byte(len(header)), 0)
	data = append(data, header...)
	for _, v := range a.values {
		for i := range int(a.descr[2] - '0') {
			data = append(data, byte(v>>(8*i)))
		}
	}
	return data
}

func parseNPY(t *testing.T, data []byte) array {
	t.Helper()
	if len(data) < 10 || string(data[:8]) != "\x93NUMPY\x01\x00" {
		t.Fatalf("not a version 1 npy file: %.20q", data)
	}
	end := 10 + int(data[8]) + int(data[9])<<8
	m := regexp.MustCompile(`^\{'descr': '([<|][iu]\d)', 'fortran_order': False, 'shape': \(([\d, ]*)\),? *\} *\n$`).FindSubmatch(data[10:end])
	if m == nil {
		t.Fatalf("bad npy header %q", data[10:end])
	}
	a, count := array{descr: string(m[1])}, 1
	for word := range strings.FieldsSeq(strings.ReplaceAll(string(m[2]), ",", " ")) {
		n, _ := strconv.Atoi(word)
		a.shape, count = append(a.shape, n), count*n
	}
	size := int(a.descr[2] - '0')
	if len(data)-end != count*size {
		t.Fatalf("npy of shape %v and type %s has %d bytes of data", a.shape, a.descr, len(data)-end)
	}
	for data = data[end:]; len(data) > 0; data = data[size:] {
		v := 0
		for i := range size {
			v |= int(data[i]) << (8 * i)
		}
		if spare := 64 - 8*size; a.descr[1] == 'i' {
			v = v << spare >> spare
		}
		a.values = append(a.values, v)
	}
	return a
}
