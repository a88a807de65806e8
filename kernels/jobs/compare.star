def main(reference, distorted, *, region = None):
    """Score a video or an image against another, by PSNR and SSIM.

    The scores are those of FFmpeg's psnr and ssim filters: for each plane and
    for all, in each frame and over all frames. With no -o, they are printed.

    Inputs:
        reference: 8 to 16 bits, in any chroma format
        distorted: of the same size, format and length

    Options:
        region: score only this WxH+X+Y of each frame, as if both were cropped

    Outputs:
        scores: a table as .csv or .txt, or float64 [frames, columns] as .npy
        plot: the scores over time, as .png
    """
    if not (reference.width and reference.height) or reference.dtype not in ("u8", "u16"):
        fail("compare takes pictures of 8 to 16 bits, not %s" % reference)
    if format_of(reference) != format_of(distorted):
        fail("the inputs differ: one is %s and the other %s; scale or convert one of them" % (format_of(reference), format_of(distorted)))
    if reference.frames and distorted.frames and reference.frames != distorted.frames:
        fail("the inputs differ in length: %d and %d frames; cut the longer, with convert and --frames" % (reference.frames, distorted.frames))
    if region:
        reference, distorted = crop_region(reference, region), crop_region(distorted, region)
    names = names_of(reference)
    bands = [similarity(getattr(reference, name), getattr(distorted, name)) for name in names]
    table = scores(bands, depth = reference.depth, alpha = "a" in names).with_tags(
        ["column=psnr_%s dB" % name for name in names + ["all"]] + ["column=ssim_%s" % name for name in names + ["all"]],
    )
    return {"scores": table, "plot": table.with_tags(table.tags + ("plot",))}

def names_of(video):
    return [name for name in "yuvrgba".elems() if getattr(video, name)]

def format_of(video):
    planes = ["%s %sx%s" % (name, getattr(video, name).width, getattr(video, name).height) for name in names_of(video)]
    return "%d-bit %s" % (video.depth, ", ".join(planes))
