package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func init() {
	for name, options := range map[string]string{"H.264": "-c:v libx264 -preset veryfast", "FFV1": "-c:v ffv1"} {
		for _, in := range videos {
			catalogue[name+"-"+in] = func(b *bench) string {
				return b.input(name+"-"+b.file(in)+".mkv", "ffmpeg -y -v error -i "+b.file(in)+" "+options+" $OUT")
			}
		}
	}
	survey("temporal", func(b *bench) (cells []cell) {
		for _, in := range videos {
			if in != "10-bit" && in != "4:4:4" { // which MPEG-2's Main profile does not hold
				cells = append(cells, cell{job: "encode", input: in, ours: job("encode {in} -o ours.m2v"),
					peers: []peer{ffmpeg("-threads 1 -c:v mpeg2video -qscale:v 4 -g 12 -bf 0 theirs.m2v")}})
			}
			cells = append(cells,
				cell{job: "denoise", input: in, ours: job("denoise {in} -o /dev/null"), peers: b.scaled(in, "nlmeans=s=4", 700)},
				cell{job: "motion", input: in, ours: job("motion {in} -o mv.npy -o forward=forward.npy"), peers: b.scaled(in, "mestimate=method=epzs", 4500)},
				cell{job: "interpolate", input: in, ours: job("interpolate {in} -o /dev/null --fps 50"), peers: b.scaled(in, "minterpolate=fps=50", 4500)})
		}
		// FFmpeg does the coding on both sides, so these show only what going through it adds.
		for _, in := range []string{"64x64", "tiny-frames", "odd", "4K", "10-bit"} {
			codec := "H.264-" + in
			if in == "odd" {
				codec = "FFV1-" + in
			}
			const fast = "-c:v libx264 -preset ultrafast -pix_fmt yuv444p"
			cells = append(cells,
				cell{job: "read a container", input: in, ours: job("convert {" + codec + "} -o ours.y4m"),
					peers: []peer{{name: "FFmpeg", command: "ffmpeg -y -v error -i {" + codec + "} -strict -1 theirs.y4m"}}},
				cell{job: "write a container", input: in, ours: job("convert {in} -o ours.mp4 --ffmpeg-output '" + fast + "'"), peers: []peer{ffmpeg(fast + " theirs.mp4")}})
		}
		return cells
	})
}

// scaled returns a slow filter of FFmpeg as a peer. It is timed on about the first kilobytes of
// the middle of an input, less its start-up, and that is scaled to the whole.
func (b *bench) scaled(in, filter string, kilobytes int) []peer {
	size := func(file string) float64 { return float64(must(os.Stat(filepath.Join(b.dir, file))).Size()) }
	whole := b.file(in)
	part := b.input(fmt.Sprint("part", kilobytes, "-", whole),
		fmt.Sprintf(`ffmpeg -y -v error -i %s -vf 'crop=min(iw\,960):min(ih\,540)' -fs %dk -strict -1 $OUT`, whole, kilobytes))
	through := func(filter string) string {
		return "ffmpeg -v error -threads 1 -filter_threads 1 -i " + part + " -vf " + filter + " -f null -"
	}
	if size(whole) <= size(part) {
		return []peer{{name: "FFmpeg", command: through(filter)}}
	}
	return []peer{{name: "FFmpeg, scaled", command: through(filter), less: through("null"), times: size(whole) / size(part)}}
}
