#define WIDTH IN1_EXTENT0
#define SUMS (GROUP_APPS_X / GROUP_X) // of each work-item, a group's width apart

#if IN0_FLOAT && IN0_BITS == 32 && OUT0_FLOAT && OUT0_BITS == 32
typedef float sum_t;
#define ADD_TERM(sum, sample, weight) fma(sample, weight, sum)
#else
typedef double sum_t;
#define ADD_TERM(sum, sample, weight) ((sum) + (sample) * (weight))
#endif

INLINE out0_t result(sum_t sum) {
#if OUT0_FLOAT && OUT0_BITS == 32
    return canonical32((float)sum);
#elif OUT0_FLOAT
    return canonical64(sum);
#else
    if (OUT0_BITS <= 16)
        return fabs(sum) < 0x1p31 ? (int)sum : 0;
    if (sum >= -0x1p63 && sum < 0x1p63)
        return (long)sum;
    return sum > 0 && sum < 0x1p64 ? (ulong)sum : 0;
#endif
}

KERNEL(convolve) {
    position p = GROUP();
    p = with_xy(p, p.at[0] + get_local_id(0), p.at[1] + get_local_id(1));
    if (!INSIDE(p))
        return;
    view in = INPUT(0), weights = INPUT(1);
    global const uchar *corner = (global const uchar *)IN(0, p);
    sum_t sums[SUMS];
    int across[SUMS]; // a sum past the tile's end repeats the last
#pragma unroll
    for (int i = 0; i < SUMS; i++) {
        sums[i] = 0;
        across[i] = min((long)i * GROUP_X, BOX_HI(0) - 1 - p.at[0]);
    }
    int at[DIMS] = {0}; // of a row of the window
    for (int row = 0; row < ROWS; row++) {
        long from = 0, flipped = 0;
        int carry = 1;
#pragma unroll
        for (int d = 1; d < RANK; d++) {
            from += at[d] * in.stride[d];
            flipped += (weights.len[d] - 1 - at[d]) * weights.stride[d];
            at[d] += carry;
            carry = at[d] == weights.len[d];
            at[d] = carry ? 0 : at[d];
        }
        global const in0_t *samples = (global const in0_t *)(corner + from);
        for (int x = 0; x < WIDTH; x++) {
            in1_t weight = ((global const in1_t *)(weights.data + flipped))[WIDTH - 1 - x];
            if (weight > NEGLIGIBLE || weight < -NEGLIGIBLE) {
#pragma unroll
                for (int i = 0; i < SUMS; i++)
                    sums[i] = ADD_TERM(sums[i], (sum_t)samples[x + across[i]], (sum_t)weight);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < SUMS; i++)
        if (across[i] == i * GROUP_X)
            OUT(0, p)[i * GROUP_X] = result(sums[i]);
}
