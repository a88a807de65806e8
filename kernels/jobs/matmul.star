examples = {"a": ("f32", [512, 6000]), "b": ("f32", [6000, 512])}

# A long k is taken in steps of this many runs of 256, so that no step needs
# whole rows of a and columns of b. The bytes are the same.
STEP = 4
LONG = 4096

def main(a, b):
    """Multiply two matrices, in float32.

    Numbers of other types are rounded to float32 first. The matrices and their
    product may all be larger than memory.

    Inputs:
        a: numbers [m, k]
        b: numbers [k, n]

    Outputs:
        product: float32 [m, n]
    """
    a, b = cast(a, "f32"), cast(b, "f32")
    if a.shape[-1] <= LONG:
        return {"product": matmul(a, b)}
    sums = feedback(matmul(a, b, step = STEP), lambda sums: matmul_onto(a, b, delay(sums, fill = "zero"), step = STEP))
    return {"product": last(sums, dim = "")}
