// The host defines BLOCK, the samples to combine; DIM, along which they lie;
// WAYS, the running results that they are dealt into; and IDENTITY.

#if ARG_OP == ARG_OP_SUM
#define COMBINE(a, b) ((a) + (b))
#elif IN0_FLOAT && ARG_OP == ARG_OP_MIN
#define COMBINE(a, b) (isnan(a) || (a) < (b) || ((a) == (b) && signbit(a)) ? (a) : (b))
#elif IN0_FLOAT
#define COMBINE(a, b) (isnan(a) || (a) > (b) || ((a) == (b) && signbit(b)) ? (a) : (b))
#elif ARG_OP == ARG_OP_MIN
#define COMBINE min
#else
#define COMBINE max
#endif

KERNEL(fold) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    long pitch = INPUT(0).stride[DIM];
    for (int lane = 0; lane < IN0_LANES; lane++) {
        global const uchar *first = (global const uchar *)(IN(0, p) + lane);
        out0_t partial[WAYS];
        for (int i = 0; i < WAYS; i++)
            partial[i] = IDENTITY;
        for (int k = 0; k < BLOCK; k += WAYS)
            for (int i = 0; i < WAYS; i++)
                if (k + i < BLOCK) {
                    out0_t v = *(global const in0_t *)(first + (k + i) * pitch);
                    partial[i] = COMBINE(partial[i], v);
                }
        for (int n = WAYS / 2; n > 0; n /= 2)
            for (int i = 0; i < n; i++)
                partial[i] = COMBINE(partial[i], partial[i + n]);
#if !OUT0_FLOAT
        OUT(0, p)[lane] = partial[0];
#elif OUT0_BITS == 32
        OUT(0, p)[lane] = canonical32(partial[0]);
#else
        OUT(0, p)[lane] = canonical64(partial[0]);
#endif
    }
}
