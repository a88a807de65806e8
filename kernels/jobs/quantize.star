examples = {"vectors": ("f32", [100000, 32]), "codebook": ("f32", [256, 32])}

def main(vectors, codebook):
    """Find the nearest code for each vector.

    Distance is Euclidean, and the lowest index wins among equals. A vector with
    no finite distance, such as one that holds a NaN, gets code -1.

    Inputs:
        vectors: numbers [count, length]; more axes may come before the last
        codebook: numbers [codes, length]

    Outputs:
        codes: int32 [count]: the index of each vector's code
        distances: float [count]: the squared distance to that code
    """
    codes, distances = nearest_code(vectors, codebook)
    return {"codes": codes, "distances": distances}
