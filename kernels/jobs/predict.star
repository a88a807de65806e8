def main(video, *, block = 16, search = 16):
    """Predict each frame from the one before it.

    The search is exact: each vector has the least sum of absolute differences
    in its range. Among equals the zero vector wins, else the most negative dy,
    then the most negative dx. Before frame 0 comes a mid-grey frame.

    Inputs:
        video: 8 to 16 bits, in any chroma format

    Options:
        block: the side of a block in luma pixels: 4, 8, 16, 32 or 64
        search: the greatest offset tried in each direction, 0 to 128

    Outputs:
        vectors: int16 [frames, rows, cols, 2]: each block's dx and dy
        cost: uint32 [frames, rows, cols]: the sum at each block's vector
        prediction: video: each block copied from the frame before
        residual: Y4M video: (frame - prediction + mid-grey) mod 2^depth
        flow: video or PNG: the vectors drawn over the picture
    """
    if video.r:
        video = to_yuv(video, chroma = "444")
    old = delay(video, fill = "grey")
    vectors, cost = motion_search(video.y, old.y, block = block, search = search)
    prediction = compensate(old, vectors, block = block, reach = search)
    drawn = {
        name: draw_flow(getattr(video, name), vectors, block = block, reach = search, channel = channel)
        for channel, name in enumerate(["y", "u", "v"])
        if getattr(video, name)
    }
    return {
        "vectors": vectors,
        "cost": cost,
        "prediction": prediction,
        "residual": subtract(video, prediction).replace(checksum = checksum(video)),
        "flow": video.replace(checksum = None, **drawn),
    }
