package script

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// The choices of to_rgb and to_yuv.
var (
	matrices  = map[string]stream.Matrix{"bt601": stream.BT601, "bt709": stream.BT709, "bt2020": stream.BT2020}
	ranges    = map[string]string{"limited": rangeTag + "LIMITED", "full": rangeTag + "FULL"}
	samplings = map[string][2]int{"444": {1, 1}, "422": {2, 1}, "420": {2, 2}, "411": {4, 1}}
	sitings   = map[string]string{"center": "jpeg", "left": "mpeg2", "topleft": "paldv"} // the ends of Y4M's names for 4:2:0
)

// A coding says how a sample holds a level, which runs over 1 from black to
// white, or over 1 with grey at 0: sample = zero + level × span.
type coding struct{ zero, span float64 }

// codings returns those of the three colour planes.
func codings(yuv, full bool, depth int) [3]coding {
	unit, all := float64(int(1)<<(depth-8)), coding{0, float64(int(1)<<depth - 1)}
	switch {
	case !yuv:
		return [3]coding{all, all, all}
	case full:
		return [3]coding{all, {128 * unit, all.span}, {128 * unit, all.span}}
	}
	return [3]coding{{16 * unit, 219 * unit}, {128 * unit, 224 * unit}, {128 * unit, 224 * unit}}
}

// levels returns the weights of the old levels in each new one.
func levels(fromYUV, toYUV bool, m stream.Matrix) [3][3]float64 {
	r, b := m.Red, m.Blue
	g, u, v := 1-r-b, 2*(1-b), 2*(1-r)
	switch {
	case fromYUV == toYUV:
		return [3][3]float64{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}
	case toYUV:
		return [3][3]float64{{r, g, b}, {-r / u, -g / u, 0.5}, {0.5, -g / v, -b / v}}
	}
	return [3][3]float64{{1, 0, v}, {1, -u * b / g, -v * r / g}, {1, u, 0}}
}

// A conversion is one call of to_rgb or to_yuv. Its first error stops the rest.
type conversion struct {
	from                          value
	colours                       []graph.Stream // one or three planes
	toYUV                         bool
	matrix, scope, chroma, siting string // scope is the range
	depth                         int
	canvas                        stream.Matrix // of the scene that a sprite joins
	err                           error
}

func convertColour(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	c := conversion{toYUV: b.Name() == "to_yuv"}
	var given starlark.Value
	params := []any{"video", &given, "matrix??", &c.matrix, "range??", &c.scope, "depth??", &c.depth, "siting??", &c.siting}
	if c.toYUV {
		params = append(params, "chroma??", &c.chroma)
	}
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, params...); err != nil {
		return nil, err
	}
	if err := c.check(given); err != nil {
		return nil, named(b.Name(), err)
	}
	v := c.convert()
	return v, named(b.Name(), c.err)
}

// check refuses what cannot be converted, and fills in the depth.
func (c *conversion) check(given starlark.Value) error {
	var ok bool
	if c.from, ok = given.(value); !ok {
		return fmt.Errorf("it takes a video, not %s", describe(given))
	}
	planes := c.from.planes()
	for i, s := range planes.Streams {
		t, first := s.Type(), planes.Streams[0].Type()
		if depth := t.Elem.Depth(); t.Elem != stream.Sample(depth) || depth < 8 || depth > 16 || t.Elem != first.Elem || len(t.Dims) < 2 {
			return fmt.Errorf(`plane %s is %v, but all must be pictures of one depth, from 8 to 16 bits; cast them, as in cast(video, "u8")`, planes.Names[i], t)
		}
		if planes.Names[i] != "a" {
			c.colours = append(c.colours, s)
		}
	}
	if names := strings.Join(planes.Names[:len(c.colours)], ""); names != "y" && names != "yuv" && names != "rgb" {
		return fmt.Errorf("it takes the planes y, or y, u and v, or r, g and b, not %v", planes.Names)
	}
	if c.depth = cmp.Or(c.depth, c.colours[0].Type().Elem.Depth()); c.depth < 8 || c.depth > 16 {
		return fmt.Errorf("depth must be from 8 to 16, not %d", c.depth)
	}
	return cmp.Or(oneOf("matrix", &c.matrix, matrices), oneOf("range", &c.scope, ranges), oneOf("chroma", &c.chroma, samplings), oneOf("siting", &c.siting, sitings))
}

