def main(input, *, size = "1280x720", method = "lanczos", siting = "auto"):
    """Scale a video or an image by any ratio.

    Shrinking never aliases, and chroma stays where the video's C tag puts it.

    Inputs:
        input: a video, an image or an array

    Options:
        size: the new size: WxH, or one for each axis of an array, as in 50,256,256
        method: lanczos, bicubic, bilinear or area
        siting: where chroma lies, if the C tag does not say: center, left or topleft

    Outputs:
        out: a video, an image or an array, like the input
    """
    options = {"method": method}
    if siting != "auto":
        options["siting"] = siting

    # A sample that stands for most of a large picture is made one axis at a time.
    width, _, height = size.lower().partition("x")
    if width.isdigit() and height.isdigit() and input.width and input.height:
        if int(width) * int(height) < input.width * input.height // 100000 and int(height) > 0:
            input = scale(input, size = "%dx%s" % (input.width, height), **options)
    return scale(input, size = size, **options)
