examples = {"array": ("f32", [64, 256, 256]), "kernel": ("f32", [5, 5, 5])}

def main(array, kernel, *, dtype = "same"):
    """Convolve an array of any rank with a kernel.

    The result is that of SciPy's ndimage.convolve with mode="nearest". As there,
    an integer result is cut toward zero and wraps around; --dtype f32 avoids both.

    Inputs:
        array: numbers of any type
        kernel: weights of any type, with as many axes as the array

    Options:
        dtype: the type of the result, such as f32 or i16; by default, the array's

    Outputs:
        out: an array of the same shape
    """
    return convolve(array, kernel, dtype = dtype)
