package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func init() {
	suites["formats"] = func(b *bench) {
		b.convertAgainstCopy()
		b.layersAgainstArea()
	}
}

func (b *bench) convertAgainstCopy() {
	sound := func(codec string) string {
		return b.input(codec+".wav", "ffmpeg -y -v error -f lavfi -i anoisesrc=d=600 -ac 2 -c:a "+codec+" $OUT")
	}
	for _, c := range []struct{ name, in, out string }{
		{"Y4M to Y4M", b.clean(), "copy.y4m"}, {"16-bit WAV to npy", sound("pcm_s16le"), "copy.npy"}, {"24-bit WAV to WAV", sound("pcm_s24le"), "copy.wav"},
	} {
		t := b.race("accelnode run convert "+c.in+" -o "+c.out, "dd status=none bs=1M if="+c.in+" of="+c.out)
		row("`convert`, "+c.name, duration(t[0].seconds), "`dd` "+duration(t[1].seconds), t[0].seconds/t[1].seconds, "×", target{})
	}
}

// layers is a scene of 100 frames, with n moving sprites on a 4K canvas.
const layers = `def main(*, n = 1, side = 64):
    dot = shape((side, side), "#ff8000c0", corner = side)
    def spot(i):
        return (i * 7919 % (3840 - side), i * 613 % (2160 - side))
    return over(shape((3840, 2160), "#203040"), [place(dot, {0: spot(i), 99: spot(i * i)}) for i in range(n)]).r
`

// layersAgainstArea compares many small layers with one of the same area.
func (b *bench) layersAgainstArea() {
	check(os.WriteFile(filepath.Join(b.dir, "layers.star"), []byte(layers), 0o600))
	scene := func(n, side int) string {
		return fmt.Sprintf(oneCore+"accelnode run layers.star -o /dev/null --on cpu --threads 1 --n %d --side %d", n, side)
	}
	t := b.race(scene(1, 1), scene(1024, 64), scene(1, 2048))
	many, one := (t[1].seconds-t[0].seconds)/100, (t[2].seconds-t[0].seconds)/100
	row("1,024 layers of 64×64 on 4K, a plane, less the canvas", duration(many), "one of 2048×2048 "+duration(one), many/one, "×", target{})
}
