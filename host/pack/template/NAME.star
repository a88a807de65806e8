def main(video, *, radius = 1):
    """Blur every plane of a video, or an array of samples."""
    return {"out": NAME(video, radius = radius)}
