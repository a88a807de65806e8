// What the kernels share. Each function does what its namesake in Go does.

#define FRAME(p) ((p).at[2])

INLINE int lowest(long i) { return -min(32 * i, 2L * ARG_SEARCH - 1); }

INLINE int highest(long i, long size) { return min(2 * max(size - 16 * (i + 1), 0L), 2L * ARG_SEARCH - 1); }

INLINE int2 within(int2 v, int2 lo, int2 hi) { return min(max(v, lo), hi); }

INLINE int2 vector_at(global const short *at) { return (int2)(at[0], at[1]); }

// predict returns the sample to which a vector leads from another.
INLINE int predict(global const uchar *from, long stride, int2 v) {
    from += (v.y >> 1) * stride + (v.x >> 1);
    long right = v.x & 1, down = (v.y & 1) * stride;
    return (from[0] + from[right] + from[down] + from[right + down] + 2) >> 2;
}
