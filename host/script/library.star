# Built-in functions for video. library.go lists them, and docs/scripts.md describes them.

def pyramid(luma):
    if len(luma.planes) != 1 or len(luma.shape) != 3 or luma.dtype not in ("u8", "u16") or luma.depth < 8:
        fail("pyramid: it takes one plane of 8 to 16 bits, such as video.y, not %s" % luma)
    level = luma.planes[0]
    if level.depth > 8:
        level = cast(level >> (level.depth - 8), "u8")
    levels = [blur(level, sigma = 0.66)]
    for _ in range(6):
        level = scale(level, size = "%dx%d" % ((level.width + 1) // 2, (level.height + 1) // 2), method = "bilinear")
        levels.append(level)
    return levels

def track(levels, to = -1, at = 0, block = 16, search = None, precision = 4):
    sides = [max(level.width, level.height) for level in levels]
    if search == None:
        search = min(max((sides[0] + 119) // 120 * 8, 16), 256)
    if type(search) != "int" or search < 1 or search > 512:
        fail("--search must be a whole number from 1 to 512, not %r" % search)
    if type(block) != "int" or block not in (8, 16):
        fail("--block must be 8 or 16, not %r" % block)

    # The exhaustive search at the top is over about 100 pixels across, and a short way.
    reach = [(search + (1 << n) - 1) >> n for n in range(len(levels))]
    top = max([1] + [n for n in range(1, len(levels)) if sides[n] >= 80 or reach[n - 1] > 16])

    # The top two levels are searched by their detail, so that a change of light does not mislead.
    broad = [blur(level, sigma = 2) for level in levels[top - 1:top + 1]]
    detail = [cast(levels[top - 1 + i] - broad[i] + 128, "u8") for i in (0, 1)]

    def follow(to):
        def pair(level):
            return _later(level, at), _later(level, to)

        vectors, cost = motion_search(block = 8, search = reach[top], *pair(detail[1]))

        # What is featureless stands still.
        _, at_rest = motion_search(block = 8, search = 0, *pair(detail[1]))
        vectors = where(less(cost + cost // 4 + 24, at_rest), vectors, 0)
        for n in range(top - 1, -1, -1):
            new, old = pair(detail[0] if n == top - 1 else levels[n])
            vectors, cost = refine_motion(
                new,
                old,
                vectors,
                gain = 8 if n == top - 1 else 2,
                block = block if n == 0 or n == 1 and top > 2 else 8,
                search = reach[n],
                precision = precision if n == 0 else 4 if n == top - 1 else 1,
            )
            if n == top - 1:
                cut = _cut(new, warp(old, vectors), *pair(broad[0]))
        return vectors, cost, cut

    return [follow(each) for each in to] if type(to) == "list" else follow(to)

def _later(stream, by):
    return delay(stream, by = -by, fill = "edge") if by else stream

def _cut(detail, predicted, broad, other):
    """At a cut, motion does not explain the detail, and neither noise nor a fade explains the change."""

    def middle(picture):  # clear of black bars
        x, y = picture.width // 6, picture.height // 6
        return crop(picture, x = (x, picture.width - x), y = (y, picture.height - y))

    def average(samples):
        # Whole rows are the quicker to add up, so those go first.
        return cast(sum(sum(samples, "y", keep = True), "x", keep = True), "f64") / (samples.width * samples.height)

    # Detail is limited, so that a few hard edges do not decide.
    a, b = [clamp(middle(picture) - 128, -12, 12) for picture in (detail, predicted)]
    change = middle(broad) - middle(other)
    strength, missed, size, shift = average(abs(a) + abs(b)), average(abs(a - b)), average(abs(change)), average(change)
    return greater_equal(missed, 0.5 * strength) & (greater(size, 24) | greater(size - abs(shift), 0.5 + 0.25 * strength) | greater(strength, 14))

def _field_order(video):
    orders = [tag[1:] for tag in video.tags if tag in ("It", "Ib", "Im")]
    return orders[-1] if orders else None

def progressive(video, job):
    if _field_order(video):
        fail("the video is interlaced, and %s would mix its fields; deinterlace it first, as with: ffmpeg -i IN -vf bwdif OUT" % job)
    return video

def by_field(video, function):
    if not _field_order(video):
        return function(video)
    tags = [tag for tag in video.tags if tag not in ("It", "Ib", "Im")] + ["Ip"]
    even, odd = [function(_each_plane(video, lambda _, plane: _rows(plane, first)).with_tags(tags)) for first in (0, 1)]
    return _each_plane(video, lambda name, plane: crop(interleave(getattr(even, name), getattr(odd, name)), y = (0, plane.height)))

def _rows(plane, first):
    """Returns every other row. A field that is a row short repeats its last."""
    if first and plane.height > 1:
        plane = crop(plane, y = (1, None))
        if plane.height % 2 == 0:
            plane = concatenate([plane, crop(plane, y = (-2, -1))], "y")
    return decimate(plane, y = 2)

def _each_plane(video, function):
    return video.replace(checksum = None, **{name: function(name, getattr(video, name)) for name in "yuvrgba".elems() if getattr(video, name)})

def side_by_side(before, after):
    # The first picture ends on a whole chroma sample, so it may repeat its last column.
    def join(name, right):
        left = getattr(before, name)
        more = 0 if name in ("u", "v") else -before.width % before.subsampling[0]
        return concatenate([left] + [crop(left, x = (-1, None))] * more + [right], "x")

    return _each_plane(after, join)

def crop_region(video, region):
    width, height, x, y = [int(n) for n in region.replace("x", "+").split("+")]
    chroma = video.u or video
    for start, stop, size, coarse in [(x, x + width, video.width, chroma.width), (y, y + height, video.height, chroma.height)]:
        unit = (size + coarse - 1) // coarse
        if stop > size:
            fail("--region %s reaches past the picture, which is %dx%d" % (region, video.width, video.height))
        if start % unit or stop % unit and stop < size:
            fail("--region %s must align with chroma: use multiples of %d" % (region, unit))
    return crop(video, x = (x, x + width), y = (y, y + height))
