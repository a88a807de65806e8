def main(input, *, rate = ""):
    """Move samples between formats, unchanged.

    The extension of the output picks its format. Sound is an array of [samples,
    channels], and grey video one of [frames, height, width]. A colour picture is
    [height, width, 3 or 4], and several are [frames, height, width, 3 or 4].
    A name such as f%04d.png stands for a numbered picture for each frame.

    Inputs:
        input: a video, a picture, sound or an array

    Options:
        rate: label sound with HZ, or video with frames a second, such as 30000/1001

    Outputs:
        out: all of the input
        y: its luma or grey plane
        u: its blue chroma, if it is YUV
        v: its red chroma, if it is YUV
        r: its red plane, if it is RGB
        g: its green plane, if it is RGB
        b: its blue plane, if it is RGB
        a: its alpha plane, if it has one
    """
    if rate:
        input = input.with_tags(rated(input, rate))
    if type(input) == "stream":
        samples = input.dtype in ("u8", "u16") and input.depth >= 8
        if samples and len(input.shape) in (3, 4) and input.shape[-1] in (3, 4):
            input = as_pixels(input).with_tags(input.tags)
        return {"out": input}
    outputs = {"out": input}
    for name in "yuvrgba".elems():
        if getattr(input, name):
            outputs[name] = getattr(input, name).with_tags(input.tags)
    return outputs

def rated(input, rate):
    """Returns the input's tags with another rate."""
    sound = len(input.shape) <= 2
    parts = rate.split("/")
    if len(parts) > (1 if sound else 2) or not all([p.isdigit() and 0 < int(p) and int(p) < 1 << 31 for p in parts]):
        fail("--rate takes a whole number above 0%s, not %r" % ("" if sound else " or a ratio such as 30000/1001", rate))
    prefix = "rate=" if sound else "F"
    text = ":".join([str(int(p)) for p in (parts if sound else (parts + ["1"])[:2])])
    return [prefix + text] + [tag for tag in input.tags if not tag.startswith(prefix)]
