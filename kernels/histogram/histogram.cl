// The host defines WIDTH and SCALE of the bins; SIDES, those of a block; and
// SIZES, those of the stream's inner dimensions.

#define OUTER (RANK - 2)

INLINE int find(double v) {
    if (!(v >= ARG_LOW_F64 && v <= ARG_HIGH_F64))
        return -1;
    int i = min((int)((v - ARG_LOW_F64) * SCALE), ARG_BINS - 1);
    if (v < i * WIDTH + ARG_LOW_F64)
        return i - 1;
    return i + (i + 1 < ARG_BINS && v >= (i + 1) * WIDTH + ARG_LOW_F64);
}

// A group counts one block.
KERNEL(count_bins) {
    position p = GROUP();
    global uint *counts = OUT(0, p);
    for (int i = get_local_id(0); i < ARG_BINS; i += GROUP_X)
        counts[i] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);

    const long sizes[] = {SIZES};
    const int whole[] = {SIDES};
    int sides[OUTER + 1], samples = 1;
    for (int d = 0; d <= OUTER; d++) {
        sides[d] = d < OUTER ? min((long)whole[d], sizes[d] - p.at[d + 1] * whole[d]) : whole[d];
        samples *= sides[d];
    }
    // As on the host, the stream ends at the first position that is not present.
    local int end;
    if (get_local_id(0) == 0)
        end = whole[OUTER];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < whole[OUTER]; i += GROUP_X)
        if (!IN(1, p)[i])
            atomic_min(&end, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    samples = samples / whole[OUTER] * end;

    for (int i = get_local_id(0); i < samples; i += GROUP_X) {
        global const uchar *at = (global const uchar *)IN(0, p);
        for (int d = 0, rest = i; d <= OUTER; rest /= sides[d], d++)
            at += rest % sides[d] * INPUT(0).stride[d];
        int bin = find(*(global const in0_t *)at);
        if (bin >= 0)
            atomic_inc(counts + bin);
    }
}
