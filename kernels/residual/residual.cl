// residual computes a + SIGN × b + grey, modulo 2^depth.
KERNEL(residual) {
    column c = COLUMN();
    EACH_ROW(y, c) {
        uint4 a = LOAD_ROW(0, c, y), b = LOAD_ROW(1, c, y);
        // Work on all the samples of a word at once. With their top bits set
        // aside, none carries into the next, and adding grey flips that bit.
        const uint ones = IN0_BITS == 8 ? 0x01010101 : 0x00010001;
        const uint top = ones * (IN0_MAX / 2 + 1), rest = top - ones;
#if SIGN > 0
        uint4 out = ((a & rest) + (b & rest)) ^ (~(a ^ b) & top);
#else
        uint4 out = (((a & rest) | top) - (b & rest)) ^ ((a ^ b) & top);
#endif
        STORE_ROW(c, y, out);
    }
}
