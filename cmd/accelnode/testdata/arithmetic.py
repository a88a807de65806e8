"""Checks scripts' arithmetic and rearranging against NumPy, through the binary."""
import os, subprocess, sys
import numpy as np

binary, rng = sys.argv[1], np.random.default_rng(1)
shape = (4, 37, 150)
inputs = {
    "a": rng.integers(0, 256, shape, np.uint8),
    "b": rng.integers(0, 256, shape, np.uint8),
    "n": rng.integers(-2**31, 2**31, shape, np.int32),
    "f": rng.normal(0, 200, shape).astype(np.float32),
    "d": rng.normal(0, 1e6, shape),
    "mask": rng.integers(0, 2, shape[1:]).astype(bool),
    "gain": rng.random((shape[0], 1, 1), np.float32),
    "big": rng.integers(-2**61, 2**61, shape),
    "table": rng.random(256, np.float32),
}
inputs["f"][0, 0, :5] = [np.nan, np.inf, -np.inf, 0.5, 2.5]
for name, array in inputs.items():
    np.save(name, array)

def limit(x, low, high, dtype):
    return np.clip(np.rint(np.nan_to_num(x.astype(float))), low, high).astype(dtype)

a, b, n, f, d, mask, gain, big, table = inputs.values()
A, B, N, half = a.astype(int), b.astype(int), n.astype(int), np.float32(0.5)
np.seterr(all="ignore")
cases = {
    "a * 0.5 + b": a * half + b,
    "a - b": (A - B).astype(np.int16),
    "(a + b) // 2": ((A + B) // 2).astype(np.uint8),
    "300 - a * -b": (300 + A * B).astype(np.int32),
    "a / b": a.astype(np.float32) / b,
    "n // (a - b) + n % (a - b)": N // (A - B) + N % (A - B),
    "(a & b | 3) ^ ~a": (a & b | 3) ^ ~a,
    "(n >> (a & 31)) + (b << 30)": (N >> (A & 31)) + (B << 30),
    "abs(a - b)": abs(A - B).astype(np.uint8),
    "clamp(a + b - 40, 0, 255)": np.clip(A + B - 40, 0, 255).astype(np.uint8),
    "sqrt(f) + maximum(f, a) - minimum(-f, 3)": np.sqrt(f) + np.maximum(f, a) - np.minimum(-f, 3),
    "d // 7 + n * f": np.floor(d / 7) + n * f.astype(float),
    "where(greater(f, a) & ~mask, a, b)": np.where((f > a) & ~mask, a, b),
    "less_equal(a, b) + equal(a, 7) + not_equal(f, f) + less(9, a) + greater_equal(d, n)":
        (1 * (a <= b) + (a == 7) + (f != f) + (9 < a) + (d >= n)).astype(np.uint8),
    "a * mask * gain": a * mask * gain,
    'cast(f, "u8")': limit(f, 0, 255, np.uint8),
    'cast(f * 4, "u10")': limit(f * 4, 0, 1023, np.uint16),
    'cast(d, "int16")': limit(d, -32768, 32767, np.int16),
    "cast(n, f)": n.astype(np.float32),
    "lookup(a, table)": table[a],
    "lookup(a // 64, [5, -1, 300, 7])": np.array([5, -1, 300, 7], np.int16)[a // 64],
    "crop(f, x = (3, -9), y = (None, 20), t = (1, None))": f[1:, :20, 3:-9],
    'flip(a, "x", "t")': a[::-1, :, ::-1],
    "transpose(n)": n.swapaxes(1, 2),
    'transpose(a, "x", "t") // 3': a.swapaxes(0, 2) // 3,
    "decimate(d, x = 3, t = 2)": d[::2, :, ::3],
    'concatenate([crop(a, x = (i % 50, i % 50 + 1)) for i in range(129)], "x")': a[..., np.arange(129) % 50],
    "concatenate([a, b, a])": np.concatenate([a, b, a]),
    'flip(concatenate([a, crop(b, x = (5, 60))], "x"), "x") ^ 1': np.concatenate([a, b[..., 5:60]], 2)[..., ::-1] ^ 1,
    "after(a // 2, b // 2)": a // 2,
    "abs(big + 1) * 3 - big // (n | 1)": abs(big + 1) * 3 - big // (N | 1),
    "big * 4096": np.clip(big.astype(object) * 4096, -2**63, 2**63 - 1).astype(np.int64),
}
with open("all.star", "w") as script:
    outputs = "".join(f'"o{i}": {text},\n' for i, text in enumerate(cases))
    script.write(f"def main({', '.join(inputs)}):\n    return {{{outputs}}}\n")

def check(wanted, *flags, part=slice(None), pipe=None):
    files = ["-" if name == pipe else name + ".npy" for name in inputs]
    outputs = [f"-oo{i}=o{i}.npy" for i in wanted]
    given = open(pipe + ".npy", "rb").read() if pipe else b""
    subprocess.run([binary, "run", "all.star", *files, *outputs, *flags], input=given, check=True)
    for i in wanted:
        text, want = list(cases.items())[i]
        got = np.load(f"o{i}.npy")
        os.remove(f"o{i}.npy")
        assert got.dtype == want.dtype, f"{text}: {got.dtype}, want {want.dtype}"
        np.testing.assert_array_equal(got, want[part], f"{text} with {flags}")

check(range(len(cases)), "--on", "cpu")
for same_shape in [*range(21), 22], [21], [23], [24], [25], [26], [27]:
    check(same_shape, "--on", "cpu", "--slice", "1:2,2:19,1:4", "--threads", "1", part=np.s_[1:2, 2:19, 1:4])
check(range(21), "--on", "cpu", pipe="a")
check([27], "--on", "opencl")
