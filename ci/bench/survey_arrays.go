package main

import (
	"fmt"
	"slices"
	"strings"
)

// timedPeer loads its files as a and b, makes the calls that follow them, and gives the time
// of the loading and the quickest call. Starting Python is left out. Sound gets a row of floats
// for each channel, which suits SciPy best.
const timedPeer = `import sys, tempfile, time, numpy as np
files = [word for word in sys.argv[1:] if word.endswith((".npy", ".wav"))]
calls = sys.argv[1 + len(files):]
for name, module in {"ndimage": "scipy", "signal": "scipy", "vq": "scipy.cluster"}.items():
    if name + "." in calls[0]:
        exec(f"from {module} import {name}")
if files[0].endswith(".wav"):
    from scipy.io import wavfile
def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start
loaded, loading = timed(lambda: [np.load(f) if f.endswith(".npy") else wavfile.read(f)[1] for f in files])
a, b = loaded[0], loaded[-1]
if files[0].endswith(".wav"):
    a = np.ascontiguousarray(a.reshape(len(a), -1).T, "f8" if a.dtype == "i4" else "f4")
    b = b.astype(a.dtype)
print("seconds:", loading + min(timed(lambda: eval(call))[1] for call in calls), file=sys.stderr)
`

func init() {
	for name, shape := range map[string]string{
		"rank-4": "45x45x45x45", "column": "2048x1", "3x3": "3x3", "vectors": "100000x64",
		"3x3x3": "3x3x3", "3x3x3x3": "3x3x3x3", "31x31": "31x31", "256": "256x", "64x3": "64x3", "16x64": "16x64",
		"one-row": "1x8000000", "one-column": "8000000x1", "101x101": "101x101",
	} {
		catalogue[name] = array("f4", 1, shape)
	}
	for _, taps := range []int{15, 8191} {
		catalogue[fmt.Sprint(taps, "-taps")] = array("f4", 1/float64(taps), fmt.Sprint(taps, "x"))
	}
	catalogue["int64"], catalogue["float16"] = array("i8", 256, "2048x2048"), array("f2", 1, "4096x4096")
	catalogue["float64-vectors"], catalogue["64x64-codes"] = array("f8", 1, "50000x64"), array("f8", 1, "64x64")
	catalogue["list"] = array("i8", 1e9, "1000000x")
	catalogue["raw"] = func(b *bench) string {
		return b.input("raw-"+b.file("1080p")+".yuv", "ffmpeg -y -v error -i "+b.file("1080p")+" -f rawvideo $OUT")
	}
	for _, taps := range []string{"15-taps", "8191-taps"} {
		catalogue[taps+".wav"] = func(b *bench) string {
			return b.input(taps+".wav", python+`-c "import numpy, scipy.io.wavfile; scipy.io.wavfile.write('$OUT', 44100, numpy.load('`+b.file(taps)+`'))"`)
		}
	}
	catalogue["big-endian"] = func(b *bench) string {
		return b.input("big-endian.npy", python+`-c "import numpy; numpy.save('$OUT', numpy.load('`+b.file("cube")+`').astype('>f4'))"`)
	}
	survey("arrays", func(b *bench) []cell {
		b.write("timed.py", timedPeer)
		b.write("first.star", "def main(x):\n    return sum(x, axis = 0)\n")
		b.write("all.star", "def main(x):\n    return sum(x)\n")
		b.write("turn.star", "def main(x):\n    return transpose(x)\n")
		b.write("last.star", "def main(x):\n    return max(x, axis = -1)\n")
		return slices.Concat(arrayCells(), soundCells(), conversionCells())
	})
}

// numpy is the peer that makes the quickest of some calls on the files in a command.
func numpy(command string, calls ...string) peer {
	name, files := "NumPy", slices.DeleteFunc(strings.Fields(command), func(word string) bool { return word[0] != '{' })
	if slices.ContainsFunc([]string{"ndimage.", "signal.", "vq."}, func(module string) bool { return strings.Contains(calls[0], module) }) {
		name = "SciPy"
	}
	return peer{name: name, command: python + "timed.py " + strings.Join(files, " ") + ` "` + strings.Join(calls, `" "`) + `"`}
}

// against returns a cell for each of some inputs. The result is discarded, as the peer's is.
func against(label, inputs, command string, calls ...string) (cells []cell) {
	for input := range strings.FieldsSeq(inputs) {
		cells = append(cells, cell{job: label, input: input, ours: job(command + " -o /dev/null"), peers: []peer{numpy(command, calls...)}})
	}
	return cells
}

