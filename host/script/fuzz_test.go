package script_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
)

// A script's docstring, options, and calls of built-in functions give an error or a
// graph that survives its encoding. This reaches the parsers of the tasks' parameters too.
func FuzzScript(f *testing.F) {
	for body, option := range map[string]string{
		`cast(clamp(v * o + 1, 0, 255) // 2, v)`:                      "0.5",
		`evaluate(v.y, program = o)`:                                  "mul $0 0.5; add #0 $0; u8 #1",
		`median(scale(v, size = o), size = o)`:                        "3x5",
		`concatenate([flip(crop(v, x = (2, o)), "x"), transpose(v)])`: "-2",
		`to_yuv(to_rgb(v.with_tags([o, "F25:1"]), depth = 9))`:        "XCOLORRANGE=FULL",
		`histogram(lookup(mean(v.y, axis = 0), [1, 2.5]), bins = o)`:  "4",
		`over(v, place(shape((4, 4), o, 1), {0: (1, 2), 2: (3, 4)}))`: "#102030",
		`side_by_side(crop_region(v, o), decimate(v, t = 2))`:         "4x4+2+2",
		`feedback(v, lambda w: add(v, delay(w, by = o)))`:             "1",
	} {
		f.Add("def main(v, *, o):\n  '''Sum up.\n\n  Options:\n    o: one\n      more\n  '''\n  return "+body, option)
	}
	l := stream.Layout{Tags: []string{"F25:1", "Ip", "A1:1"}}
	for _, name := range stream.YUVPlanes[:3] {
		l.Members = append(l.Members, stream.Member{Name: name, Type: stream.Array(stream.U8, 16, 8, 3)})
	}
	f.Fuzz(func(t *testing.T, text, option string) {
		ctx, cancel := context.WithTimeout(script.Silently(t.Context()), 100*time.Millisecond) // a script may loop
		defer cancel()
		job, err := script.Load(ctx, "a.star", strings.NewReader(text), kernels.Registry())
		if err != nil {
			return
		}
		g, err := job.Graph(ctx, []stream.Layout{l}, map[string]string{"o": option})
		if err != nil {
			return
		}
		data, err := g.Encode()
		if err == nil {
			_, err = graph.Decode(data, job.Tasks())
		}
		if err != nil {
			t.Error(err)
		}
	})
}
