examples = {"vectors": ("f32", [100000, 32]), "codebook": ("f32", [256, 32])}

def main(vectors, codebook = None, *, train = None, rounds = 300, tolerance = 0.0001):
    """Find the nearest code for each vector, and make the codebook if asked.

    Distance is Euclidean, and the lowest index wins among equals. A vector with
    no finite distance, such as one that holds a NaN, gets code -1.

    Inputs:
        vectors: numbers [count, length]; more axes may come before the last
        codebook: numbers [codes, length]; with --train, the codes to start from

    Options:
        train: make a codebook of this many codes, by k-means
        rounds: the most rounds of training
        tolerance: training stops when a round lowers the total distance by no more than this share

    Outputs:
        codes: int32 [count]: the index of each vector's code
        distances: float [count]: the squared distance to that code
        codebook: [codes, length]: the codes that were used
        counts: int64 [codes]: how many vectors each code got
    """
    if train != None:
        if type(train) != "int" or train < 1:
            fail("--train must be a whole number of codes, from 1, not %r" % train)
        if type(vectors) == "video":
            fail("--train takes an array, not a video or a picture; first make an npy file of it with convert")
        if not codebook:
            codebook = seed_codebook(vectors, codes = train)
        elif codebook.shape[0] not in (train, None):
            fail("--train is %d, but the codebook to start from has %d codes; make them equal, or leave the codebook out" % (train, codebook.shape[0]))
        codebook = train_codebook(vectors, codebook, rounds = rounds, tolerance = tolerance)
    elif not codebook:
        fail("--train K is needed to make a codebook, since none is given")
    codes, distances = nearest_code(vectors, codebook)
    outputs = {"codes": codes, "distances": distances, "codebook": codebook}
    if type(codes) == "stream":
        totals = sum(code_sums(vectors, codebook, codes, distances), axis = range(len(codes.shape)))
        outputs["counts"] = cast(crop(totals, total = (0, codebook.shape[0])), "i64")
    return outputs
