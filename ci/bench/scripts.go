package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["scripts"] = (*bench).expressions }

// expressions races one-line scripts against FFmpeg's filters, on one core.
func (b *bench) expressions() {
	clip := b.clean()
	for _, c := range []struct{ name, script, filter string }{
		{"Mean of two frames", "(v + delay(v)) // 2", "tblend=all_mode=average"},
		{"Gain and offset, in floats", `cast(v * 0.8 + 20, v)`, "lutyuv=y=val*0.8+20:u=val*0.8+20:v=val*0.8+20"},
		{"Lookup table", "lookup(v, [i * i // 255 for i in range(256)])", "lutyuv=y=val*val/255:u=val*val/255:v=val*val/255"},
		{"Flip", `flip(v, "x")`, "hflip"},
		{"Transpose", "transpose(v)", "transpose=cclock_flip"},
		{"To RGB and back", "to_yuv(to_rgb(v))", "zscale=f=bilinear:min=470bg,format=gbrp,zscale=f=bilinear:m=470bg,format=yuv420p"},
	} {
		check(os.WriteFile(filepath.Join(b.dir, "line.star"), fmt.Appendf(nil, "def main(v):\n    return %s\n", c.script), 0o600))
		ffmpeg, goal := "ffmpeg", target{}
		if strings.Contains(c.filter, "zscale") {
			ffmpeg, goal = "/usr/bin/ffmpeg", atLeast(2) // conda-forge's build lacks that filter
		}
		t := b.race(
			oneCore+"accelnode run line.star "+clip+" -o /dev/null --on cpu --threads 1",
			oneCore+ffmpeg+" -v error -threads 1 -filter_threads 1 -i "+clip+" -vf "+c.filter+" -f null -",
		)
		versus(c.name+", one core", t[0].seconds, "FFmpeg", t[1].seconds, goal)
	}
}
