package live_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/node/live"
)

func noise(r *rand.Rand, box stream.Box) stream.View {
	v := stream.NewView(stream.U16, box)
	for i := range v.Data {
		v.Data[i] = byte(r.Int())
	}
	return v
}

// Tiles are written in any order, through any window, to readers that take any steps.
func TestEveryReaderGetsWhatWasWritten(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			r, ctx := rand.New(rand.NewPCG(seed, 0)), t.Context()
			sizes := []int{1 + r.IntN(150), 1 + r.IntN(4), 1 + r.IntN(30)}[:1+r.IntN(3)]
			all, outer := noise(r, stream.BoxOf(sizes...)), len(sizes)-1
			length, window := sizes[outer], 1+r.IntN(sizes[outer]+2)
			sizes[outer] = stream.Open
			s := live.New(stream.Single(stream.Array(stream.U16, sizes...)), window)
			var readers, writers sync.WaitGroup
			for _, name := range []string{"a", "b"} {
				s.Release(name, 0)
				step := 1 + r.IntN(2*window)
				readers.Go(func() {
					var got []byte
					for at, n := 0, step; n == step; at += step {
						v := stream.NewView(stream.U16, append(all.Box[:outer:outer], stream.Span{Lo: at, Hi: at + step}))
						var err error
						if n, err = (live.Feed{Stream: s, Reader: name}).Next(ctx, []stream.View{v}); err != nil {
							t.Error(err)
						}
						got = append(got, v.Data[:n*v.Stride[outer]]...)
					}
					if !bytes.Equal(got, all.Data) {
						t.Errorf("seed %d: reader %s got other samples", seed, name)
					}
				})
			}
			var cut func(box stream.Box, depth int)
			cut = func(box stream.Box, depth int) {
				d := r.IntN(len(box))
				if depth == 0 || box[d].Len() == 1 {
					writers.Go(func() {
						if err := s.Write(ctx, 0, all.Sub(box)); err != nil {
							t.Error(err)
						}
					})
					return
				}
				low, high := append(stream.Box{}, box...), append(stream.Box{}, box...)
				low[d].Hi = box[d].Lo + 1 + r.IntN(box[d].Len()-1)
				high[d].Lo = low[d].Hi
				cut(high, depth-1)
				cut(low, depth-1)
			}
			cut(all.Box, 4)
			writers.Wait()
			if err := s.End(length); err != nil {
				t.Error(err)
			}
			readers.Wait()
		})
	}
}

func TestTheSlowestReaderHoldsBackTheWriterUntilItLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, done := live.New(stream.Single(stream.Array(stream.U16, stream.Open)), 4), false
		s.Release("slow", 0)
		s.Release("fast", 4)
		go func() { done = s.Write(t.Context(), 0, stream.NewView(stream.U16, stream.BoxOf(8))) == nil }()
		if synctest.Wait(); done {
			t.Error("the writer passed the window")
		}
		s.Leave("slow")
		if synctest.Wait(); !done {
			t.Error("the writer still waits")
		}
	})
}

func TestMisuseIsRefused(t *testing.T) {
	s, ctx := live.New(stream.Single(stream.Array(stream.U16, stream.Open)), 4), context.Background()
	span := func(lo, hi int) stream.View { return stream.NewView(stream.U16, stream.Box{{Lo: lo, Hi: hi}}) }
	demand := func(lo, hi int) error {
		_, err := s.Demand(ctx, "a", 0, span(lo, hi))
		return err
	}
	if err := s.Write(ctx, 0, span(0, 3)); err != nil {
		t.Fatal(err)
	}
	s.Release("a", 1)
	for why, err := range map[string]error{
		"written once": s.Write(ctx, 0, span(2, 4)), "not a part": s.Write(ctx, 0, span(-1, 1)),
		"is gone": demand(0, 2), "beyond the window": demand(2, 6), "written up to 3": s.End(2),
		"past the end": errors.Join(s.End(3), s.Write(ctx, 0, span(3, 4))),
	} {
		if err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}
