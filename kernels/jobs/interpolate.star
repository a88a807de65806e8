def main(video, *, fps = None, factor = None, block = 16, search = None):
    """Change the frame rate, making new frames by following the motion.

    Old frames that fall on a new frame's time pass through unchanged, and the
    duration stays the same to within one new frame. Across a cut, a frame is
    repeated. With neither --fps nor --factor, the rate is doubled.

    Inputs:
        video: progressive, of 8 to 16 bits, in any chroma format

    Options:
        fps: the new rate, such as 60, 59.94 or 60000/1001
        factor: the new rate as a multiple of the old, such as 2, 2.5 or 5/2
        block: the side of a block in luma pixels: 8 or 16
        search: the longest motion between two frames, 1 to 512 pixels; by default a 15th of the longer side

    Outputs:
        video: the video at the new rate
        split: the old frames, repeated to the new rate, beside the new
    """
    progressive(video, "interpolate")
    if fps != None and factor != None:
        fail("--fps and --factor both set the rate; give one of them")
    if search != None and (type(search) != "int" or search < 1 or search > 512):
        fail("--search must be a whole number from 1 to 512, not %r" % search)
    old = rate_of(video, "F", (25, 1))
    if fps != None:
        new = broadcast_rate(ratio_of("--fps", fps))
    else:
        times = ratio_of("--factor", 2 if factor == None else factor)
        new = lowest(old[0] * times[0], old[1] * times[1])
    steady = [] if fps == None else ["steady=%d:%d" % new]
    slowest = rate_of(video, "variable=", None)
    if steady and slowest:
        # Each gap is cut into equal parts, as many as the longest needs. The output then takes the nearest.
        parts = min(parts_for(new, slowest), 4 * parts_for(new, old), 1000)
        new = lowest(old[0] * parts, old[1])
    take, give = lowest(old[0] * new[1], old[1] * new[0])
    if max(take, give, *new) > 1 << 30 or take > 1000 * give or give > 1000 * take:
        fail("%s must be within 1000 times the old rate of %d/%d, with fewer digits" % ((("--factor" if fps == None else "--fps"),) + old))
    tags = ["F%d:%d" % new] + steady + [tag for tag in video.tags if not tag.startswith(("F", "steady=", "variable=")) and tag != "single"]
    video = video.replace(params = None, checksum = None).with_tags(tags)

    # The motion of the old frames is found at half size, and refined at full size for each new one.
    levels = pyramid((to_yuv(video, chroma = "444") if video.r else video).y)
    half = None if search == None else (search + 1) // 2
    forward, forward_cost, cut = track(levels[1:], to = 1, block = block, search = half, precision = 2)
    backward, backward_cost, _ = track(levels[1:], at = 1, to = 0, block = block, search = half, precision = 2)
    vectors, share = motion_between(
        levels[0],
        following(levels[0]),
        forward,
        backward,
        forward_cost,
        backward_cost,
        cut,
        block = block,
        gain = 2,
        take = take,
        give = give,
    )
    repeated = repeat_frames(video, take = take, give = give)
    result = repeated if give == 1 else warp_between(video, following(video), vectors, share, take = take, give = give)
    return {"video": result, "split": side_by_side(repeated, result)}

def following(video):
    return delay(video, by = -1, fill = "edge")

def rate_of(video, prefix, unknown):
    """Returns the frames and seconds of the rate in a tag."""
    rates = [[int(n) for n in tag[len(prefix):].split(":")] for tag in video.tags if tag.startswith(prefix)]
    return lowest(*rates[-1]) if rates and min(rates[-1]) > 0 else unknown

def parts_for(new, old):
    """Returns new / old, rounded up unless it is just past a whole number."""
    return max(int(new[0] * old[1] / (new[1] * old[0]) + 0.9), 1)

def ratio_of(flag, given):
    """Reads a number such as 60, 2.5 or 60000/1001 exactly."""
    top, slash, bottom = str(given).replace(":", "/").partition("/")
    whole, _, decimals = top.strip().partition(".")
    parts = [whole + decimals, bottom.strip() if slash else "1"]
    if not all([part and not part.strip("0123456789") and part.strip("0") for part in parts]):
        fail("%s must be a positive number or a ratio such as 5/2, not %r" % (flag, given))
    return lowest(int(parts[0]), int(parts[1]) * int("1" + "0" * len(decimals)))

def broadcast_rate(rate):
    """Takes 23.976, 29.97, 59.94 and their like for the rates that they stand for."""
    for nominal in (24, 30, 48, 60, 120, 240):
        if rate[1] in (25, 50, 100, 125, 250, 500, 1000) and abs(rate[0] / rate[1] - nominal / 1.001) < 0.005:
            return nominal * 1000, 1001
    return rate

def lowest(top, bottom):
    a, b = top, bottom
    while b:
        a, b = b, a % b
    return top // a, bottom // a
