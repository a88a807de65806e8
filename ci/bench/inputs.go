package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The survey's inputs by kind, in the order of its columns. Nothing was tuned to them.
var (
	videos = []string{"64x64", "tiny-frames", "odd", "portrait", "4K", "8K", "10-bit", "4:4:4", "noisy", "still"}
	arrays = []string{"cube", "square", "odd-array", "tall", "wide", "Fortran", "uint8", "float64"}
	sounds = []string{"short", "stereo", "long", "32-channel", "24-bit", "float"}
)

// catalogue makes each input that has a name, and returns its file. A survey may add to it.
var catalogue = map[string]func(*bench) string{
	// Each but the first and 8K has about as many samples as 20 frames of 1080p.
	"1080p":       video(20, "null"),
	"64x64":       video(10, "scale=64:64"),
	"tiny-frames": video(5000, "scale=96:64,loop=-1:50,setpts=N/FRAME_RATE/TB"),
	"odd":         video(40, "scale=1279:719"),
	"portrait":    video(20, "transpose"),
	"4K":          video(6, "scale=3840:2160"),
	"8K":          video(4, "scale=7680:4320"),
	"10-bit":      video(20, "scale=1600:900,format=yuv420p10le"),
	"4:4:4":       video(20, "scale=1600:900,format=yuv444p"),
	"noisy":       video(20, "noise=alls=30:allf=t"),
	"still":       video(20, "loop=-1:1,setpts=N/FRAME_RATE/TB"),

	"cube":      array("f4", 1, "200x200x200"),
	"square":    array("f4", 1, "2048x2048"),
	"odd-array": array("f4", 1, "1999x2003"),
	"tall":      array("f4", 1, "2000000x3"),
	"wide":      array("f4", 1, "3x2000000"),
	"Fortran":   fortran(array("f4", 1, "2048x2048")),
	"uint8":     array("u1", 256, "4096x4096"),
	"float64":   array("f8", 1, "2048x2048"),

	"short":      sound(1, 2, "pcm_s16le"),
	"stereo":     sound(120, 2, "pcm_s16le"),
	"long":       sound(1200, 1, "pcm_s16le"),
	"32-channel": sound(15, 32, "pcm_s16le"),
	"24-bit":     sound(60, 6, "pcm_s24le"),
	"float":      sound(120, 2, "pcm_f32le"),
}

var notWord = regexp.MustCompile(`\W+`)

// video makes some frames of the footage, after filters of ffmpeg.
func video(frames int, filters string) func(*bench) string {
	return func(b *bench) string {
		return b.filtered(fmt.Sprint(notWord.ReplaceAllString(filters, "_"), "-", frames), fmt.Sprintf("-vf '%s' -frames:v %d", filters, frames))
	}
}

// array makes an npy file of random numbers from 0 to a limit.
func array(dtype string, limit float64, shape string) func(*bench) string {
	return func(b *bench) string { return b.noise(dtype, limit, shape) }
}

// fortran makes another array's copy in Fortran order.
func fortran(source func(*bench) string) func(*bench) string {
	return func(b *bench) string {
		file := source(b)
		return b.input("fortran-"+file, python+`-c "import numpy; numpy.save('$OUT', numpy.asfortranarray(numpy.load('`+file+`')))"`)
	}
}

// sound makes a WAV file of noise at 44.1 kHz, different in each channel.
func sound(seconds, channels int, codec string) func(*bench) string {
	return func(b *bench) string {
		return b.input(fmt.Sprintf("sound-%d-%d-%s.wav", seconds, channels, codec),
			fmt.Sprintf("head -c %d /dev/urandom | ffmpeg -y -v error -f s16le -ar 44100 -ch_layout %dC -i - -af volume=0.25 -c:a %s $OUT", 2*44100*seconds*channels, channels, codec))
	}
}

// file returns the file of an input in the catalogue.
func (b *bench) file(name string) string {
	if catalogue[name] == nil {
		log.Fatalf("the catalogue has no input named %q", name)
	}
	return catalogue[name](b)
}

// input returns the name of a file in the work folder. If no earlier run has made it, a shell
// command does, by writing to $OUT.
func (b *bench) input(name, script string) string {
	kept, link := filepath.Join(b.inputs, name), filepath.Join(b.dir, name)
	if _, err := os.Stat(kept); err != nil {
		b.output("OUT=new-" + name + "; " + script)
		check(os.Rename(filepath.Join(b.dir, "new-"+name), kept))
	}
	if err := os.Symlink(kept, link); !os.IsExist(err) {
		check(err)
		b.output("cat '" + name + "' > /dev/null") // into the page cache
	}
	return name
}

// clean returns the 1080p footage as Y4M.
func (b *bench) clean() string {
	if _, err := os.Stat(b.source); err != nil {
		log.Fatalf("%v; give camera footage with -clip", err)
	}
	check(os.Setenv("CLIP", b.source))
	name := notWord.ReplaceAllString(filepath.Base(b.source), "_") + ".y4m"
	return b.input(name, `ffmpeg -y -v error -i "file:$CLIP" -strict -1 $OUT`)
}

// filtered returns the footage after some options of ffmpeg.
func (b *bench) filtered(prefix, options string) string {
	clean := b.clean()
	return b.input(prefix+"-"+clean, "ffmpeg -y -v error -i "+clean+" "+options+" -strict -1 $OUT")
}

// python runs OpenBLAS on one thread, with its AVX2 kernel whatever the machine prefers.
const python = "env OPENBLAS_NUM_THREADS=1 OPENBLAS_CORETYPE=Haswell /usr/bin/python3 "

// noise returns an npy file of random numbers from 0 to a limit.
func (b *bench) noise(dtype string, limit float64, shape string) string {
	return b.input(fmt.Sprintf("noise-%s-%g-%s.npy", dtype, limit, shape), fmt.Sprintf(python+`-c "import numpy
random, out = numpy.random.default_rng(1), numpy.lib.format.open_memmap('$OUT', 'w+', '%s', (%s))
for part in numpy.array_split(out, 64): part[:] = random.random(part.shape, 'f4') * %g"`, dtype, strings.ReplaceAll(shape, "x", ","), limit))
}
