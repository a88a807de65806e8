"""Checks filter, scale, fir and resample against SciPy, Pillow and FFmpeg.

Usage: separable.py BINARY arrays|pictures|sound, in an empty folder.
"""
import io
import subprocess
import sys

import numpy as np

rng = np.random.default_rng(1)


def run(line, stdin=None):
    return subprocess.run([sys.argv[1], "run", *line.split()], input=stdin, stdout=subprocess.PIPE, check=True).stdout


def on_array(job, x, options):
    np.save("in.npy", x)
    return np.load(io.BytesIO(run(f"{job} in.npy {options} -o -")))


def close(got, want, limit, what):
    assert got.shape == want.shape, (what, got.shape, want.shape)
    error = np.abs(got.astype(float) - want).max()
    assert error <= limit, f"{what}: off by {error}, past {limit}"


def arrays():
    from PIL import Image
    from scipy.ndimage import gaussian_filter, median_filter

    volume = rng.random((9, 40, 70))
    for edge, mode in ("clamp", "nearest"), ("mirror", "reflect"), ("wrap", "wrap"), ("constant", "constant"):
        close(on_array("filter", volume, f"--blur 3,0.8,2 --edge {edge}"), gaussian_filter(volume, (3, 0.8, 2), mode=mode), 1e-14, edge)
    for dtype, top, limit in ("u1", 255, 0.9), ("u2", 65535, 0.52), ("i4", 2e9, 0.5001), ("f4", 1, 1e-6):
        x = (volume * top).astype(dtype)
        got = on_array("filter", x, "--blur 1.5")
        assert got.dtype == x.dtype
        close(got, gaussian_filter(x.astype(float), 1.5, mode="nearest"), limit, dtype)

    # An array is rounded once, and a slice of it or a small budget changes nothing.
    x, steps = (volume * 255).astype("u1"), "--median 1,3,3 --blur 0,1,2 --sharpen 1.5 --dtype f32"
    blurred = gaussian_filter(median_filter(x, (1, 3, 3), mode="nearest").astype(float), (0, 1, 2), mode="nearest")
    whole = on_array("filter", x, steps)
    close(whole, 2.5 * blurred - 1.5 * gaussian_filter(blurred, 1, mode="nearest"), 3e-4, "chain")
    close(on_array("filter", x, steps + " --slice 2:5,7:30,33: --memory 2MiB"), whole[2:5, 7:30, 33:], 0, "slice")
    odd = np.array([np.nan, -np.inf, -1, 0.5, 1.5, 300, np.inf] * 3, "f4")
    close(on_array("filter", odd, "--dtype u8"), np.array([0, 0, 0, 0, 2, 255, 255] * 3), 0, "rounding")

    # Pillow cuts its weights off at the edges, so those are left out.
    picture = rng.random((90, 120), "f4")
    for method in "lanczos", "bicubic", "bilinear":
        for size in (77, 41), (191, 135):
            want = np.array(Image.fromarray(picture).resize(size, getattr(Image, method.upper())))
            got = on_array("scale", picture, f"--size {size[0]}x{size[1]} --method {method}")
            close(got[6:-6, 6:-6], want[6:-6, 6:-6], 2e-6, (method, size))
    fine = volume.repeat(2, 0).repeat(3, 1)
    close(on_array("scale", volume, "--size 6,60,14 --method area"), fine.reshape(6, 3, 60, 2, 14, 5).mean((1, 3, 5)), 1e-14, "area")

    close(on_array("scale", np.full((1000, 1000), 7, "u1"), "--size 1x1"), np.full((1, 1), 7), 0, "one sample")
    stripes = np.tile(np.sin(np.arange(600) * 2.2), (2, 1))
    close(on_array("scale", stripes, "--size 171x2")[:, 4:-4], np.zeros((2, 163)), 0.01, "aliasing")
    flat = np.arange(256, dtype="u1").repeat(20 * 40).reshape(256, 20, 40)
    for step in "--blur 0,4,4", "--sharpen 3 --sharpen-sigma 0,1,1", "--size 9x5", "--size 97x33":
        got = on_array("filter", flat, step)
        assert (got == flat[:, :1, :1]).all(), step


