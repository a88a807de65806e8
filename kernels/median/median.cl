// The host defines SAMPLES; OFFSET(i, v), the bytes from the start of a window
// in view v to its sample i; word, the unsigned type of a lane; and ALWAYS and
// NEGATIVE, the bits that turn a lane into its key.

#define FLIP(v) ((v) ^ ((v) >> (IN0_BITS - 1) ? NEGATIVE : 0))
#define KEY(i) (word)(FLIP(*(global const word *)(first + OFFSET(i, in))) ^ ALWAYS)

#if SAMPLES % 2 && SAMPLES > 1 && SAMPLES <= 27
#define HELD (SAMPLES / 2 + 2)
#define ORDER(a, b) { word less = min(a, b); b = max(a, b); a = less; }

// Of any HELD samples, neither the least nor the greatest is needed. So drop
// both, and take in one more.
INLINE word middle(view in, global const uchar *first) {
    word v[HELD];
#pragma unroll
    for (int i = 0; i < HELD - 1; i++)
        v[i] = KEY(i);
#pragma unroll
    for (int low = 0; low < HELD - 2; low++) {
        v[HELD - 1] = KEY(HELD - 1 + low);
#pragma unroll
        for (int i = 1; i < HELD; i++)
            if (i > low)
                ORDER(v[low], v[i])
#pragma unroll
        for (int i = 1; i < HELD - 1; i++)
            if (i > low)
                ORDER(v[i], v[HELD - 1])
    }
    return v[HELD - 2];
}
#else
// A bit of the key is set if at most half of the samples lie below what that gives.
INLINE word middle(view in, global const uchar *first) {
    word found = 0;
    for (word bit = (word)1 << (DEPTH - 1); bit; bit >>= 1) {
        int below = 0;
        for (int i = 0; i < SAMPLES; i++)
            below += KEY(i) < (found | bit);
        if (below <= SAMPLES / 2)
            found |= bit;
    }
    return found;
}
#endif

KERNEL(median) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    for (int lane = 0; lane < IN0_LANES; lane++) {
        word v = middle(INPUT(0), (global const uchar *)(IN(0, p) + lane)) ^ ALWAYS;
        ((global word *)OUT(0, p))[lane] = FLIP(v);
    }
}