// oneOf checks a choice, if it is given, and puts it in lower case.
func oneOf[T any](name string, given *string, choices map[string]T) error {
	*given = strings.ToLower(*given)
	if _, ok := choices[*given]; !ok && *given != "" {
		return fmt.Errorf("%s must be one of %q, not %.40q", name, slices.Sorted(maps.Keys(choices)), *given)
	}
	return nil
}

func (c *conversion) convert() value {
	fromFull, toFull := c.from.fullRange(), true
	names, tags := stream.RGBPlanes, withoutTags(c.from.Tags, "C", "XYSCSS=", rangeTag)
	grid := [2]int{1, 1}
	if c.toYUV {
		toFull = c.scope == "full" || c.scope == "" && c.from.isYUV() && fromFull
		names, grid = stream.YUVPlanes, c.chooseChroma()
		tags = append(tags, c.colourSpaceTag())
	} else if c.scope != "" {
		fromFull = c.scope == "full"
	}
	if grid[1] != c.grid(len(c.colours) - 1)[1] && c.from.interlaced() {
		c.err = errInterlaced
	}
	oldDepth := c.colours[0].Type().Elem.Depth()
	old, fresh := codings(c.from.isYUV(), fromFull, oldDepth), codings(c.toYUV, toFull, c.depth)
	b := graph.Bundle{Names: slices.Clone(names[:3]), Tags: append(tags, ranges[map[bool]string{false: "limited", true: "full"}[toFull]])}
	var m matrix
	for i, weights := range levels(c.from.isYUV(), c.toYUV, cmp.Or(matrices[c.matrix], c.canvas, c.from.Layout().Matrix())) {
		m[i][3] = fresh[i].zero
		for j := range c.colours {
			m[i][j] = weights[j] * fresh[i].span / old[j].span
			m[i][3] -= float64(m[i][j] * old[j].zero)
		}
	}
	if b.Streams = c.together(m, grid); b.Streams == nil {
		b.Streams = c.apart(m, grid)
	}
	if alpha, ok := c.from.Member("a"); ok {
		scale := codings(false, true, c.depth)[0].span / codings(false, true, oldDepth)[0].span
		b.Names, b.Streams = append(b.Names, "a"), append(b.Streams, c.round(c.sum([]term{{alpha, scale}}, 0)))
	}
	if params, ok := c.from.Member(stream.Params); ok {
		b.Names, b.Streams = append(b.Names, stream.Params), append(b.Streams, params)
	}
	return value{b}
}

// A matrix has, for each new plane, the weights of the old ones and then an offset.
type matrix [3][4]float64

// together makes the new planes in one pass. It returns nil unless they go
// between RGB and YUV, and are pictures that a task for that takes.
func (c *conversion) together(m matrix, grid [2]int) []graph.Stream {
	name, args := "mix_colours", task.Args{
		"matrix": task.Text(strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprint(m))),
		"across": task.Int(grid[0]), "down": task.Int(grid[1]), "siting": task.Text(cmp.Or(c.siting, c.oldSiting())),
	}
	if c.depth > 8 || c.colours[0].Type().Elem != stream.U8 {
		name, args["depth"] = "mix_deep_colours", task.Int(c.depth)
	}
	if c.from.isYUV() == c.toYUV {
		return nil
	}
	planes, _ := applyNamed(c.from.graph(), name, args, c.colours...)
	return planes
}

// apart makes each new plane by itself, in floats.
func (c *conversion) apart(m matrix, grid [2]int) (planes []graph.Stream) {
	for i, row := range m {
		// The sum is made at full size, unless it is of one plane, which keeps its own.
		var terms []term
		for j, plane := range c.colours {
			if row[j] != 0 || len(c.colours) == 1 {
				if !c.toYUV {
					plane = c.resample(plane, grid)
				}
				terms = append(terms, term{plane, row[j]})
			}
		}
		sum := c.sum(terms, row[3])
		if i > 0 {
			sum = c.resample(sum, grid)
		}
		planes = append(planes, c.round(sum))
	}
	return planes
}

