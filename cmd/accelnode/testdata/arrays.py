"""Runs convolve, matmul and quantize, and compares them with NumPy and SciPy."""

import io
import os
import subprocess
import unittest

import numpy as np
from numpy.testing import assert_array_equal
from scipy import ndimage
from scipy.cluster.vq import vq

random = np.random.default_rng(4)


def start(job, *args, stdin=None):
    return subprocess.run([os.environ["ACCELNODE"], "run", job, *args], input=stdin, capture_output=True, check=False)


def attempt(job, inputs, options="", piped=None, output=""):
    """Gives the inputs as files, but for the one numbered piped."""
    paths, stdin = [f"{i}.npy" for i in range(len(inputs))], None
    for path, array in zip(paths, inputs):
        np.save(path, array)
    if piped is not None:
        with open(paths[piped], "rb") as file:
            stdin, paths[piped] = file.read(), "-"
    return start(job, *paths, "-o", output + "-", *options.split(), stdin=stdin)


def run(*args, **named):
    done = attempt(*args, **named)
    assert done.returncode == 0 and (not done.stderr or done.stderr.startswith(b"accelnode: last runs on cpu")), done.stderr
    return np.load(io.BytesIO(done.stdout))


def noise(shape, dtype="f4"):
    if np.dtype(dtype).kind == "f":
        return random.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(limits.min // 2, limits.max // 2, shape, dtype)


def same(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (got.dtype, got.shape)
    assert got.tobytes() == want.tobytes(), f"{np.sum(got != want)} of {want.size} differ"


class Job(unittest.TestCase):
    def every_way(self, job, inputs, memory):
        """Checks that no plan, device or source changes the bytes, and returns them."""
        whole = run(job, inputs, "--on cpu")
        for options in f"--memory {memory} --threads 3", "--on opencl":
            same(run(job, inputs, options), whole)
        for piped in 0, 1:
            same(run(job, inputs, piped=piped), whole)
        same(run(job, inputs, "--slice " + ",".join(["1:-2"] * whole.ndim)), whole[(slice(1, -2),) * whole.ndim].copy())
        return whole

    def refuses(self, status, phrase, *args):
        done = attempt(*args)
        self.assertEqual((done.returncode, done.stderr.count(b"\n")), (status, 1), done.stderr)
        self.assertIn(phrase, done.stderr.decode())

    def summarises(self, job):
        done = start(job, "--slice", "0:2")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(b"synthesised noise", done.stderr)


class Convolve(Job):
    def test_other_types_than_float32_are_exact(self):
        for dtype, shape, size in [
            ("f8", [300], [6]), ("f8", [4, 5, 3, 6, 7], [2, 3, 1, 4, 2]), ("f8", [2, 3], [5, 4]), ("u1", [40, 70, 3], [5, 4, 1]),
            ("i1", [9, 64], [2, 2]), ("u2", [5, 20, 140], [3, 3, 3]), ("i2", [30, 33], [1, 2]), ("u4", [50], [3]), ("i8", [7, 9], [2, 3]),
        ]:
            with self.subTest(dtype=dtype, shape=shape):
                array, kernel = noise(shape, dtype), random.random(size)
                kernel /= kernel.sum()
                same(run("convolve", [array, kernel]), ndimage.convolve(array, kernel, mode="nearest"))

    def test_integers_wrap_unless_the_type_is_wider(self):
        array, kernel = noise([20, 30], "u1"), np.array([[1, 0, -1], [2, 0, -2], [1, 0, -1]])
        for options, dtype in ("", "u1"), ("--dtype int16", "i2"), ("--dtype f32", "f4"):
            same(run("convolve", [array, kernel], options), ndimage.convolve(array, kernel, dtype, mode="nearest"))

    def test_transforms_are_close_whatever_the_plan(self):
        inputs = [noise([700, 301]), noise([20, 13])]
        whole, want = run("convolve", inputs, "--method fft"), ndimage.convolve(*inputs, "f8", mode="nearest")
        self.assertLess(abs(whole - want).max(), 1e-6 * abs(want).max())
        same(run("convolve", inputs, "--method fft --memory 3MiB --threads 3", piped=0), whole)
        same(run("convolve", inputs, "--method fft --slice 333:400,7:9"), whole[333:400, 7:9].copy())

    def test_float32_is_within_its_bound(self):
        array, kernel = noise([21, 50, 128]), noise([4, 3, 5], "f8")
        error = self.every_way("convolve", [array, kernel], "300KiB") - ndimage.convolve(array, kernel, "f8", mode="nearest")
        bound = (kernel.size + 1) * 2.0**-24 * ndimage.convolve(abs(array), abs(kernel), "f8", mode="nearest")
        self.assertTrue(np.all(abs(error) <= bound))

    def test_only_weights_that_count_spread_nan(self):
        array, kernel = noise([6, 9, 70]), noise([4, 3, 5], "f8")
        array[1, 2, 3], array[4, 4, 60:62], kernel[1], kernel[2, 1] = -np.nan, [np.inf, -np.inf], 0, 1e-17
        got, want = run("convolve", [array, kernel]), ndimage.convolve(array, kernel, mode="nearest")
        assert_array_equal(np.isnan(got), np.isnan(want))
        same(run("convolve", [array, kernel], "--on opencl"), got)
        same(run("convolve", [array, 0 * kernel]), np.zeros_like(array))

    def test_mistakes_and_no_input(self):
        self.refuses(1, "2 axes", "convolve", [noise([4, 4]), noise([3])])
        self.refuses(2, "such as u8", "convolve", [noise([4]), noise([3])], "--dtype half")
        self.summarises("convolve")


class Matmul(Job):
    def check(self, got, a, b):
        a, b = a.astype("f4").astype("f8"), b.astype("f4").astype("f8")
        k = len(b)
        self.assertEqual((got.dtype, got.shape), ("f4", (len(a), b.shape[1])))
        self.assertTrue(np.all(abs(got - a @ b) <= (min(k, 256) + k // 256 + 1) * 2.0**-24 * (abs(a) @ abs(b))))

    def test_shapes_and_types(self):
        for m, k, n, dtype in (1, 1, 1, "f4"), (601, 3, 1, "f8"), (1, 700, 530, "i2"), (530, 20, 270, "f4"), (3, 5000, 2, "f8"):
            with self.subTest(m=m, k=k, n=n):
                a, b = noise([m, k], dtype), noise([n, k], dtype).T
                self.check(run("matmul", [a, b]), a, b)

    def test_long_k_in_little_memory(self):
        a, b = noise([37, 9001]), noise([9001, 41])
        a[:, 4000:] = 0
        got = self.every_way("matmul", [a, b], "1MiB")
        self.check(got, a, b)
        same(got, run("matmul", [a[:, :4000], b[:4000]]))  # which takes no steps
        a = noise(a.shape)
        self.check(run("matmul", [a, b], "--memory 1MiB"), a, b)

    def test_nan_is_the_same_everywhere(self):
        a, b = noise([37, 9001]), noise([9001, 41])
        a[3, 5], a[8, 300], b[300, 2] = -np.nan, np.inf, 0
        got = run("matmul", [a, b])
        self.assertEqual(np.isnan(got).sum(), 41 + 1)
        same(run("matmul", [a, b], "--on opencl"), got)

    def test_mistakes_and_no_input(self):
        self.refuses(1, "3 rows", "matmul", [noise([2, 3]), noise([2, 3])])
        self.refuses(1, "[k, 1]", "matmul", [noise([2, 3]), noise([3])])
        self.summarises("matmul")


class Quantize(Job):
    def test_types_and_shapes(self):
        for dtype, shape, book_dtype in ("u1", [40, 30, 3], "u1"), ("u2", [500, 20], "u2"), ("i2", [999], "f4"), ("f8", [300, 70], "f8"), ("u1", [200, 8], "f8"):
            with self.subTest(dtype=dtype, shape=shape):
                vectors = noise(shape, dtype)
                rows = vectors.reshape(-1, shape[-1]) if len(shape) > 1 else vectors
                book = np.concatenate([rows[:15]] * 2).astype(book_dtype)  # the first of two equal codes wins
                codes = run("quantize", [vectors, book])
                self.assertEqual(list(codes.shape), shape[:-1] or shape)
                same(codes.ravel(), vq(rows.astype("f8"), book[:15].astype("f8"))[0])

    def test_float32(self):
        vectors, book = noise([5000, 17]), noise([50, 17])
        codes, distances = vq(vectors.astype("f8"), book.astype("f8"))
        same(self.every_way("quantize", [vectors, book], "200KiB"), codes)
        np.testing.assert_allclose(run("quantize", [vectors, book], output="distances="), distances**2, rtol=20 * 2.0**-24)

    def test_vectors_with_no_distance(self):
        vectors, book = noise([5000, 17]), noise([50, 17])
        vectors[1, 2], vectors[3, 0], book[0, 0] = np.nan, np.inf, np.nan
        codes = run("quantize", [vectors, book])
        assert_array_equal(np.flatnonzero(codes <= 0), [1, 3])
        same(run("quantize", [vectors, book], "--on opencl"), codes)

    def test_mistakes_and_no_input(self):
        self.refuses(1, "[codes, 3]", "quantize", [noise([9, 3]), noise([3, 9])])
        self.summarises("quantize")


unittest.main()
