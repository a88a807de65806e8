package script_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf16"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// declare returns a task that reads u8 streams whole and writes outputs like its first.
func declare(name string, in []task.Port, outputs int, params ...task.Param) *task.Task {
	return &task.Task{
		Name: name, In: in, Out: make([]task.Port, outputs), Params: params,
		Reference: func(*task.Call, *task.Tile) error { return nil },
		Bind: func(c *task.Call) error {
			for i, t := range c.In {
				if t.Elem != stream.U8 {
					return c.Refuse(i, "u8", "convert it")
				}
				c.Read(stream.Pointwise(len(t.Dims)))
			}
			for range outputs {
				c.Write(c.In[0])
			}
			return nil
		},
	}
}

var tasks = task.NewRegistry(
	declare("gain", []task.Port{{Name: "src"}}, 1, task.Param{Name: "by", Default: task.Int(1), Min: 1, Max: 9}),
	declare("mix", []task.Port{{Name: "a"}, {Name: "b"}}, 1),
	declare("split", []task.Port{{Name: "src"}}, 2),
	declare("total", []task.Port{{Name: "planes", Many: true}}, 1),
)

var video = stream.Layout{Tags: []string{"F25:1"}, Members: []stream.Member{
	{Name: "y", Type: stream.Array(stream.U8, 8, 6, stream.Open)},
	{Name: "u", Type: stream.Array(stream.U8, 4, 3, stream.Open)},
	{Name: "v", Type: stream.Array(stream.U8, 4, 3, stream.Open)},
	{Name: stream.Params, Type: stream.Array(stream.ParamsElem, stream.Open)},
	{Name: stream.Checksum, Type: stream.Array(stream.U64, stream.Open)},
}}

func build(ctx context.Context, source string, in stream.Layout, options map[string]string) (*graph.Graph, error) {
	j, err := script.Load(ctx, "some/folder/job.star", strings.NewReader(source), tasks)
	if err != nil {
		return nil, err
	}
	return j.Graph(ctx, []stream.Layout{in}, options)
}

// expression writes out how a stream of a graph is computed.
func expression(g *graph.Graph, s graph.Stream) string {
	n := s.Node
	switch {
	case n.IsFeedback():
		return fmt.Sprintf("loop<%s→%s>", expression(g, n.In[0]), n.In[1].Node.Call.Task.Name)
	case n.Call == nil:
		return g.Inputs[0].Names[s.Port]
	}
	var args []string
	for _, in := range n.In {
		args = append(args, expression(g, in))
	}
	if by := n.Call.Int("by"); by > 1 {
		args = append(args, fmt.Sprint(by))
	}
	return fmt.Sprintf("%s%s(%s)", n.Call.Task.Name, strings.Repeat("'", s.Port), strings.Join(args, ","))
}

func outputs(g *graph.Graph) string {
	var words []string
	for _, out := range g.Outputs {
		for i, s := range out.Streams {
			words = append(words, fmt.Sprintf("%s.%s=%s", out.Name, out.Names[i], expression(g, s)))
		}
		words = append(words, out.Tags...)
	}
	return strings.Join(words, " ")
}

// timed is the tags that a lone plane of video gets as an output.
const timed = " F25:1 Ip A0:0"

func TestGraphs(t *testing.T) {
	for result, want := range map[string]string{
		`gain(v.y, by = 3)`:                  "out.data=gain(y,3)" + timed,
		`mix(b = v.u, a = v.v)`:              "out.data=mix(v,u)" + timed,
		`gain(v)`:                            "out.y=gain(y) out.u=gain(u) out.v=gain(v) out.params=params F25:1",
		`mix(v.y, v.replace(params = None))`: "out.y=mix(y,y) out.u=mix(y,u) out.v=mix(y,v) F25:1",
		`split(v)[1].u`:                      "out.data=split'(u)" + timed,
		`total(v)`:                           "out.data=total(y,u,v)" + timed,
		`total(v.planes[1:])`:                "out.data=total(u,v)" + timed,
		`total(v.u, v)`:                      "out.data=total(u,y,u,v)" + timed,
		`{"b": v.u, "a": v.y}`:               "b.data=u" + timed + " a.data=y" + timed,
		`v.y.replace(checksum = v.checksum)`: "out.y=y out.checksum=checksum",
		`v.replace(u = None, v = None, a = gain(v.y), checksum = None)`: "out.y=y out.a=gain(y) out.params=params F25:1",
		`feedback(v.y, lambda old: mix(v.y, old))`:                      "out.data=mix(y,loop<y→mix>)" + timed,
		`feedback(v, lambda old: mix(v, old)).u`:                        "out.data=mix(u,loop<u→mix>)" + timed,
	} {
		g, err := build(t.Context(), "def main(v):\n  return "+result, video, nil)
		if err != nil {
			t.Errorf("%s: %v", result, err)
		} else if got := outputs(g); got != want {
			t.Errorf("%s:\n got %s\nwant %s", result, got, want)
		}
	}
}

