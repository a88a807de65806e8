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
    if siting == "auto":
        return scale(input, size = size, method = method)
    return scale(input, size = size, method = method, siting = siting)
