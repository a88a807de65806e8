"""Compares median, sobel, the reductions and compare with NumPy, SciPy and FFmpeg."""
import io
import os
import re
import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(1)


def run(line, stdin=None, status=0):
    """Returns what a run prints: its output, or its one line of error."""
    p = subprocess.run(["accelnode", "run", *line.split()], input=stdin, capture_output=True, check=False)
    assert p.returncode == status and p.stderr.count(b"\n") == (status != 0), (line, p.returncode, p.stderr)
    return p.stderr.decode() if status else p.stdout


def read(name):
    with open(name, "rb") as f:
        return f.read()


def script(*expressions):
    with open("e.star", "w") as f:
        f.write("def main(a):\n    return {%s}\n" % ", ".join('"o%d": %s' % pair for pair in enumerate(expressions)))


def evaluate(a, expressions, source="a.npy", stdin=None):
    if a is not None:
        np.save(source, a)
    script(*expressions)
    run("e.star " + source + "".join(" -o o%d=o%d.npy" % (i, i) for i in range(len(expressions))), stdin)
    return [np.load("o%d.npy" % i) for i in range(len(expressions))]


def noise(dtype, shape):
    if dtype[0] == "f":
        return rng.standard_normal(shape).astype(dtype)
    info = np.iinfo(dtype)
    return rng.integers(max(info.min, -2**40), min(info.max, 2**40), shape, dtype, endpoint=True)


def ffmpeg(line):
    return subprocess.run(["ffmpeg", "-nostdin", "-y", *line.split()], capture_output=True, check=True).stderr.decode()


def neighbourhoods():
    from scipy import ndimage
    modes = {"clamp": "nearest", "mirror": "reflect", "wrap": "wrap", "constant": "constant"}
    sizes = [(1, 3, 3), (1, 5, 5), (3, 3, 3), (5, 1, 1), (2, 1, 4), (1, 7, 7), (1, 11, 9), (1, 1, 41)]
    for dtype in ["u1", "u2", "i2", "f4", "f8"]:
        a = noise(dtype, (5, 13, 140))
        cases = [(size, rng.choice(list(modes))) for size in sizes]
        results = evaluate(a, ['median(a, size = "%d,%d,%d", edge = "%s")' % (*size, edge) for size, edge in cases] + ["median(a, size = 3)"])
        for (size, edge), got in zip(cases + [((1, 3, 3), "clamp")], results):
            assert_array_equal(got, ndimage.median_filter(a, size, mode=modes[edge]), str((dtype, size, edge)))

    a = noise("f4", (30, 50))
    assert_allclose(evaluate(a, ["sobel(a)"])[0], np.hypot(*[ndimage.sobel(a, axis, mode="nearest") for axis in (0, 1)]), atol=1e-5)
    for dtype, name in [("u1", "gray"), ("u2", "gray16le")]:
        a = noise(dtype, (30, 50))
        a.tofile("a.raw")
        ffmpeg("-f rawvideo -pix_fmt %s -s 50x30 -i a.raw -vf sobel=scale=0.25 -f rawvideo b.raw" % name)
        want = np.fromfile("b.raw", dtype).reshape(a.shape)
        assert_array_equal(evaluate(a, ["sobel(a, scale = 0.25)"])[0][1:-1, 1:-1], want[1:-1, 1:-1])


def reductions():
    for dtype in ["u1", "i2", "u4", "i8", "f4", "f8"]:
        a = noise(dtype, (19, 7, 150))
        wide = a.astype("f8") if dtype[0] == "f" else a
        cases = [(op, axis, op == "max") for op in ["sum", "mean", "min", "max"] for axis in [None, 0, -1, (0, 2), (1, 2)]]
        for (op, axis, keep), got in zip(cases, evaluate(a, ["%s(a, axis = %s, keep = %s)" % case for case in cases])):
            want = np.atleast_1d(getattr(np, op)(a if op in ("min", "max") else wide, axis, keepdims=keep))
            assert (got.dtype, got.shape) == (want.dtype, want.shape), (dtype, op, axis, got.dtype, got.shape)
            assert_allclose(got, want, rtol=0, atol=1e-11 if dtype[0] == "f" else 0, err_msg=str((dtype, op, axis)))
        low, high = float(a.min()) / 3, float(a.max())
        whole, each = evaluate(a, ["histogram(a, %sbins = 37, range = (%r, %r))" % (dims, low, high) for dims in ["", '"x", "y", ']])
        assert_array_equal(each, [np.histogram(frame, 37, (low, high))[0] for frame in a.astype("f8")])
        assert_array_equal(whole, each.sum(0))
    assert_array_equal(np.load(io.BytesIO(run("histogram a.npy -o - --bins 37 --range=%r,%r" % (low, high)))), whole)

    a = noise("u1", (21, 6, 10))
    video = b"YUV4MPEG2 W10 H6 F25:1 Cmono\n" + b"".join(b"FRAME\n" + frame.tobytes() for frame in a)
    got = evaluate(None, ['a.y - mean(a.y, "t")', 'a.y - min(a.y, "x", "y")', "a.y / max(a.y)", "histogram(a.y)", "mean(a).y"], "-", video)
    want = [a - a.mean(0), a - a.min((1, 2), keepdims=True), a / a.max(), np.bincount(a.ravel(), minlength=256), [[[a.mean()]]]]
    for g, w in zip(got, want):
        assert g.shape == np.shape(w)
        assert_allclose(g, w, rtol=1e-6)

    a = np.array([[1, np.nan], [np.inf, 2]])
    assert_array_equal(evaluate(a, ['%s(a, "y") * max(1, 0) * min([2, 1])' % op for op in ["sum", "min", "max"]]), [a.sum(0), a.min(0), a.max(0)])
    np.save("a.npy", np.full(3, 2**62))
    for expression, words in [("sum(a)", "64 bits"), ('sum(a, "t")', 'no dimension "t"'), ("max(a, 0)", "maximum"), ("histogram(a)", "give the bins")]:
        script(expression)
        assert words in run("e.star a.npy -o o.npy", status=1)


