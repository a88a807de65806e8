package kernels_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/internal/picture"
	"github.com/accelnode/accelnode/kernels/track"
)

// usual returns a call of each task with its defaults, on small frames.
func usual(t *testing.T) (calls []*task.Call) {
	plane, sums := stream.Array(stream.U8, 96, 64, 4), stream.Array(stream.U64, 4)
	field := stream.Array(stream.I16.WithLanes(2).WithMax(16), 6, 4, 4)
	square := stream.Array(stream.F32, 24, 24)
	noise, trust := stream.Array(stream.U16, 2, 1, 4), stream.Array(stream.U8, 1, 1, 4)
	inputs := map[string][]stream.Type{
		"roughness": {plane, plane}, "noise_level": {trust, field.WithElem(stream.U32.WithLanes(6).WithMax(1 << 24))},
		"merge_frames": {plane, noise, trust, plane}, "shrink": {plane.WithElem(stream.U16.WithLanes(2)), noise},
		"convolve": {square, stream.Array(stream.F32, 3, 3)}, "convolve_fft": {square, stream.Array(stream.F32, 3, 3)},
		"matmul": {square, square}, "matmul_onto": {square, square, square}, "nearest_code": {square, square},
		"crop": {plane}, "flip": {plane}, "transpose": {plane}, "decimate": {plane}, "concatenate": {plane, plane},
		"code_sums":        {stream.Array(stream.U8, 16, 24), stream.Array(stream.F32, 16, 3), stream.Array(stream.I32, 24), stream.Array(stream.F32, 24)},
		"lookup":           {plane, stream.Array(stream.U8, 256)},
		"resample_chroma":  {plane},
		"mix_colours":      {stream.Array(stream.U8, 160, 8), stream.Array(stream.U8, 160, 8), stream.Array(stream.U8, 160, 8)},
		"evaluate":         {plane},
		"mix_deep_colours": {plane, plane, plane},
		"add":              {plane, plane}, "subtract": {plane, plane}, "motion_search": {plane, plane}, "checksum": {plane, plane},
		"delay": {plane}, "compensate": {plane, field}, "draw_flow": {plane, field}, "as_vectors": {field}, "verify": {sums, sums, sums},
		"similarity": {plane, plane}, "scores": {stream.Array(stream.I64.WithLanes(4), 2, 4)},
		"fold": {plane}, "fold_running": {square.WithElem(stream.F64), square.WithElem(stream.F64)}, "last": {plane}, "ones": {plane}, "count_bins": {plane, {Elem: stream.U8, Dims: plane.Dims[2:]}},
		"blend": {plane}, "as_pixels": {plane},
		"blur": {plane}, "sharpen": {plane}, "scale": {plane}, "fir": {square, stream.Array(stream.F32, 5)}, "resample": {square},
		"median": {plane}, "sobel": {plane}, "select": {plane, plane}, "positions": {plane},
	}
	fine := picture.Field(plane, field.Elem, 16)
	cost, retimed := fine.WithElem(track.Cost), picture.Timing{Num: 1, Den: 2}.Retimed(fine)
	maps.Copy(inputs, map[string][]stream.Type{
		"refine_motion": {plane, plane, fine}, "motion_between": {plane, plane, fine, fine, cost, cost, stream.Array(stream.U8, 1, 1, 4)},
		"warp": {plane, fine}, "warp_between": {plane, plane, retimed, retimed.WithElem(stream.U16.WithMax(picture.Whole))},
		"repeat_frames": {plane}, "interleave": {plane, plane}, "lane": {field},
	})
	blocks := func(e stream.Elem, n int) stream.Type { return stream.Array(e, n, n, 4) }
	luma, chroma, one, codes := blocks(stream.U8, 16), blocks(stream.U8, 8), blocks(field.Elem, 1), blocks(stream.U8.WithLanes(2).WithMax(5), 1)
	maps.Copy(inputs, map[string][]stream.Type{
		"mpeg2_search": {luma, luma, one, one}, "mpeg2_range": {field}, "mpeg2_transform": {luma, chroma, chroma, luma, chroma, chroma, one, codes},
		"mpeg2_slices": {blocks(stream.I16.WithLanes(4), 1), stream.Array(stream.I16.WithLanes(64).WithMax(2047), 6, 1, 4), codes, blocks(stream.U8.WithMax(1), 1)},
	})
	args := map[string]task.Args{"resample": {"source": task.Int(44100)}}
	for _, of := range kernels.Registry().Sorted() {
		if of.Spawn == nil { // it has no kernel
			calls = append(calls, conformtest.Call(t, of, args[of.Name], inputs[of.Name]...))
		}
	}
	return calls
}

func TestEverythingHasHelp(t *testing.T) {
	for name, of := range kernels.Registry() {
		summary, _, _ := strings.Cut(of.Doc, "\n")
		docs := []string{summary}
		for _, p := range slices.Concat(of.In, of.Out) {
			docs = append(docs, p.Doc)
		}
		for _, p := range of.Params {
			docs = append(docs, p.Doc)
		}
		if slices.Contains(docs, "") || len(summary) > 80 {
			t.Errorf("%s needs a short summary, and help for each port and parameter: %q", name, docs)
		}
	}
}

func TestTilesAllocateNothing(t *testing.T) {
	for _, c := range usual(t) {
		_, k, err := c.Best(task.CPU)
		if err != nil {
			t.Fatal(err)
		}
		tile := conformtest.Whole(c)
		tile.Scratch = make([]byte, k.Scratch+64)
		tile.Scratch = tile.Scratch[-uintptr(unsafe.Pointer(&tile.Scratch[0]))&63:]
		if n := testing.AllocsPerRun(3, func() { err = k.Run(tile) }); n > 0 || err != nil {
			t.Errorf("%v allocates %v times a tile: %v", c, n, err)
		}
	}
}

func TestFirstUseTrialsAreSmall(t *testing.T) {
	for _, c := range usual(t) {
		if n := conform.Small(c).Bytes; n > 32<<10 {
			t.Errorf("a trial of %v takes %d bytes", c, n)
		}
	}
}
