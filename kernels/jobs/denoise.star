def main(noisy, *, strength = 1.0, radius = 2, noise = None):
    """Remove noise, along the motion and within each frame.

    The noise of each frame is measured, so clean footage is nearly untouched.
    Interlaced video is filtered by field. Alpha is left alone.

    Inputs:
        noisy: a video or a picture of 8 to 16 bits, in any chroma format

    Options:
        strength: multiplies the measured noise: 0 changes nothing, and 2 is very smooth; up to 16
        radius: how many frames on each side to draw on, 0 to 6
        noise: use this standard deviation, in 8-bit steps, instead of measuring it

    Outputs:
        out: the video with less noise
        split: video: before on the left, and after on the right
        noise: float32 [frames, planes, 2]: the fine and the coarse noise that was removed, in 8-bit steps
    """
    if strength < 0 or strength > 16:
        fail("--strength must be from 0 to 16, not %g" % strength)
    if radius < 0 or radius > 6:
        fail("--radius must be from 0 to 6, not %d" % radius)
    if noise != None and (type(noise) == "string" or noise < 0 or noise > 128):
        fail("--noise must be a number from 0 to 128, not %r" % noise)
    if len(noisy.shape) != 3 or noisy.dtype not in ("u8", "u16") or noisy.depth < 8:
        fail("denoise takes a video or a picture of 8 to 16 bits, or such an array [frames, height, width], not %s" % noisy)

    levels = []

    def clean(video):
        guide = video.y or video.g
        always = greater_equal(crop(guide, x = (0, 1), y = (0, 1)), 0)
        steps = [side * n for n in range(1, radius + 1) for side in (-1, 1)]
        fields, trust = [], []
        for step, (vectors, _, cut) in zip(steps, track(pyramid(guide), to = steps)):
            fields.append(vectors)
            trust.append(delay(always, by = -step, fill = "zero") & ~cut)

        # A frame with no neighbours stands in for them, untrusted.
        trust = trust or [~always]
        planes = {}
        for name in [name for name in "yuvrgb".elems() if getattr(video, name)]:
            plane = getattr(video, name)
            neighbours = [warp(delay(plane, by = -step, fill = "edge"), vectors) for step, vectors in zip(steps, fields)] or [plane]
            if noise == None:
                level = noise_level(concatenate(trust[:4], "x"), [roughness(plane, n) for n in neighbours[:4]], depth = plane.depth)
            else:
                level = concatenate([always] * 2, "x") * (256.0 * noise)
            level = cast(level * strength, "u16")
            levels.append(level)
            merged = merge_frames(plane, level, concatenate(trust, "x"), neighbours)
            planes[name] = shrink(merged, level, depth = plane.depth)
        return video.replace(checksum = None, **planes)

    out = by_field(noisy, clean)
    return {"out": out, "split": side_by_side(noisy, out), "noise": concatenate(levels, "y") / 256}
