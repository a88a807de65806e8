examples = {"table": ("u8", [256])}

def main(samples, table):
    """Map every sample through a table.

    Inputs:
        samples: a video, a picture or an array of integers
        table: an array of one dimension, whose entry n replaces the sample n

    Outputs:
        out: the entries; those for a video are rounded and limited to its depth
    """
    if type(samples) == "video":
        table = cast(table, samples)
    return lookup(samples, table)
