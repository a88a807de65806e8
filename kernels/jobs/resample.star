examples = {"sound": ("i16", [441000, 2], ["rate=44100"])}

def main(sound, *, rate = 48000, source = 0):
    """Convert sound to another sample rate.

    The result has no delay. It is flat up to 90% of the lower Nyquist frequency,
    and whatever would alias is at least 90 dB down.

    Inputs:
        sound: a WAV file, or an array with time as its first axis

    Options:
        rate: the new rate in Hz
        source: the old rate in Hz, for an array; by default, the sound's own

    Outputs:
        out: sound of the same type, with ⌈samples × rate / source⌉ samples
    """
    return resample(sound, rate = rate, source = source or sound.rate or 0)
