def main(video, *, block = 16, search = None):
    """Follow the true motion between frames, and find the cuts.

    The search is hierarchical, to a quarter of a pixel, and prefers smooth
    motion. Where there is no frame to look in, or it belongs to another scene,
    the vectors are zero.

    Inputs:
        video: progressive, of 8 to 16 bits, in any chroma format

    Options:
        block: the side of a block in luma pixels: 8 or 16
        search: the longest motion between two frames, 1 to 512 pixels; by default a 15th of the longer side

    Outputs:
        vectors: int16 [frames, rows, cols, 2]: dx and dy to each block's place in the frame before, in quarters of a pixel
        forward: the same, to its place in the frame after
        cost: uint16 [frames, rows, cols]: how badly each block matches the frame before
        cuts: int64 [cuts]: the first frame of each new scene, as npy, txt or csv
        flow: video or PNG: the motion in colour, over the picture
        split: the input beside the flow
    """
    video = progressive(video, "motion")
    colour = video if video.u else to_yuv(video, chroma = "444")
    (backward, cost, cut), (forward, _, _) = track(pyramid(video.y or colour.y), to = [-1, 1], block = block, search = search)
    backward = where(cut, 0, backward)
    flow = painted(colour, backward)
    return {
        "vectors": backward.with_tags(["steps=4"]),
        "forward": where(delay(cut, by = -1, fill = "zero"), 0, forward).with_tags(["steps=4", "forward"]),
        "cost": cost,
        "cuts": positions(max(cut, "x", "y")),
        "flow": flow,
        "split": side_by_side(colour, flow),
    }

def painted(video, vectors):
    """Tints a faded picture: dx gives blue or yellow, dy red or green, and speed their strength."""
    grey, (across, down) = 1 << (video.depth - 1), video.subsampling
    dx, dy = lane(vectors, index = 0), lane(vectors, index = 1)
    gain = 0.5 * grey / (sqrt(dx * dx + dy * dy) + 24)
    u, v = [
        resample_chroma(cast(grey + gain * part, video.y), size = "%dx%d" % (video.width, video.height), across = across, down = down)
        for part in (dx, dy)
    ]
    return video.replace(y = (video.y + grey) // 2, u = u, v = v, checksum = None)
