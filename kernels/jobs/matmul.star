examples = {"a": ("f32", [1024, 1024]), "b": ("f32", [1024, 1024])}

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
    return {"product": matmul(cast(a, "f32"), cast(b, "f32"))}
