# The options of main hide these tasks.
take_median, take_blur, take_sharpen = median, blur, sharpen

def main(input, *, median = None, blur = None, sharpen = 0.0, size = None, sharpen_sigma = "1", method = "lanczos", edge = "clamp", dtype = "same"):
    """Remove specks, blur, sharpen and scale, in that order and in one pass.

    Only the steps that are given run. For a video or an image, one number is for
    both width and height. For an array it is for every axis; or give one for each
    axis in NumPy's order, as in --blur 1,3,3.

    Inputs:
        input: a video, an image or an array

    Options:
        median: the side of the median's window, such as 3
        blur: the Gaussian's standard deviation in pixels, such as 1.5
        sharpen: the strength of the unsharp mask, such as 1; it leaves chroma and alpha alone
        size: the new size: WxH, or one for each axis of an array
        sharpen_sigma: the standard deviation of the unsharp mask's blur
        method: how to scale: lanczos, bicubic, bilinear or area
        edge: what lies outside: clamp, mirror, wrap, or constant for 0
        dtype: the type of an array's result, such as f32 or u16; by default, the input's

    Outputs:
        out: a video, an image or an array, like the input
    """
    array = type(input) == "stream"
    if dtype != "same" and not array:
        fail("--dtype is for arrays; a video or an image keeps its depth")

    def each_axis(value):
        if array and "," not in str(value):
            return ",".join([str(value)] * len(input.shape))
        return value

    def unsharp(x, **common):
        common.update(amount = sharpen, sigma = each_axis(sharpen_sigma))
        if array:
            return take_sharpen(x, **common)
        names = [name for name in ["y", "r", "g", "b"] if getattr(x, name) != None]
        return x.replace(checksum = None, **{name: take_sharpen(getattr(x, name), **common) for name in names})

    steps = []
    if blur != None:
        steps.append(lambda x, **common: take_blur(x, sigma = each_axis(blur), **common))
    if sharpen != 0:
        steps.append(unsharp)
    if size != None:
        steps.append(lambda x, **common: scale(x, size = size, method = method, **common))
    if dtype != "same" and not steps:
        steps.append(lambda x, **common: take_blur(x, sigma = 0, **common))

    out = input
    if median != None:
        out = take_median(out, size = each_axis(median), edge = edge)

    # An array is rounded only once, after its last step.
    between = "same"
    if array:
        deep = input.depth > 16 and input.dtype != "f32" or dtype.endswith("64")
        between = "f64" if deep else "f32"
    for step in steps[:-1]:
        out = step(out, edge = edge, dtype = between)
    if steps:
        out = steps[-1](out, edge = edge, dtype = own_type(input) if array and dtype == "same" else dtype)
    return out

def own_type(array):
    return array.dtype[0] + str(array.depth)
