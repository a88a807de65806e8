examples = {"a": ("f32", [512, 6000]), "b": ("f32", [6000, 512])}

# A long k is taken in steps, of runs of 256, so that no step needs whole rows of
# a and columns of b. The bytes are the same.
LONG = 4096

# With up to this many rows in a, steps also let b be read once and in order.
FEW = 64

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
    m, k, n = a.shape[0], a.shape[-1], b.shape[-1]
    few = m != None and m <= FEW
    if len(a.shape) != 2 or len(b.shape) != 2 or k <= LONG and not (few and k > 1024 and k * n > 1 << 20):
        return {"product": matmul(a, b)}

    # A step of thin matrices reads about a megabyte.
    step = 4
    if few:
        step = [runs for runs in (1, 4, 16, 64, 256) if runs == 1 or runs * (m + n) <= 1024][-1]
    sums = feedback(matmul(a, b, step = step), lambda sums: matmul_onto(a, b, delay(sums, fill = "zero"), step = step))
    return {"product": last(sums, dim = "")}