func TestAttributes(t *testing.T) {
	const source = "def main(v):\n  fail(type(v), v.width, v.height, v.frames, v.shape, v.depth, v.dtype, len(v.planes), v.a, v.y, v.y == v.planes[0], v.y != v.u)"
	for want, layout := range map[string]stream.Layout{
		"video 8 6 None (None, 6, 8) 8 u8 3 None u8[x=8 y=6 t=open] True True":    video,
		"stream 5 4 3 (3, 4, 5) 10 u16 1 None u16(10-bit)[x=5 y=4 t=3] True True": stream.Single(stream.Array(stream.Sample(10), 5, 4, 3)),
		"stream 7 None None (7,) 32 f32 1 None f32[x=7] True True":                stream.Single(stream.Array(stream.F32, 7)),
	} {
		if _, err := build(t.Context(), source, layout, nil); fmt.Sprint(err) != "job.star:2: "+want {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	const main = "def main(v):\n  x = 1\n  "
	for source, want := range map[string]string{
		main + `gain(v.checksum)`:                     `job.star:3: task "gain": port "src" takes u8, but its stream is u64[x=open]; convert it`,
		main + `gain(v, by = 10)`:                     `job.star:3: task "gain": by must be a whole number from 1 to 9, not 10`,
		main + `gain(v, by = v)`:                      `job.star:3: task "gain": parameter "by" takes a 64-bit number or a string, not a video`,
		main + `gain(v, bye = 1)`:                     `job.star:3: task "gain": it has no port or parameter "bye"; call it as gain(src, by = 1)`,
		main + `gain(v, 2)`:                           `job.star:3: task "gain": it has 1 ports but was given 2 arguments by position; pass parameters by name`,
		main + `gain(v, src = v)`:                     `job.star:3: task "gain": port "src" is given twice`,
		main + `gain(v.a)`:                            `job.star:3: task "gain": port "src" is given None; pass a stream or a video`,
		main + `mix(v)`:                               `job.star:3: task "mix": port "b" has no stream`,
		main + `total([])`:                            `job.star:3: task "total": port "planes" has no stream`,
		main + `mix(v, v.replace(u = None))`:          `job.star:3: task "mix": port "b" has planes [y v], but the video before it has [y u v]`,
		main + `v.replace(w = v.y)`:                   `job.star:3: replace: a video has no member "w"`,
		main + `v.replace(y = v)`:                     `job.star:3: replace: member "y" takes a stream or None, not a video`,
		main + `v.replace(y = None)`:                  `job.star:3: replace: a video needs its y plane`,
		main + `v.widht`:                              `job.star:3: video has no .widht field or method (did you mean .width?)`,
		main + `feedback(1, gain)`:                    `job.star:3: feedback: like is a number`,
		main + `feedback(v, lambda s: None)`:          `job.star:3: feedback: its body returned None`,
		main + `feedback(v, lambda s: gain(s.y))`:     `job.star:3: feedback: its body was given planes [y u v] but returned [y]`,
		main + "feedback(v.y,\n lambda s: gain(v.u))": `job.star:3: the loop was opened as u8[x=8 y=6 t=open] but is closed with u8[x=4 y=3 t=open]`,
		main + "feedback(v,\n lambda s: mix(s))":      `job.star:4: task "mix": port "b"`,
		main + `gian(v)`:                              `job.star:3: undefined: gian`,
		main + `return (`:                             `job.star:3: got newline, want primary expression`,
		main + `return 1 // 0`:                        `job.star:3: floored division by zero`,
		main + `return main(v)`:                       `job.star:1: function main called recursively`,
		main + `pass`:                                 `job.star:1: main returned None; return a stream`,
		main + `return split(v)`:                      `job.star:1: main returned a tuple of length 2`,
		main + `return {"a": 1}`:                      `job.star:1: output "a" is a number`,
		main + `return {"a=b": v}`:                    `job.star:1: an output is named "a=b"`,
		main + `while True: x += 1`:                   `job.star:3: it passed the limit of 20000000 steps`,
		main + `max(range(1 << 60))`:                  `job.star:3: range(1152921504606846976) is longer than the limit`,
		main + `while True: gain(v)`:                  `job.star:3: the graph has more than the limit`,
		`gain(1)`:                                     `job.star:1: streams exist only while main runs`,
		`load("other.star", "f")`:                     `job.star:1: cannot load other.star: a script is one file`,
		``:                                            `job.star has no main function`,
		"def main(v, n = 1): pass":                    `job.star:1: input "n" has a default other than None; to make it an option, put a bare * before it`,
		"def main(*v): pass":                          `job.star:1: main cannot take *args`,
		"def main(v, w): pass":                        `job.star:1: main takes 2 inputs, not 1`,
		"def main(v, *, n = []): pass":                `job.star:1: the default of option "n" is a list`,
		strings.Repeat("#", script.MaxBytes+1):        `job.star is longer than the limit`,
	} {
		if _, err := build(t.Context(), source, video, nil); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%.80s\n got %v\nwant %s", source, err, want)
		}
	}
	_, err := build(t.Context(), main+"gain(v, by = 0)", video, nil)
	if _, ok := errors.AsType[*task.ParamError](err); !ok {
		t.Errorf("%v does not wrap a ParamError", err)
	}
}

func TestOptions(t *testing.T) {
	const source = "def main(v, *, n = 1, x = 0.5, s = 'a', on = False, max_size = None, need):\n  fail([n, x, s, on, max_size, need])"
	for want, given := range map[string]map[string]string{
		`job.star:2: [1, 0.5, "a", False, None, "4x4"]`: {"need": "4x4"},
		`job.star:2: [-8, 2.0, "3", True, 10, 1.5]`:     {"n": "-8", "x": "2", "s": "3", "on": "TRUE", "max_size": "010", "need": "1.5"},
		`--need has no default; give it a value`:        {},
		`--n must be a whole number, not "1.5"`:         {"n": "1.5"},
		`--x must be a finite number, not "nan"`:        {"x": "nan"},
		`--on must be true or false, not "2"`:           {"on": "2"},
		`--m is not an option of job`:                   {"need": "1", "m": "1"},
	} {
		if _, err := build(t.Context(), source, video, given); fmt.Sprint(err) != want {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

const documented = `def main(v, *, by = 2):
    """Make it louder.

    Note: this is prose.

    Inputs:
        v: the video,
            here: continued

    Options:
        by: the gain
    Outputs:
        loud: the result
    More prose.
    """
    return {"loud": gain(v.y, by = by)}
`

func TestDocstringHoweverSaved(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(documented)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, source := range map[string]string{
		"clean":  documented,
		"CRLF":   strings.ReplaceAll(documented, "\n", "\r\n"),
		"BOM":    "\ufeff" + documented,
		"tabs":   strings.ReplaceAll(documented, "    ", "\t"),
		"UTF-16": string(wide),
	} {
		j, err := script.Load(t.Context(), "loud.star", strings.NewReader(source), tasks)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := []any{j.Name, j.Summary, j.Doc, j.Inputs, j.Options, j.Outputs}
		want := []any{
			"loud", "Make it louder.", "Note: this is prose.\n\nMore prose.",
			[]script.Entry{{Name: "v", Doc: "the video, here: continued"}},
			[]script.Option{{Entry: script.Entry{Name: "by", Doc: "the gain"}, Kind: script.Int, Default: "2"}},
			[]script.Entry{{Name: "loud", Doc: "the result"}},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %#v\nwant %#v", name, got, want)
		}
		if g, err := j.Graph(t.Context(), []stream.Layout{video}, nil); err != nil || outputs(g) != "loud.data=gain(y,2)"+timed {
			t.Errorf("%s: the graph is wrong: %v", name, err)
		}
	}
}

func TestCancelStopsALoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		stop := declare("stop", []task.Port{{Name: "src"}}, 1)
		bind := stop.Bind
		stop.Bind = func(c *task.Call) error {
			calls++
			cancel()
			synctest.Wait()
			return bind(c)
		}
		j, err := script.Load(ctx, "loop.star", strings.NewReader("def main(v):\n  while True: stop(v.y)"), task.NewRegistry(stop))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := j.Graph(ctx, []stream.Layout{video}, nil); !errors.Is(err, context.Canceled) || calls != 1 {
			t.Errorf("got %v after %d rounds, want it cancelled after 1", err, calls)
		}
	})
}
