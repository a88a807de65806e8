def main(*, size = "1280x720", length = 100, stars = 150):
    """Render an example scene of moving layers.

    The scene needs no files. To render your own, write a script that calls
    shape, place and over as this one does, and run that; see docs/jobs/composite.md.

    Options:
        size: the canvas, as WxH
        length: the number of frames
        stars: how many small layers drift across the sky

    Outputs:
        video: the scene
    """
    sides = [int(side) if side.isdigit() else 0 for side in size.lower().split("x")]
    if len(sides) != 2 or min(sides) < 64 or max(sides) > 16384:
        fail("--size takes WxH with sides of 64 to 16384, such as 1920x1080, not %r" % size)
    if length < 2 or length > 100000:
        fail("--length takes 2 to 100000 frames, not %d" % length)
    if stars < 0 or stars > 4000:
        fail("--stars takes 0 to 4000, not %d" % stars)
    w, h = sides
    last = length - 1
    unit = min(w, h) / 16

    def disc(diameter, colour, bottom = ""):
        return shape((diameter, diameter), colour, corner = int(diameter) + 1, bottom = bottom)

    # The sky is the canvas. In YUV, it has every sprite converted once, not every frame.
    sky = to_yuv(shape((w, h), "#0b1040", bottom = "#ff9a5a"), chroma = "444")

    layers = []
    star = disc(max(unit / 8, 2), "#ffffffc0")
    for i in range(stars):
        x, y = (i * i * 7919 + i * 613) % w, (i * i * 389 + i * 211) % (h // 2)
        layers.append(place(star, {0: (x, y), last: (x - unit * (1 + i % 3) / 2, y)}, z = 1))

    # The sun sets behind the hills, and the clouds pass in front of it.
    for diameter, colour in [(7, "#ffd06030"), (5.5, "#ffd06050"), (4, "#ffe9a0")]:
        r = diameter * unit / 2
        layers.append(place(disc(2 * r, colour), {0: (0.3 * w - r, 0.3 * h - r), last: (0.55 * w - r, 0.74 * h - r)}, z = 2))
    cloud = shape((6 * unit, 1.2 * unit), "#ffffffb0", corner = h, bottom = "#ffc0a060")
    for x, y, speed in [(0.1, 0.22, 0.3), (0.55, 0.4, -0.3), (0.75, 0.15, -0.15)]:
        layers.append(place(cloud, {0: (x * w, y * h), last: ((x + speed) * w, y * h)}, z = 3))
    for x, y, colour, z in [(-0.15, 0.7, "#3a2f5c", 4), (0.45, 0.74, "#2c2650", 4), (0.1, 0.86, "#17142e", 6)]:
        layers.append(place(shape((0.75 * w, 0.6 * h), colour, corner = h), (x * w, y * h), z = z))

    # A ball has a position for each frame. It bounces between the far hills and the near one.
    bounce = [(t * (w + unit) / last - unit, h - unit - 24 * unit * (4 * t / last % 1) * (1 - 4 * t / last % 1)) for t in range(length)]
    layers.append(place(disc(unit, "#ff5050", "#a01030"), bounce, z = 5))

    return {"video": over(sky, layers, frames = length)}
