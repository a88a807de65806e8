package stream

import "testing"

// BenchmarkGather gathers the search windows of a 1080p plane's corner tiles.
func BenchmarkGather(b *testing.B) {
	plane := NewView(U8, BoxOf(1920, 1080, 1))
	windows := []View{NewView(U8, Box{{-16, 528}, {-16, 336}, {0, 1}}), NewView(U8, Box{{1392, 1936}, {744, 1096}, {0, 1}})}
	b.SetBytes(int64(2 * windows[0].Box.Volume()))
	for b.Loop() {
		for _, w := range windows {
			Gather(w, plane, Clamp, []int{1920, 1080, 1})
		}
	}
}

// BenchmarkGatherSmall gives small frames their margins.
func BenchmarkGatherSmall(b *testing.B) {
	frames, window := NewView(U8, BoxOf(32, 32, 64)), NewView(U8, Box{{-6, 38}, {-6, 38}, {0, 64}})
	b.SetBytes(int64(window.Box.Volume()))
	for b.Loop() {
		Gather(window, frames, Clamp, []int{32, 32, 64})
	}
}
