"""Checks select and positions against NumPy, through the binary."""
import io, subprocess, sys
import numpy as np

binary, rng = sys.argv[1], np.random.default_rng(1)

def run(expression, *args, piped=None):
    with open("e.star", "w") as script:
        script.write(f"def main(v, m):\n    return {expression}\n")
    return subprocess.run([binary, "run", "e.star", *args], input=piped, capture_output=True)

def check(expression, want, *flags):
    with open("v.npy", "rb") as file:
        piped = run(expression, "-", "m.npy", "-o", "-", *flags, piped=file.read())
    stored = run(expression, "v.npy", "m.npy", "-o", "out.npy", *flags)
    for result, source in (piped, io.BytesIO(piped.stdout)), (stored, "out.npy"):
        assert result.returncode == 0, (expression, result.stderr)
        got = np.load(source)
        assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes()), (expression, got, want)

def inputs(dtype, shape, share):
    v, m = rng.integers(0, 250, shape).astype(dtype), rng.random(shape) < share
    np.save("v.npy", v)
    np.save("m.npy", m)
    return v, m

for dtype, shape, share in [
    ("u1", (3, 70, 5001), 0.5), ("i2", (100_003,), 0.01), ("f4", (2, 3, 4, 45), 1),
    ("f8", (500, 3), 0.9), ("u4", (9, 700), 0.3), ("i4", (5, 64), 0),
]:
    v, m = inputs(dtype, shape, share)
    check("select(v, m)", v[m])
    check("positions(m)", np.argwhere(m) if m.ndim > 1 else np.flatnonzero(m))

for share in 0, 0.4:
    v, m = inputs("u1", (4, 50, 333), share)
    kept = v[m]
    check("select(v, m) * 2 - select(v, m)", kept.astype("i2"))
    check("sum(select(v, m))", kept.sum(keepdims=True))
    check("select(select(v, m), greater(select(v, m), 99))", kept[kept > 99])
check("select(v, m) - min(select(v, m))", kept.astype("i2") - kept.min())
check("select(v, m)", kept, "--on", "opencl")

# Lengths that differ within one run of samples are found when the streams end.
np.save("v.npy", np.arange(10, dtype="u1"))
result = run("select(select(v, less(v, 7)), select(v, less(v, 9)))", "v.npy", "m.npy", "-o", "out.npy")
assert result.returncode == 1, result
