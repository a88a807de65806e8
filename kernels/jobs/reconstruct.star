WRONG = (
    "the rebuilt picture does not match its checksum; give the whole residual " +
    "and the vectors from one run of predict, with the same --block"
)

def main(residual, vectors, *, block = 16):
    """Rebuild a video exactly from the residual and vectors that predict wrote.

    Each frame is checked against the checksum in the residual before it is
    written, so wrong inputs give an error, never a wrong picture.

    Inputs:
        residual: the Y4M residual from predict, from frame 0 and uncropped
        vectors: its vectors, none longer than 128

    Options:
        block: the block size that predict was given

    Outputs:
        video: the frames that predict was given
    """
    if not residual.checksum:
        fail("the residual has no checksums on its FRAME lines; " +
             "give the Y4M file just as predict wrote it, since other programs drop them")
    field = as_vectors(vectors, reach = 128)

    def rebuild(frames):
        return add(residual, compensate(delay(frames, fill = "grey"), field, block = block, reach = 128))

    frames = feedback(residual, rebuild)

    # A frame is written with its parameters, so it waits for this check.
    return {"video": frames.replace(params = verify(residual.params, residual.checksum, checksum(frames), message = WRONG))}
