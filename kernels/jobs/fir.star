examples = {"sound": ("i16", [480000, 2], ["rate=48000"]), "taps": ("f32", [63])}

def main(sound, taps):
    """Filter sound with a finite impulse response.

    Each channel becomes SciPy's lfilter(taps, 1, channel), so the result is as
    long as the sound. Whole samples are rounded, and clip at full scale.

    Inputs:
        sound: a WAV file, or an array with time as its first axis
        taps: an array of shape (n,), with n up to 1048576

    Outputs:
        out: sound of the same type, rate and length
    """
    return fir(sound, taps)
