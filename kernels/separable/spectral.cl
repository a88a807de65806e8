// These are the butterflies of package fourier.

#define TIME (RANK - 1)
#define EACH(i, n) for (int i = get_local_id(0); i < (n); i += GROUP_X)

typedef struct {
    work re, im;
} number;

INLINE number times(number a, number b) { return (number){fma(-a.im, b.im, a.re * b.re), fma(a.im, b.re, a.re * b.im)}; }
INLINE number plus(number a, number b) { return (number){a.re + b.re, a.im + b.im}; }
INLINE number minus(number a, number b) { return (number){a.re - b.re, a.im - b.im}; }
INLINE number exchanged(number a) { return (number){a.im, a.re}; }

// stage does the butterflies between values that are span apart.
INLINE void stage(TILE, global number *x, int span, bool forward) {
    global const work *twiddles = (global const work *)TABLE;
    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH(j, N / 2) {
        int low = j & (span - 1), i = 2 * j - low, k = low * (N / 2 / span);
        number a = x[i], b = x[i + span], w = {twiddles[k], twiddles[PLANE + k]};
        if (!forward)
            b = exchanged(times(exchanged(b), w));
        x[i] = plus(a, b);
        x[i + span] = forward ? times(minus(a, b), w) : minus(a, b);
    }
}

INLINE void transform(TILE, global number *x, bool forward) {
#pragma nounroll
    for (int run = 1; run < N; run *= 2)
        stage(PASS_TILE, x, forward ? N / 2 / run : run, forward);
    barrier(CLK_GLOBAL_MEM_FENCE);
}

INLINE position at_time(position p, long t) {
    p.at[TIME] = t;
    return p;
}

// The first groups, one for each slot of scratch, share out every block of every channel.
KERNEL(spectral) {
    position p = GROUP();
    long offset = p.at[TIME] - BOX_LO(TIME), channels = 1;
    long slot = offset / N, slots = min((BOX_HI(TIME) - BOX_LO(TIME) + N - 1) / N, (long)SLOTS);
    bool idle = offset % N != 0 || slot >= slots;
    for (int d = 0; d < TIME; d++) {
        channels *= BOX_HI(d) - BOX_LO(d);
        idle |= p.at[d] != BOX_LO(d);
    }
    if (idle)
        return;
    global number *taps = (global number *)SCRATCH + slot * 2 * N, *x = taps + N;
    EACH(k, N) taps[k] = (number){k < IN1_EXTENT0 ? (work)((global const in1_t *)INPUT(1).data)[k] * INVERSE_N : 0, 0};
    transform(PASS_TILE, taps, true);

    for (long job = BOX_LO(TIME) / N * channels + slot; job / channels * N < BOX_HI(TIME); job += slots) {
        long start = job / channels * N, rest = job % channels;
        for (int d = 0; d < TIME; d++) {
            p.at[d] = BOX_LO(d) + rest % (BOX_HI(d) - BOX_LO(d));
            rest /= BOX_HI(d) - BOX_LO(d);
        }
        EACH(i, N) x[i] = (number){sample(PASS_TILE, at_time(p, start - N / 2 + i)), sample(PASS_TILE, at_time(p, start + i))};
        transform(PASS_TILE, x, true);
        EACH(i, N) x[i] = times(x[i], taps[i]);
        transform(PASS_TILE, x, false);
        EACH(i, N) {
            if (start + i >= BOX_LO(TIME) && start + i < BOX_HI(TIME))
                *OUT(0, at_time(p, start + i)) = narrow(i < N / 2 ? x[i + N / 2].re : x[i].im);
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