def table(text):
    """Returns the labels of a table's rows, and its columns by name."""
    head, *rows = [re.split("[ ,]+", line) for line in text.decode().splitlines()]
    return [row[0] for row in rows], {name: [float(row[i + 1]) for row in rows] for i, name in enumerate(head[1:])}


def equals_ffmpeg(a, b, options="", first="null"):
    """Checks each frame and the whole. first is the filter that does what the options do."""
    labels, got = table(run("compare %s %s %s" % (a, b, options)))
    # The vector code of FFmpeg 5.1 gives a wrong SSIM at some widths, so use its C.
    graph = "[0]{0}[a];[1]{0},split[b][c];[a][b]psnr[d];[d][c]ssim,metadata=print".format(first)
    log = ffmpeg("-cpuflags 0 -i %s -i %s -lavfi %s -f null -" % (a, b, graph)).lower()
    for name, values in got.items():
        measure, plane = name.split("_")
        if name != "ssim_a":
            key = "psnr_avg" if name == "psnr_all" else "psnr." + plane if measure == "psnr" else plane
            whole = re.search(r"%s.* %s:(\S+)" % (measure, "average" if name == "psnr_all" else plane), log)[1]
            want = re.findall(r"lavfi\.%s\.%s=(\S+)" % (measure, key), log) + [whole]
            assert_allclose(values, np.array(want, float), rtol=0, atol=1e-5, err_msg=str((a, options, name)))
    return labels


def scores():
    from PIL import Image
    source = "-f lavfi -i testsrc2=s=%s:r=5:d=1,noise=alls=%d:allf=t,format=%s -strict -1 %s "
    for size, name, ext in [("98x74", "rgb24", "png"), ("70x134", "gray16le", "y4m"), ("66x50", "yuv422p10le", "y4m"), ("150x134", "yuv420p", "y4m")]:
        for file, strength in [("a", 3), ("b", 20)]:
            ffmpeg(source % (size, strength, name, "-frames:v 1 " * (ext == "png") + file + "." + ext))
        equals_ffmpeg("a." + ext, "b." + ext)
    assert equals_ffmpeg("a.y4m", "b.y4m", "--frames 2:4 --region 62x70+10+6", "trim=start_frame=2:end_frame=4,crop=62:70:10:6") == ["2", "3", "all"]

    run("compare - b.y4m -o scores=s.csv -o plot=s.png --memory 200KiB", read("a.y4m"))
    assert table(read("s.csv")) == table(run("compare a.y4m b.y4m")) and read("s.csv").startswith(b"frame,psnr_y,")
    run("compare a.y4m b.y4m -o s.npy")
    assert_allclose(np.load("s.npy"), np.transpose(list(table(read("s.csv"))[1].values()))[:-1], atol=1e-6)
    assert run("compare a.y4m b.y4m -o plot=-") == read("s.png")
    assert (213, 94, 0) in Image.open("s.png").convert("RGB").crop((80, 0, 900, 340)).getdata(), "no curve for luma"
    assert run("compare a.y4m a.y4m").split()[-9:] == [b"all"] + 4 * [b"inf"] + 4 * [b"1.000000"]
    Image.open(io.BytesIO(run("compare a.y4m a.y4m -o plot=-"))).load()

    run("convert b.y4m --frames :3 -o short.y4m")
    assert "5 and 3 frames" in run("compare a.y4m short.y4m", status=1)
    assert "after 3 frames" in run("compare a.y4m - -o s.csv", read("short.y4m"), status=1)
    assert "y 150x134" in run("compare a.y4m b.png", status=1)
    assert "past the picture" in run("compare a.y4m b.y4m --region 200x8+0+0", status=2)
    assert "multiples of 2" in run("compare a.y4m b.y4m --region 16x16+1+0", status=2)
    assert ".csv" in run("compare a.y4m b.y4m -o s.y4m", status=2)

    media = sys.argv[2]
    for name, psnr, ssim in [("yuv420p8", 33.6861, 0.946496), ("yuv420p10", 33.7071, 0.947571), ("yuv422p8", 41.2253, 0.993317)] * os.path.isdir(media):
        got = table(run("compare - %s" % os.path.relpath("%s/%s_output.y4m" % (media, name)), read("%s/%s_input.y4m" % (media, name))))[1]
        assert (round(got["psnr_all"][-1], 4), got["ssim_all"][-1]) == (psnr, ssim)


{"neighbourhoods": neighbourhoods, "reductions": reductions, "scores": scores}[sys.argv[1]]()