def y4m(tags, *planes):
    height, width = planes[0].shape
    return f"YUV4MPEG2 W{width} H{height} F25:1 {tags}\nFRAME\n".encode() + b"".join(p.round().astype("u1").tobytes() for p in planes)


def first_frame(data, across=2, down=2):
    header, _, samples = data.split(b"\n", 2)
    tags = header.decode().split()
    width, height = int(tags[1][1:]), int(tags[2][1:])
    rows, columns = -(-height // down), -(-width // across)
    y, u, v = np.split(np.frombuffer(samples, "u1", width * height + 2 * rows * columns), [width * height, width * height + rows * columns])
    return tags, y.reshape(height, width), u.reshape(rows, columns), v.reshape(rows, columns)


def pictures():
    from PIL import Image
    from scipy.ndimage import gaussian_filter

    def ffmpeg(*options):
        return subprocess.run(["ffmpeg", "-v", "error", *options, "-f", "yuv4mpegpipe", "-"], stdout=subprocess.PIPE, check=True).stdout

    clip = ffmpeg("-f", "lavfi", "-i", "testsrc2=s=320x180:r=3:d=1", "-pix_fmt", "yuv420p")
    open("in.y4m", "wb").write(clip)
    scale = "scale=214x120:flags=accurate_rnd+"
    for line, peer, least in [
        ("filter --blur 2", "gblur=2:steps=6:planes=1,gblur=1:steps=6:planes=6", 40),
        ("filter --sharpen 1", "unsharp=5:5:1", 50),
        ("scale --size 214x120", scale + "lanczos", 50),
        ("scale --size 214x120 --method bicubic", scale + "bicubic", 45),
        ("scale --size 214x120 --method bilinear", scale + "bilinear", 50),
        ("scale --size 214x120 --method area", scale + "area", 50),
    ]:
        for got, want in zip(first_frame(run(line + " in.y4m -o -"))[1:], first_frame(ffmpeg("-i", "in.y4m", "-vf", peer))[1:]):
            psnr = 10 * np.log10(255**2 / max(np.mean((got - want.astype(float)) ** 2), 1e-9))
            assert psnr >= least, f"{line}: {psnr} dB from FFmpeg"

    chain = "filter --median 3 --blur 2 --sharpen 1 --size 214x120 -o - "
    whole = run(chain + "in.y4m")
    assert whole == run(chain + "-", clip)
    _, y, u, _ = first_frame(whole)
    _, part_y, part_u, _ = first_frame(run(chain + "in.y4m --region 64x32+150+20"))
    assert (part_y == y[20:52, 150:214]).all() and (part_u == u[10:26, 75:107]).all()

    # Chroma that holds its own place in the picture must still do so afterward.
    for tag, across, down, left, top in [("420jpeg", 2, 2, 1, 1), ("420mpeg2", 2, 2, 0.5, 1), ("420paldv", 2, 2, 0.5, 0.5), ("422", 2, 1, 0.5, 0.5), ("411", 4, 1, 0.5, 0.5)]:
        def places(width, height):
            return np.meshgrid((np.arange(0, width, across) + left) / width * 186, (np.arange(0, height, down) + top) / height * 150)

        video = y4m(f"Ip A1:1 C{tag}", np.zeros((25, 31)), *places(31, 25))
        tags, _, *chroma = first_frame(run("scale - --size 93x100 --method bilinear -o -", video), across, down)
        assert "A4:3" in tags and "C" + tag in tags, tags
        for got, want in zip(chroma, places(93, 100)):
            close(got[3:-3, 3:-3], want[3:-3, 3:-3], 0.6, tag)

    fields = np.tile([[40], [200]], (24, 16))
    _, y, u, _ = first_frame(run("scale - --size 16x36 -o -", y4m("It C420mpeg2", fields, fields[:24, :8], fields[:24, :8])))
    assert (y[6:-6] == fields[6:30]).all() and (u[6:-6] == fields[6:12, :8]).all()

    rgba = rng.integers(0, 256, (30, 50, 4), "u1")
    Image.fromarray(rgba).save("in.png")
    run("filter in.png --sharpen 0.5 -o out.png")
    want = (1.5 * rgba - 0.5 * gaussian_filter(rgba.astype(float), (1, 1, 0), mode="nearest", truncate=3)).clip(0, 255)
    want[..., 3] = rgba[..., 3]
    close(np.array(Image.open("out.png")), want, 0.6, "image")


def sound():
    from scipy.io import wavfile
    from scipy.signal import firwin, lfilter

    def both_ways(job, rate, x, options):
        """Returns the result for a file, having checked that an endless pipe gives the same."""
        wavfile.write("in.wav", rate, x)
        run(f"{job} in.wav {options} -o out.wav")
        piped = bytearray(open("in.wav", "rb").read())
        size = piped.index(b"data") + 4
        piped[4:8] = piped[size : size + 4] = b"\xff" * 4
        run(f"{job} - {options} -o piped.wav --threads 1", piped)
        (rate, got), (piped_rate, same) = wavfile.read("out.wav"), wavfile.read("piped.wav")
        assert got.dtype == x.dtype and rate == piped_rate and np.array_equal(got, same), (job, options)
        return rate, got

    for dtype, top, zero, channels, n, limit in [
        ("i2", 32767, 0, 2, 31, 0.52), ("i2", 32767, 0, 2, 1000, 0.52), ("u1", 127, 128, 1, 64, 0.51),
        ("u1", 127, 128, 3, 129, 0.51), ("f4", 1, 0, 1, 65, 2e-6), ("i4", 2**31 - 1, 0, 2, 300, 0.5001), ("f8", 1, 0, 5, 1, 1e-15),
    ]:
        x = (rng.uniform(-top, top, (30011, channels)) + zero).astype(dtype).squeeze()
        taps = firwin(n, 0.4) * np.linspace(2, 1, n)
        np.save("taps.npy", taps)
        want = lfilter(taps, 1, x.astype(float) - zero, axis=0) + zero
        if x.dtype.kind != "f":
            want = want.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        rate, got = both_ways("fir", 8000, x, "taps.npy")
        assert rate == 8000
        close(got, want, limit, (dtype, n))

    # Each channel has one tone, which must come through unchanged or not at all.
    for source, rate in (44100, 48000), (48000, 44100), (48000, 8000), (8000, 44100), (1001, 1000):
        low = min(source, rate) / 2
        kept, lost = np.linspace(0.01, 0.9, 12) * low, np.linspace(low, source / 2, 12)[: 12 * (rate < source)]
        x = np.sin(2 * np.pi * np.outer(np.arange(9001) / source, [*kept, *lost]) + 1).astype("f4")
        got_rate, got = both_ways("resample", source, x, f"--rate {rate}")
        assert got_rate == rate and len(got) == -(-len(x) * rate // source)
        want = np.sin(2 * np.pi * np.outer(np.arange(len(got)) / rate, kept) + 1)
        inside = slice(400, -400)
        close(got[inside, :12], want[inside], 1e-4, (source, rate))
        assert np.abs(got[inside, 12:]).max(initial=0) < 10 ** (-90 / 20), (source, rate)
    x = rng.integers(-30000, 30000, (300001, 2), "i2")
    both_ways("resample", 44100, x, "--rate 48000")
    assert np.array_equal(both_ways("resample", 8000, x[:9], "--rate 8000")[1], x[:9])
    assert both_ways("resample", 48000, x[:1], "--rate 8000")[1].shape == (1, 2)


globals()[sys.argv[2]]()