func arrayCells() []cell {
	const direct, whole, blocks = "ndimage.convolve(a, b, mode='nearest')", "signal.fftconvolve(a, b, 'same')", "signal.oaconvolve(a, b, 'same')"
	return slices.Concat(
		against("convolve, 3 a side", "odd-array tall wide Fortran uint8 float64", "convolve {in} {3x3}", direct),
		against("convolve, 3 a side", "cube", "convolve {in} {3x3x3}", direct),
		against("convolve, 3 a side", "rank-4", "convolve {in} {3x3x3x3}", direct),
		against("convolve, 31×31", "odd-array", "convolve {in} {31x31}", whole, blocks),
		against("convolve, 31×31, fft", "odd-array", "convolve {in} {31x31} --method fft", whole, blocks),
		against("convolve, 101×101", "odd-array", "convolve {in} {101x101}", whole, blocks),
		against("convolve, 101×101, fft", "odd-array", "convolve {in} {101x101} --method fft", whole, blocks),
		against("matmul", "square", "matmul {in} {in}", "a @ b"),
		against("matmul", "tall", "matmul {in} {3x3}", "a @ b"),
		against("matmul", "wide", "matmul {in} {tall}", "a @ b"),
		against("matmul by a vector", "square", "matmul {in} {column}", "a @ b"),
		against("matmul by a vector", "one-row", "matmul {in} {one-column}", "a @ b"),
		against("quantize, training", "float64-vectors", "quantize {in} {64x64-codes} --train 64 --rounds 10 --tolerance 0", "vq.kmeans2(a, b, 10, minit='matrix', check_finite=False)"),
		against("quantize", "tall", "quantize {in} {64x3}", "vq.vq(a, b, False)"),
		against("quantize", "vectors", "quantize {in} {16x64}", "vq.vq(a, b, False)"),
		against("sum", "cube tall one-column", "all.star {in}", "a.sum()"),
		against("sum over the first axis", "tall wide one-column uint8 int64", "first.star {in}", "a.sum(axis=0)"),
		against("max over the last axis", "cube tall int64", "last.star {in}", "a.max(axis=-1)"),
		against("transpose an array", "tall wide", "turn.star {in}", "np.ascontiguousarray(a.T)"),
		against("histogram of an array", "cube tall", "histogram {in} --bins 100 --range 0,1", "np.histogram(a, 100, (0, 1))"),
		against("lookup in an array", "uint8 int64", "lookup {in} {256}", "b.take(a, mode='clip')"),
	)
}

func soundCells() []cell {
	cells := slices.Concat(
		against("fir, 15 taps", "stereo 24-bit", "fir {in} {15-taps}", "signal.oaconvolve(a, b[None], axes=1)", "[np.convolve(row, b) for row in a]"),
		against("fir, 8191 taps", "stereo 32-channel 24-bit float", "fir {in} {8191-taps}", "signal.oaconvolve(a, b[None], axes=1)"),
	)
	for i, c := range cells {
		// afir takes its taps as sound, and scales them unless told not to.
		taps := strings.ReplaceAll(strings.TrimPrefix(c.job, "fir, "), " ", "-")
		cells[i].peers = append(slices.Clip(c.peers), ffmpeg("-i {"+taps+".wav} -filter_complex afir=irfmt=mono:irnorm=-1 -f null -"))
	}
	// FFmpeg's default filter is a quarter as long as that of resample.
	for _, c := range [][2]string{{"48000", "short long 32-channel 24-bit float"}, {"44101", "stereo"}} {
		for input := range strings.FieldsSeq(c[1]) {
			codec := map[string]string{"24-bit": "-c:a pcm_s24le", "float": "-c:a pcm_f32le"}[input]
			cells = append(cells, cell{
				job: "resample to " + c[0] + " Hz", input: input, ours: job("resample {in} -o /dev/null --rate " + c[0]),
				peers: []peer{ffmpeg("-af aresample=" + c[0] + " " + codec + " -f null -")},
			})
		}
	}
	return cells
}

func conversionCells() (cells []cell) {
	for _, input := range []string{"long", "24-bit"} {
		cells = append(cells, cell{job: "convert sound", input: input, ours: job("convert {in} -o out.wav")})
	}
	cells = append(cells,
		cell{job: "convert to raw", input: "1080p", ours: job("convert {in} -o out.yuv"), peers: []peer{ffmpeg("-f rawvideo peer.yuv")}},
		cell{job: "convert to Y4M", input: "raw", ours: job("convert {in} --raw 1920x1080:yuv420p -o out.y4m"), peers: []peer{{
			name: "FFmpeg", command: "ffmpeg -y -v error -threads 1 -f rawvideo -s 1920x1080 -i {in} peer.y4m",
		}}},
		cell{job: "convert to CSV", input: "list", ours: job("convert {in} -o out.csv"), peers: []peer{
			numpy("{in}", "a.tofile('peer.csv', chr(10))", "open('peer.csv', 'w').write(chr(10).join(map(str, a.tolist())))"),
		}},
	)
	for _, c := range [][2]string{{"Fortran", "np.ascontiguousarray(a)"}, {"big-endian", "a.astype('<f4')"}, {"float16", "a"}} {
		save := numpy("{in}", "np.save(tempfile.TemporaryFile(dir='.'), "+c[1]+")")
		cells = append(cells, cell{job: "convert an array", input: c[0], ours: job("convert {in} -o out.npy"), peers: []peer{save}})
	}
	return cells
}
