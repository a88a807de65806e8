"""Trains codebooks, and compares them with SciPy's k-means."""

import io
import json
import os
import subprocess
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.vq import kmeans2, vq

random = np.random.default_rng(5)


def attempt(vectors, options, start=None, piped=False):
    np.save("v.npy", vectors)
    inputs, stdin = ["v.npy"], None
    if piped:
        with open("v.npy", "rb") as file:
            inputs, stdin = ["-"], file.read()
    if start is not None:
        np.save("start.npy", start)
        inputs.append("start.npy")
    outputs = "-o codebook=- -o codes.npy -o counts=counts.npy --report report.json"
    return subprocess.run([os.environ["ACCELNODE"], "run", "quantize", *inputs, *outputs.split(), *options.split()], input=stdin, capture_output=True, check=False)


def train(vectors, options, says="", **named):
    """Returns the codebook and the codes."""
    done = attempt(vectors, options, **named)
    notes = [line for line in done.stderr.decode().splitlines() if " runs on cpu" not in line]
    assert done.returncode == 0 and len(notes) == bool(says) and says in "".join(notes), done.stderr
    book, codes = np.load(io.BytesIO(done.stdout)), np.load("codes.npy")
    assert_array_equal(np.load("counts.npy"), np.bincount(codes[codes >= 0], minlength=len(book)))
    return book, codes


def blobs(k, count, length, spread):
    """Returns vectors that are sorted by their centres, and the index of each one's."""
    labels = np.sort(random.integers(0, k, count))
    return random.standard_normal((k, length))[labels] * spread + random.standard_normal((count, length)), labels


class Train(unittest.TestCase):
    def test_it_settles_where_scipy_does_from_the_same_start(self):
        for dtype, length, precision in ("f8", 7, 1e-12), ("f4", 18, 1e-5), ("u1", 3, 1e-5):
            with self.subTest(dtype=dtype):
                vectors = (blobs(9, 3000, length, 2)[0] * 8 + 128).astype(dtype)
                start, _ = train(vectors, "--train 9 --rounds 0")
                self.assertTrue(all((vectors == code).all(1).any() for code in start))
                book, codes = train(vectors, "--train 9 --tolerance 0")
                want, labels = kmeans2(vectors.astype("f8"), start.astype("f8"), iter=300, minit="matrix")
                self.assertEqual(book.dtype, "f8" if dtype == "f8" else "f4")
                assert_allclose(book, want, rtol=precision)
                assert_array_equal(codes, labels)

    def test_the_cap_is_reported(self):
        vectors = random.standard_normal((2000, 5))
        book, _ = train(vectors, "--train 20 --rounds 3", "limit of 3 rounds", start=vectors[:20])
        assert_allclose(book, kmeans2(vectors, vectors[:20], iter=3, minit="matrix")[0], atol=1e-13)

    def test_no_plan_device_or_source_changes_the_bytes(self):
        vectors = blobs(6, 70001, 9, 5)[0].astype("f4")
        want = train(vectors, "--train 6 --on cpu")
        for options, piped in ("--memory 1500KiB --threads 3", False), ("--memory 1500KiB", True), ("--on opencl", False):
            got = train(vectors, "--train 6 " + options, piped=piped)
            self.assertEqual([a.tobytes() for a in got], [a.tobytes() for a in want], options)
            with open("report.json") as file:
                report = json.load(file)
            self.assertGreater(report["spawned_runs"], 1)
            self.assertEqual(report["spilled_bytes"] >= vectors.nbytes, piped)
        self.assertGreater(report["devices"][-1]["runs"], report["spawned_runs"])

    def test_sorted_clusters_are_all_found(self):
        vectors, labels = blobs(40, 30000, 8, 30)
        _, codes = train(vectors, "--train 40")
        self.assertEqual((len(set(zip(labels, codes))), len(set(codes))), (40, 40))

    def test_rare_vectors_among_duplicates_get_codes(self):
        for shape in [50000, 2], [100, 500, 2], [5, 20, 500, 2], [100000]:
            vectors = np.full(100000, 0.1)
            vectors[[777, 60001, 99999]] = 5.3, -2.7, 9.1
            book, codes = train(vectors.reshape(shape), "--train 4")
            assert_array_equal(book[codes].ravel(), vectors)
        book, codes = train(vectors, "--train 7", "only 4 of the 7 codes")
        assert_array_equal(book[codes], vectors)

    def test_empty_codes_are_moved(self):
        vectors = random.standard_normal((1000, 3))
        _, codes = train(vectors, "--train 4", start=np.array([[0, 0, 0], [0, 0, 0], [1e9, 0, 0], [np.nan, 0, 0]]))
        self.assertGreater(np.bincount(codes, minlength=4).min(), 150)

    def test_vectors_that_are_not_finite_are_left_out(self):
        vectors = blobs(3, 300, 2, 50)[0]
        vectors[::3, 1], vectors[1, 0] = np.nan, np.inf
        book, codes = train(vectors, "--train 3")
        good = np.isfinite(vectors).all(1)
        assert_array_equal(codes[good], vq(vectors[good], book)[0])
        assert_array_equal(codes[~good], -1)
        assert_allclose(book, [vectors[codes == i].mean(0) for i in range(3)])

    def test_mistakes(self):
        few = np.ones((5, 2))
        for status, phrase, vectors, options, start in [
            (2, "--train K is needed", few, "", None), (2, "whole number", few, "--train 0", None), (2, "whole number", few, "--train many", None),
            (2, "has 5 codes", few, "--train 3", few), (2, "at least 0", few, "--train 2 --tolerance -1", None), (2, "rounds must be", few, "--train 2 --rounds -1", None),
            (1, "there are 5", few, "--train 6", None), (1, "nothing to train on", few * np.nan, "--train 2", None), (1, "at most", few, "--train 60000000", None),
            (2, "the least that works", np.ones((99999, 9)), "--train 2 --memory 20KiB", None),
        ]:
            done = attempt(vectors, options, start)
            self.assertEqual((done.returncode, done.stderr.count(b"\n")), (status, 1), done.stderr)
            self.assertIn(phrase, done.stderr.decode())


unittest.main()
