package media_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
)

func BenchmarkRead(b *testing.B) {
	dir := b.TempDir()
	clip := synth.New(1920, 1080, 8)
	must(b, store(b, clip, dir+"/a.y4m"))
	deep := put(b, dir+"/deep.y4m", y4m("W1920 H1080 Cmono10", 1920*1080, 10, slices.Repeat([]string{""}, 8)...))
	for _, c := range []struct {
		name string
		src  graph.Source
	}{{"8-bit", open(b, dir+"/a.y4m").Source()}, {"10-bit", open(b, deep).Source()}, {"synth", clip}} {
		reader, _ := c.src.(graph.Reader)
		for _, box := range []stream.Box{stream.BoxOf(1920, 1080, 1), {{Lo: 800, Hi: 1088}, {Lo: 400, Hi: 688}, {Hi: 1}}} {
			b.Run(fmt.Sprintf("%s/%dx%d", c.name, box[0].Len(), box[1].Len()), func(b *testing.B) {
				v := stream.NewView(reader.Layout().Members[0].Type.Elem, box)
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					box[2] = stream.Span{Lo: i % 8, Hi: i%8 + 1}
					must(b, reader.Read(b.Context(), 0, v))
				}
			})
		}
	}
}

// BenchmarkWrite times whole 1080p files, new ones and ones that replace another.
func BenchmarkWrite(b *testing.B) {
	const frames = 50
	clip, path := synth.New(1920, 1080, frames), filepath.Join(b.TempDir(), "a.y4m")
	piece, _, err := fetch(b.Context(), clip, stream.Span{Hi: 1})
	must(b, err)
	for _, name := range []string{"new", "replace"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				if must(b, os.RemoveAll(path)); name == "replace" {
					put(b, path, nil)
				}
				b.StartTimer()
				outs := media.NewOutputs(media.Options{})
				w, err := outs.Create(path)
				must(b, err)
				must(b, w.Begin(clip.Layout()))
				for range frames {
					must(b, w.Write(b.Context(), piece))
				}
				must(b, outs.Commit(b.Context()))
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*frames), "ms/frame")
		})
	}
}

func BenchmarkTinyFrames(b *testing.B) {
	path := put(b, b.TempDir()+"/a.y4m", y4m("W16 H16", 384, 8, slices.Repeat([]string{""}, 10000)...))
	for b.Loop() {
		must(b, convert(b.Context(), media.Options{}, path, "/dev/null"))
	}
}
