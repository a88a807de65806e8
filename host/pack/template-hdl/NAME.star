def main(video, *, lift = 0):
    """Blur and brighten every plane of an 8-bit video, or an array of such samples."""
    return {"out": NAME(video, lift = lift)}
