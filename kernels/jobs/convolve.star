examples = {"array": ("f32", [64, 256, 256]), "kernel": ("f32", [5, 5, 5])}

def main(array, kernel, *, dtype = "same", method = "direct"):
    """Convolve an array of any rank with a kernel.

    The result is that of SciPy's ndimage.convolve with mode="nearest". As there,
    an integer result is cut toward zero and wraps around; --dtype f32 avoids both.

    Inputs:
        array: numbers of any type
        kernel: weights of any type, with as many axes as the array

    Options:
        dtype: the type of the result, such as f32 or i16; by default, the array's
        method: direct, or fft for float results, which is far quicker with hundreds of weights and rounds differently

    Outputs:
        out: an array of the same shape
    """
    if method not in ("direct", "fft"):
        fail("--method must be direct or fft, not %r" % method)
    return (convolve_fft if method == "fft" else convolve)(array, kernel, dtype = dtype)