// grid returns the subsampling of a colour plane.
func (c *conversion) grid(plane int) [2]int { return gridOf(c.colours[plane]) }

func gridOf(s graph.Stream) [2]int { return [2]int{s.Type().Dims[0].Scale, s.Type().Dims[1].Scale} }

// chooseChroma settles the new subsampling and siting. YUV keeps its own.
func (c *conversion) chooseChroma() [2]int {
	had := len(c.colours) == 3 && c.from.isYUV()
	for name, grid := range samplings {
		if had && c.chroma == "" && grid == c.grid(1) {
			c.chroma = name
		}
	}
	switch c.chroma = cmp.Or(c.chroma, "420"); {
	case c.siting != "" && (c.chroma != "420" || c.depth != 8):
		c.err = errors.New("only 8-bit 4:2:0 has a choice of siting; leave it out")
	case c.chroma == "422" || c.chroma == "411":
		c.siting = "left"
	case c.siting == "" && had && c.depth == 8:
		c.siting = c.oldSiting()
	}
	c.siting = cmp.Or(c.siting, "center")
	return samplings[c.chroma]
}

func (c *conversion) colourSpaceTag() string {
	switch {
	case c.depth > 8:
		return fmt.Sprintf("C%sp%d", c.chroma, c.depth)
	case c.chroma == "420":
		return "C420" + sitings[c.siting]
	}
	return "C" + c.chroma
}

// oldSiting returns what the caller or the tags say of the video's chroma.
func (c *conversion) oldSiting() string {
	if !c.toYUV && c.siting != "" {
		return c.siting
	}
	return c.from.Layout().Siting()
}

// resample gives a plane another subsampling: as floats, or rounded if that is the last step.
func (c *conversion) resample(plane graph.Stream, grid [2]int) graph.Stream {
	if c.err != nil || gridOf(plane) == grid && (grid == [2]int{1, 1} || c.siting == c.oldSiting()) {
		return plane
	}
	size, dtype := c.colours[0].Type().Dims, "f32"
	if c.toYUV {
		dtype = fmt.Sprint("u", max(c.depth, 9)) // bytes to bytes would be in fixed point, and round otherwise
	}
	out, err := applyNamed(c.from.graph(), "resample_chroma", task.Args{
		"size": task.Text(fmt.Sprintf("%dx%d", size[0].Size, size[1].Size)), "across": task.Int(grid[0]), "down": task.Int(grid[1]),
		"siting": task.Text(c.oldSiting()), "new_siting": task.Text(cmp.Or(c.siting, "center")), "dtype": task.Text(dtype),
	}, plane)
	if c.err = err; err != nil {
		return plane
	}
	return out[0]
}

// A term is a plane and its weight in a sum.
type term struct {
	plane  graph.Stream
	weight float64
}

func (c *conversion) sum(terms []term, offset float64) graph.Stream {
	if len(terms) == 1 && terms[0].weight == 1 && offset == 0 {
		return terms[0].plane
	}
	total := starlark.Value(starlark.Float(offset))
	for _, t := range terms {
		total = c.step("add", c.step("mul", single(t.plane), starlark.Float(t.weight)), total)
	}
	return total.(value).Streams[0]
}

func (c *conversion) round(plane graph.Stream) graph.Stream {
	if c.err != nil || plane.Type().Elem == stream.Sample(c.depth) {
		return plane
	}
	if plane = c.step(fmt.Sprint("u", c.depth), single(plane)).Streams[0]; c.err == nil {
		plane, c.err = expr.Keep(plane) // each plane of a conversion back would repeat it
	}
	return plane
}

func (c *conversion) step(op string, in value, more ...starlark.Value) value {
	if c.err != nil {
		return in
	}
	out, err := compute("its planes", op, append([]starlark.Value{in}, more...)...)
	if c.err = err; err != nil {
		return in
	}
	return out.(value)
}
