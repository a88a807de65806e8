package main

import (
	"fmt"
	"strings"
)

func init() {
	catalogue["16-bit"] = video(8, "format=yuv444p16le")
	for name, options := range map[string]string{
		"PNG": "-pix_fmt rgb24", "JPEG": "-q:v 2", "TIFF": "-pix_fmt rgb24 -compression_algo raw",
	} {
		catalogue[name] = func(b *bench) string {
			return b.input("still-4K."+strings.ToLower(name), "ffmpeg -y -v error -i "+b.file("4K")+" -frames:v 1 "+options+" $OUT")
		}
	}
	for _, depth := range []int{8, 10, 16} {
		catalogue[fmt.Sprint("table", depth)] = func(b *bench) string {
			return b.noise([]string{"u1", "u2"}[(depth-1)/8], float64(int(1)<<depth-1), fmt.Sprint(1<<depth, "x"))
		}
	}
	survey("pictures", func(b *bench) []cell {
		p := pictureCells{bench: b}
		p.filters()
		p.scales()
		p.scores()
		p.scripts()
		p.stills()
		return p.cells
	})
}

// Each job has the inputs that make it take another path, and the commonest has more.
var (
	manyVideos = "64x64 tiny-frames odd portrait 4K 10-bit 16-bit noisy"
	someVideos = "tiny-frames odd 10-bit"
)

// pictureCells gathers the cells of the jobs on pictures.
type pictureCells struct {
	*bench
	cells []cell
}

// add makes a cell for each of some inputs.
func (p *pictureCells) add(label, inputs, ours string, peers ...peer) {
	for input := range strings.FieldsSeq(inputs) {
		p.cells = append(p.cells, cell{job: label, input: input, ours: job(ours), peers: peers})
	}
}

const discarded = " -o /dev/null"

func through(filters string) peer { return ffmpeg("-vf " + filters + " -f null -") }

// zscale is through Debian's FFmpeg, since conda-forge's lacks that filter.
func zscale(filters string) peer {
	p := through(filters)
	p.name, p.command = "FFmpeg 5 zscale", "/usr/bin/"+p.command
	return p
}

// slowly times a peer on the first of so many frames, less its start-up.
func slowly(filters string, frames int) peer {
	two, one := ffmpeg("-frames:v 2 -vf "+filters+" -f null -"), ffmpeg("-frames:v 1 -vf "+filters+" -f null -")
	return peer{name: two.name, command: two.command, less: one.command, times: float64(frames)}
}

func (p *pictureCells) filters() {
	p.add("blur 2", manyVideos, "filter {in} --blur 2"+discarded, through("gblur=2"))
	p.add("blur 10", "odd", "filter {in} --blur 10"+discarded, through("gblur=10"))
	p.add("sharpen", "odd 10-bit", "filter {in} --sharpen 1"+discarded, through("unsharp"))
	p.add("median 3", "tiny-frames noisy", "filter {in} --median 3"+discarded, through("removegrain=4:4:4"))
	p.add("median 15", "10-bit", "filter {in} --median 15"+discarded, slowly("median=7", 20))
}

func (p *pictureCells) scales() {
	for _, c := range []struct{ label, inputs, method, size string }{
		{"scale down", "portrait 8K 10-bit 4:4:4", "lanczos", "1000x562"},
		{"scale down, bilinear", "odd 10-bit", "bilinear", "960x540"},
		{"scale down, area", "4K", "area", "960x540"},
		{"scale up", "64x64 tiny-frames", "bicubic", "160x120"},
		{"scale up", "odd 10-bit", "bicubic", "2560x1440"},
		{"scale to a thumbnail", "8K 10-bit", "lanczos", "160x90"},
	} {
		p.add(c.label, c.inputs, "scale {in} --method "+c.method+" --size "+c.size+discarded, through("scale=s="+c.size+":flags="+c.method))
	}
}

// histogramPeer reads a video and counts its first plane. It takes the type of a sample, the
// size of the plane, and that of a frame in planes, and leaves out the start of Python.
const histogramPeer = `import sys, time, numpy, cv2
cv2.setNumThreads(1)
start, file, dtype = time.time(), open(sys.argv[1], "rb"), numpy.dtype(sys.argv[2])
plane, values, counts = numpy.empty((int(sys.argv[4]), int(sys.argv[3])), dtype), 256 ** dtype.itemsize, 0
file.readline()
while file.readline() and file.readinto(plane):
    file.seek(int(plane.nbytes * (float(sys.argv[5]) - 1)), 1)
    counts += cv2.calcHist([plane], [0], None, [values], [0, values])
print("seconds:", time.time() - start, file=sys.stderr)
`

