// A pass has the step num/den, and a table that starts so many bytes into TABLE.
typedef struct {
    int num, den, taps, table;
} pass;

INLINE global const int *record(TILE, pass s, long i) {
    return (global const int *)(TABLE + s.table + i % s.den * (8 + s.taps * sizeof(work)));
}

// first returns the position of the first tap of result i.
INLINE long first(TILE, pass s, long i) { return i / s.den * s.num + *record(PASS_TILE, s, i); }

INLINE work weight(TILE, global const int *record, int k) {
#if INPUTS == 2
    return ((global const in1_t *)INPUT(1).data)[IN1_EXTENT0 - 1 - k];
#else
    return ((global const work *)(record + 2))[k];
#endif
}

// OUTER defines the function that filters another along dimension d, beyond y.
#define OUTER(name, before, d, s)                                                      \
    INLINE work name(TILE, position p) {                                               \
        global const int *weights = record(PASS_TILE, s, p.at[d]);                     \
        work sum = 0;                                                                  \
        p.at[d] = first(PASS_TILE, s, p.at[d]);                                        \
        for (int k = 0; k < s.taps; k++, p.at[d]++)                                    \
            sum = add_product(sum, before(PASS_TILE, p), weight(PASS_TILE, weights, k)); \
        return sum;                                                                    \
    }
OUTER_PASSES

#define EACH_ROW(r) _Pragma("unroll") for (int r = 0; r < ROWS; r++)

// column does every pass but the one along x, for ROWS results from p down.
// Rows past the end of the tile repeat its last.
INLINE void column(TILE, position p, work sums[ROWS]) {
    long x = p.at[0], last = BOX_HI(1) - 1;
#ifdef PASS1
    global const int *weights[ROWS];
    int start[ROWS];
    long top = first(PASS_TILE, PASS1, p.at[1]);
    EACH_ROW(r) {
        long y = min(p.at[1] + r, last);
        weights[r] = record(PASS_TILE, PASS1, y);
        start[r] = first(PASS_TILE, PASS1, y) - top;
        sums[r] = 0;
    }
    for (int j = 0; j < start[ROWS - 1] + PASS1.taps; j++) {
        work v = BEFORE_Y(PASS_TILE, with_xy(p, x, top + j));
        EACH_ROW(r) {
            if ((uint)(j - start[r]) < PASS1.taps)
                sums[r] = add_product(sums[r], v, weight(PASS_TILE, weights[r], j - start[r]));
        }
    }
#else
    EACH_ROW(r) sums[r] = BEFORE_Y(PASS_TILE, with_xy(p, x, min(p.at[1] + r, last)));
#endif
}

KERNEL(separable) {
    work sums[ROWS];
#ifdef PASS0
    // The group makes the columns that it reads a strip at a time, so that any
    // number of taps fits in local memory.
    local work strip[ROWS][GROUP_X];
    position p = GROUP();
    int id = get_local_id(0);
    long end = min(p.at[0] + GROUP_APPS_X, BOX_HI(0)), x = min(p.at[0] + id, end - 1);
    long left = first(PASS_TILE, PASS0, p.at[0]);
    int start = first(PASS_TILE, PASS0, x) - left, width = first(PASS_TILE, PASS0, end - 1) + PASS0.taps - left;
    global const int *weights = record(PASS_TILE, PASS0, x);
    EACH_ROW(r) sums[r] = 0;
    for (int from = 0; from < width; from += GROUP_X) {
        if (from + id < width) {
            work values[ROWS];
            column(PASS_TILE, with_xy(p, left + from + id, p.at[1]), values);
            EACH_ROW(r) strip[r][id] = values[r];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = max(from - start, 0); k < min(from + GROUP_X - start, PASS0.taps); k++) {
            work w = weight(PASS_TILE, weights, k);
            EACH_ROW(r) sums[r] = add_product(sums[r], strip[r][start + k - from], w);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if ((p.at[0] += id) >= end)
        return;
#else
    position p = ITEM();
    if (!INSIDE(p))
        return;
    column(PASS_TILE, p, sums);
#endif
    EACH_ROW(r) {
        position q = with_xy(p, p.at[0], p.at[1] + r);
        if (INSIDE(q)) {
#ifdef BLEND
            global const work *blend = (global const work *)(TABLE + BLEND + 8);
            sums[r] = add_product(add_product(0, sample(PASS_TILE, q), blend[0]), sums[r], blend[1]);
#endif
            *OUT(0, q) = narrow(sums[r]);
        }
    }
}
