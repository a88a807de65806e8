def main(data, *, plane = None, bins = None, range = None):
    """Count how often each value occurs.

    Inputs:
        data: a video, a picture or an array

    Options:
        plane: the plane to count, such as u; by default the first
        bins: the number of equal bins; by default one for each value, up to 16 bits
        range: LOW,HIGH: the values that the bins cover, both included

    Outputs:
        counts: uint64 [bins]
    """
    if plane != None and (plane not in list("yuvrgba".elems()) or not getattr(data, plane)):
        fail("--plane must name a plane of the input, not %r" % plane)
    if bins != None and (type(bins) != "int" or bins < 1 or bins > 65536):
        fail("--bins must be a whole number from 1 to 65536, not %r" % bins)
    if range != None and (bins == None or str(range).count(",") != 1):
        fail("--range takes LOW,HIGH and needs --bins, as in --bins 10 --range 0,1")
    ends = None if range == None else [float(end.strip()) for end in range.split(",")]
    return {"counts": histogram(getattr(data, plane) if plane else data.planes[0], bins = bins, range = ends)}