func (p *pictureCells) scores() {
	p.add("compare", someVideos, "compare {in} {in} -o scores.npy", ffmpeg("-i {in} -lavfi [1]split[a][b];[0][a]ssim[c];[c][b]psnr -f null -"))
	p.add("histogram", "10-bit noisy still", "histogram {in} -o counts.npy", through("histogram=c=1"))
	// FFmpeg draws a histogram for each frame, however tiny, and stops at 12 bits.
	p.write("histogram.py", histogramPeer)
	for _, c := range [][2]string{{"tiny-frames", "u1 96 64 1.5"}, {"16-bit", "u2 1920 1080 3"}} {
		p.add("histogram", c[0], "histogram {in} -o counts.npy", peer{name: "OpenCV", command: python + "histogram.py {in} " + c[1]})
	}
	for depth, inputs := range []string{8: "tiny-frames odd", 10: "10-bit", 16: "16-bit"} {
		p.add("lookup", inputs, fmt.Sprintf("lookup {in} {table%d}"+discarded, depth), through("lutyuv=y=val/2:u=val/2:v=val/2"))
	}
}

func (p *pictureCells) scripts() {
	const roundTrip = "zscale=f=bilinear:min=470bg,format=gbrp%s,zscale=f=bilinear:m=470bg,format=yuv%s"
	for i, c := range []struct {
		label, inputs, script string
		peer                  peer
	}{
		{"sobel", someVideos, "sobel(v)", through("sobel")},
		{"mean of two frames", "odd 10-bit", "(v + delay(v)) // 2", through("tblend=all_mode=average")},
		{"gain and offset", "10-bit", "cast(v * 0.8 + 20, v)", through("lutyuv=y=val*0.8+20:u=val*0.8+20:v=val*0.8+20")},
		{"product of two frames", "16-bit", "cast(v * delay(v) // 65535, v)", through("tblend=all_mode=multiply")},
		{"flip", "portrait 10-bit", `flip(v, "x")`, through("hflip")},
		{"transpose", "tiny-frames 4K 10-bit", "transpose(v)", through("transpose=cclock_flip")},
		{"to RGB and back", "tiny-frames 4K", "to_yuv(to_rgb(v))", zscale(fmt.Sprintf(roundTrip, "", "420p"))},
		{"to RGB and back", "10-bit", "to_yuv(to_rgb(v))", zscale(fmt.Sprintf(roundTrip, "10", "420p10"))},
		{"to RGB and back", "16-bit", `to_yuv(to_rgb(v), chroma = "444")`, zscale(fmt.Sprintf(roundTrip, "16", "444p16"))},
		{"overlay", "odd", `over(v, place(shape((640, 360), "#ff8000c0"), (99, 51)))`,
			ffmpeg("-f lavfi -i color=0xff8000c0:640x360:d=0.01,format=rgba -lavfi overlay=99:51:format=yuv444 -f null -")},
		{"to 8-bit 4:2:0", "10-bit 4:4:4", `to_yuv(v, depth = 8, chroma = "420")`, through("format=yuv420p")},
	} {
		script := fmt.Sprintf("pictures%d.star", i)
		p.write(script, "def main(v):\n    return "+c.script+"\n")
		p.add(c.label, c.inputs, script+" {in}"+discarded, c.peer)
	}
}

func (p *pictureCells) stills() {
	p.add("convert to Y4M", "tiny-frames odd 8K 10-bit", "convert {in} -o out.y4m")
	p.add("convert to Y4M", "PNG JPEG TIFF", "convert {in} -o out.y4m", ffmpeg("-pix_fmt yuv444p -y peer.y4m"))
	p.add("convert to PNG", "TIFF", "convert {in} -o out.png", ffmpeg("-threads 1 -compression_level 1 -y peer.png"))
	p.add("convert to JPEG", "TIFF", "convert {in} -o out.jpg", ffmpeg("-threads 1 -q:v 2 -pix_fmt yuvj420p -y peer.jpg"))
	p.add("convert to TIFF", "odd", "convert {in} -o out%02d.tif", ffmpeg("-threads 1 -pix_fmt rgb24 -compression_algo raw peer%02d.tif"))
}
