# The frame rates that MPEG-2 numbers from 1, as frames in 1,001 seconds.
RATES = [24000, 24024, 25025, 30000, 30030, 50050, 60000, 60060]

# The shapes of a picture that it numbers from 2.
SHAPES = [4 / 3, 16 / 9, 2.21]

# The numbers of the colours that a container may state.
COLOURS = {
    "primaries": {"bt709": 1, "bt470m": 4, "bt470bg": 5, "smpte170m": 6, "smpte240m": 7, "bt2020": 9},
    "transfer": {"bt709": 1, "bt470m": 4, "bt470bg": 5, "smpte170m": 6, "smpte240m": 7, "linear": 8, "iec61966-2-1": 13, "bt2020-10": 14, "smpte2084": 16, "arib-std-b67": 18},
    "matrix": {"bt709": 1, "fcc": 4, "bt470bg": 5, "smpte170m": 6, "smpte240m": 7, "ycgco": 8, "bt2020nc": 9, "bt2020c": 10},
}

def main(video, *, qscale = 4, gop = 12, search = 64, keep_range = False, frames = None, region = None):
    """Compress a video as MPEG-2, with I and P pictures.

    The result is an elementary stream in the Main profile, which has no sound.

    Inputs:
        video: progressive 8-bit 4:2:0, or grey

    Options:
        qscale: how coarse the quantiser is, from 1 (best) to 31 (smallest)
        gop: the frames from one I picture to the next; 1 gives only I pictures
        search: the longest motion between two frames, 1 to 128 pixels
        keep_range: code full-range samples as they are, though players will take them for limited
        frames: code only frames A:B, as a video of their own
        region: code only this WxH+X+Y of each frame

    Outputs:
        stream: the bytes of a .m2v file
        reconstruction: the frames that a decoder makes of them
        split: the frames that were coded, beside those
    """
    for flag, n, most in [("--qscale", qscale, 31), ("--gop", gop, 1 << 20), ("--search", search, 128)]:
        if n < 1 or n > most:
            fail("%s must be a whole number from 1 to %d, not %d" % (flag, most, n))
    video = carried(crop_region(video, region) if region else video, keep_range)
    header = dict(width = video.width, height = video.height, aspect = aspect_of(video), **rate_of(video))
    warn_of_limits(**header)
    coding = dict(qscale = qscale, gop = gop, search = search)
    made = {}
    small = scale(video.y, size = "%dx%d" % ((video.width + 3) // 4, (video.height + 3) // 4), method = "area")
    guide, _ = motion_search(small, delay(small, fill = "edge"), search = (search + 3) // 4)

    def code(decoded):
        old = delay(decoded)

        # Each frame's search starts from the vectors of the one before. The first two calls only give their type.
        like = mpeg2_search(video.y, video.y, motion_search(video.y, video.y, search = 0)[0], guide, **coding)
        vectors = feedback(like, lambda found: mpeg2_search(video.y, old.y, delay(found, fill = "zero"), guide, **coding))
        codes = mpeg2_range(vectors)
        y, u, v, modes, levels = mpeg2_transform(video.y, video.u, video.v, old.y, old.u, old.v, vectors, codes, **coding)
        made.update(modes = modes, levels = levels, codes = codes)
        return video.replace(y = y, u = u, v = v)

    decoded = feedback(video, code)
    every = greater_equal(crop(video.y, x = (0, 1), y = (0, 1)), 0)
    stream = mpeg2_slices(more = delay(every, by = -1, fill = "zero"), qscale = qscale, gop = gop, **(made | header | colours_of(video)))
    return {"stream": stream.with_tags(["coded=m2v"]), "reconstruction": decoded, "split": side_by_side(video, decoded)}

def carried(video, keep_range):
    """Returns the planes to code, or stops with the step that would make them."""
    if len(video.shape) != 3 or video.dtype not in ("u8", "u16") or video.depth < 8:
        fail("it takes a video, not %s" % video)
    progressive(video, "encode")
    if video.depth != 8 or video.r or video.a or video.u and video.subsampling != (2, 2):
        fail("MPEG-2's Main profile holds only 8-bit 4:2:0 with no alpha; convert the video first, as with: ffmpeg -i IN -pix_fmt yuv420p OUT.y4m")
    if any([n > 16383 or n % 4096 == 0 for n in (video.width, video.height)]):
        fail("MPEG-2 holds no side of 16,384 pixels or more, nor a multiple of 4,096, and the video is %dx%d; " % (video.width, video.height) +
             "resize it first, as with: accelnode run scale IN -o OUT.y4m --size 1920x1080")
    ranges = [tag.upper() for tag in video.tags if tag.startswith("XCOLORRANGE=")]
    full = ranges[-1] == "XCOLORRANGE=FULL" if ranges else not video.u
    tags = [tag for tag in video.tags if not tag.startswith(("C", "XYSCSS=", "XCOLORRANGE="))]
    video = video.replace(params = None, checksum = None)
    if not video.u:
        video = to_yuv(video, range = "full" if full else "limited")
    if full and not keep_range:
        print("MPEG-2 has no full range, so the samples are scaled to the limited one; --keep-range codes them as they are")
        video = video.replace(y = lookup(video.y, scaled(219, 0, 16)), u = lookup(video.u, scaled(224, 128, 128)), v = lookup(video.v, scaled(224, 128, 128)))
    return video.with_tags(tags + ["C420mpeg2", "XCOLORRANGE=" + ("FULL" if full and keep_range else "LIMITED")])

def scaled(span, old, new):
    """Returns the table that shrinks 255 steps to span, and takes the sample old to new."""
    return [new + ((n - old) * span + 127) // 255 for n in range(256)]

def ratio_in(video, letter, unknown):
    ratios = [[int(n) for n in tag[1:].split(":")] for tag in video.tags if tag.startswith(letter)]
    return ratios[-1] if ratios and min(ratios[-1]) > 0 else unknown

def rate_of(video):
    """Returns the rate as the header gives it. One within a 100,000th counts, so 29.97 does."""
    frames, seconds = ratio_in(video, "F", (25, 1))
    for over in range(1, 33):
        for times in range(1, 5):
            for i, rate in enumerate(RATES):
                if abs(rate * times * seconds - frames * 1001 * over) * 100000 <= frames * 1001 * over:
                    return dict(rate = i + 1, times = times, over = over)
    fail("MPEG-2 has no rate of %d/%d frames a second; change it first, as with: accelnode run interpolate IN -o OUT.y4m --fps 30" % (frames, seconds))

def aspect_of(video):
    """Returns the number of the nearest shape, which must be within 3%."""
    wide, high = ratio_in(video, "A", (1, 1))
    square = video.width / video.height
    shape = square * wide / high
    off, i = min([(abs(known / shape - 1), i) for i, known in enumerate([square] + SHAPES)])
    if off > 0.03:
        fail("MPEG-2 holds square pixels, or a picture of 4:3, 16:9 or 2.21:1, and these pixels are %d:%d; " % (wide, high) +
             "make them square first, as with: accelnode run scale IN -o OUT.y4m --size %dx%d" % ((video.width * wide + high // 2) // high, video.height))
    return i + 1

def colours_of(video):
    stated = [tag.partition("=") for tag in video.tags]
    return {kind: COLOURS[kind][name] for kind, _, name in stated if name in COLOURS.get(kind, {})}

def warn_of_limits(width, height, aspect, rate, times, over):
    samples = (width + 15) // 16 * ((height + 15) // 16) * 256 * RATES[rate - 1] * times // (1001 * over)
    if width > 1920 or height > 1152 or samples > 62668800 or times != over or aspect == 4:
        print("this size, shape or rate is outside MPEG-2's Main profile, which has square pixels, 4:3 or 16:9, the usual rates from " +
              "23.976 to 60, and ends at about 1920x1080 at 30; software plays the stream, but hardware may not")
