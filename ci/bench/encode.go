package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func init() {
	suites["encode"] = func(b *bench) {
		// In the limited range, neither encoder converts the samples first.
		clip := b.filtered("limited", "-vf scale=out_range=tv -pix_fmt yuv420p")
		b.encodeBits(clip)
		b.encodeSpeed(clip)
	}
}

func mpeg2video(clip string, qscale, gop, threads int) string {
	return fmt.Sprintf("ffmpeg -y -v error -i %s -threads %d -c:v mpeg2video -qscale:v %d -g %d -bf 0 theirs.m2v", clip, threads, qscale, gop)
}

// A point is the bytes of a stream, and the PSNR of all its planes as FFmpeg decodes it.
type point struct{ bytes, psnr float64 }

func (b *bench) point(encode, file, clip string) point {
	const compare = `%s && wc -c < %s && ffmpeg -i %[2]s -i %s -lavfi '[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]psnr' -f null - 2>&1 | sed -n 's/.*average:\([0-9.]*\).*/\1/p'`
	words := strings.Fields(b.output(fmt.Sprintf(compare, encode, file, clip)))
	return point{must(strconv.ParseFloat(words[0], 64)), must(strconv.ParseFloat(words[1], 64))}
}

// encodeBits reads FFmpeg's bytes at each PSNR off the line between two neighbouring values of its qscale.
func (b *bench) encodeBits(clip string) {
	for _, c := range []struct{ qscale, gop int }{{3, 12}, {8, 12}, {20, 12}, {5, 132}} {
		ours := b.point(fmt.Sprintf("accelnode run encode %s -o ours.m2v --qscale %d --gop %d --on cpu", clip, c.qscale, c.gop), "ours.m2v", clip)
		theirs := func(qscale int) point { return b.point(mpeg2video(clip, qscale, c.gop, 1), "theirs.m2v", clip) }
		finer, coarser := theirs(c.qscale-1), theirs(c.qscale)
		for qscale := c.qscale - 2; finer.psnr < ours.psnr && qscale >= 2; qscale-- {
			finer, coarser = theirs(qscale), finer
		}
		for qscale := c.qscale + 1; coarser.psnr > ours.psnr && qscale <= 31; qscale++ {
			finer, coarser = coarser, theirs(qscale)
		}
		equal := coarser.bytes * math.Pow(finer.bytes/coarser.bytes, (ours.psnr-coarser.psnr)/(finer.psnr-coarser.psnr))
		row(fmt.Sprintf("Bytes at %.2f dB (`--qscale %d --gop %d`)", ours.psnr, c.qscale, c.gop),
			fmt.Sprintf("%.0f kB", ours.bytes/1e3), fmt.Sprintf("`mpeg2video` %.0f kB", equal/1e3), ours.bytes/equal, "×", atMost(1))
	}
}

// encodeSpeed plays the clip four times over, so that start-up does not decide.
func (b *bench) encodeSpeed(clip string) {
	long := b.input("long-"+clip, "ffmpeg -y -v error -stream_loop 3 -i "+clip+" $OUT")
	ours := "accelnode run encode " + long + " -o ours.m2v --qscale 4 --gop 12 --on cpu --threads "
	t := b.race(oneCore+ours+"1", oneCore+mpeg2video(long, 4, 12, 1), ours+"2", mpeg2video(long, 4, 12, 2))
	frames := b.frames(long)
	versus("One core, a frame", t[0].seconds/frames, "`mpeg2video`", t[1].seconds/frames, atLeast(1))
	versus("Two threads, a frame", t[2].seconds/frames, "`mpeg2video` on two", t[3].seconds/frames, atLeast(1.8))
	versus("The same", t[2].seconds/frames, "one thread", t[0].seconds/frames, atLeast(1.8))
	row("Peak memory", "", "", t[2].mib, " MiB", atMost(256))
}
