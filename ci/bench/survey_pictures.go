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

// Each job has the inputs that make it take another path, and the commonest have all.
var (
	everyVideo = strings.Join(videos, " ") + " 16-bit"
	someVideos = "tiny-frames odd 4K 10-bit"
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
	p.add("blur 2", everyVideo, "filter {in} --blur 2"+discarded, through("gblur=2"))
	p.add("blur 10", "odd 10-bit", "filter {in} --blur 10"+discarded, through("gblur=10"))
	p.add("sharpen", "tiny-frames odd 10-bit", "filter {in} --sharpen 1"+discarded, through("unsharp"))
	p.add("median 3", "tiny-frames odd noisy", "filter {in} --median 3"+discarded, through("removegrain=4:4:4"))
	p.add("median 3", "10-bit", "filter {in} --median 3"+discarded, slowly("median", 20))
	p.add("median 15", "10-bit noisy", "filter {in} --median 15"+discarded, slowly("median=7", 20))
}

func (p *pictureCells) scales() {
	for _, c := range []struct{ label, inputs, method, size string }{
		{"scale down", "odd portrait 4K 8K 10-bit 4:4:4 16-bit", "lanczos", "1000x562"},
		{"scale down, bilinear", "odd 4K 10-bit", "bilinear", "960x540"},
		{"scale down, area", "4K 10-bit", "area", "960x540"},
		{"scale up", "64x64 tiny-frames", "bicubic", "160x120"},
		{"scale up", "odd 10-bit", "bicubic", "2560x1440"},
		{"scale to a thumbnail", "8K 10-bit", "lanczos", "160x90"},
	} {
		p.add(c.label, c.inputs, "scale {in} --method "+c.method+" --size "+c.size+discarded, through("scale=s="+c.size+":flags="+c.method))
	}
}

func (p *pictureCells) scores() {
	p.add("compare", someVideos+" 16-bit", "compare {in} {in} -o scores.npy", ffmpeg("-i {in} -lavfi [1]split[a][b];[0][a]ssim[c];[c][b]psnr -f null -"))
	p.add("histogram", "odd 8K 10-bit noisy still", "histogram {in} -o counts.npy", through("histogram=c=1"))
	p.add("histogram", "tiny-frames 16-bit", "histogram {in} -o counts.npy") // FFmpeg's draws each frame, and stops at 12 bits
	for depth, inputs := range []string{8: "tiny-frames odd 4K", 10: "10-bit", 16: "16-bit"} {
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
		{"mean of two frames", "tiny-frames odd 10-bit", "(v + delay(v)) // 2", through("tblend=all_mode=average")},
		{"gain and offset", "odd 10-bit", "cast(v * 0.8 + 20, v)", through("lutyuv=y=val*0.8+20:u=val*0.8+20:v=val*0.8+20")},
		{"product of two frames", "16-bit", "cast(v * delay(v) // 65535, v)", through("tblend=all_mode=multiply")},
		{"flip", "tiny-frames portrait 10-bit", `flip(v, "x")`, through("hflip")},
		{"transpose", someVideos + " 8K", "transpose(v)", through("transpose=cclock_flip")},
		{"to RGB and back", "tiny-frames 4K", "to_yuv(to_rgb(v))", zscale(fmt.Sprintf(roundTrip, "", "420p"))},
		{"to RGB and back", "10-bit", "to_yuv(to_rgb(v))", zscale(fmt.Sprintf(roundTrip, "10", "420p10"))},
		{"to RGB and back", "16-bit", `to_yuv(to_rgb(v), chroma = "444")`, zscale(fmt.Sprintf(roundTrip, "16", "444p16"))},
		{"overlay", "odd 4:4:4", `over(v, place(shape((640, 360), "#ff8000c0"), (99, 51)))`,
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
	p.add("convert to Y4M", "PNG JPEG TIFF", "convert {in} -o out.y4m", ffmpeg("-pix_fmt yuv444p peer.y4m"))
	p.add("convert to PNG", "TIFF", "convert {in} -o out.png", ffmpeg("-threads 1 -compression_level 1 peer.png"))
	p.add("convert to JPEG", "TIFF", "convert {in} -o out.jpg", ffmpeg("-threads 1 -q:v 2 -pix_fmt yuvj420p peer.jpg"))
	p.add("convert to TIFF", "odd", "convert {in} -o out%02d.tif", ffmpeg("-threads 1 -pix_fmt rgb24 -compression_algo raw peer%02d.tif"))
}
