// The device's side of mix.go. TABLE holds trust, the taps and the weights.

#define ROWS (HEIGHT / 2)

// A column is the samples of one work-item.
typedef struct {
    position block;
    int x, y; // of the first, in the block
} column;

INLINE column own_column(TILE) {
    position group = GROUP();
    int i = get_local_id(0), j = get_local_id(1);
    column c = {with_xy(group, group.at[0] + i / WIDTH, group.at[1] + j / 2), i % WIDTH, j % 2 * ROWS};
    return c;
}

#define CORNER(input, c, corner) IN_AT(input, (c).block, ((c).x >= WIDTH / 2) + (corner) % 2, ((c).y > 0) + (corner) / 2, 0)
#define SAMPLE(input, c) IN_AT(input, (c).block, (IN0_EXTENT0 - WIDTH) / 2 + (c).x, (IN0_EXTENT1 - HEIGHT) / 2 + (c).y, 0)

INLINE int4 taps(TILE, int sixteenths) { return convert_int4(vload4(sixteenths & 15, (global const char *)TABLE + 16)); }

INLINE int total(int4 v) { return v.x + v.y + v.z + v.w; }

#define EACH_ROW(y) _Pragma("unroll") for (int y = 0; y < ROWS; y++)

// predict interpolates a column from its own place, moved by sixteenths of a luma pixel.
INLINE void predict(TILE, int values[ROWS], global const in0_t *from, long stride, int2 move) {
    move >>= (int2)(SHIFT_X, SHIFT_Y);
    stride /= (long)sizeof(in0_t);
    from += ((move.y >> 4) - 1) * stride + (move.x >> 4) - 1;
    int4 across = taps(PASS_TILE, move.x), down = taps(PASS_TILE, move.y), rows = 0;
#pragma unroll
    for (int y = -3; y < ROWS; y++, from += stride) {
        rows = (int4)(rows.yzw, total(convert_int4(vload4(0, from)) * across));
        if (y >= 0)
            values[y] = total((rows * down + 64) >> 7);
    }
}

INLINE int weight(TILE, column c, int corner, int y) {
    return TABLE[80 + (corner * MOST_SIDE + (c.y + ROWS) % HEIGHT + y) * MOST_SIDE + (c.x + WIDTH / 2) % WIDTH];
}

INLINE void store(TILE, column c, int y, int sum) { *OUT_AT(0, c.block, c.x, c.y + y, 0) = clamp((sum + 4096) >> 13, 0, (int)OUT0_MAX); }

#ifndef ARG_GIVE
KERNEL(warp) {
    column c = own_column(PASS_TILE);
    if (!INSIDE(c.block))
        return;
    int sums[ROWS] = {0}, values[ROWS];
    for (int corner = 0; corner < 4; corner++) {
        predict(PASS_TILE, values, SAMPLE(0, c), INPUT(0).stride[1], 4 * convert_int2(vload2(0, CORNER(1, c, corner))));
        EACH_ROW(y)
            sums[y] += values[y] * weight(PASS_TILE, c, corner, y);
    }
    EACH_ROW(y)
        store(PASS_TILE, c, y, sums[y]);
}
#else
KERNEL(warp_between) {
    column c = own_column(PASS_TILE);
    if (!INSIDE(c.block))
        return;
    int phase = PHASE(c.block);
    if (phase == 0) {
        EACH_ROW(y)
            *OUT_AT(0, c.block, c.x, c.y + y, 0) = SAMPLE(0, c)[y * INPUT(0).stride[1] / (long)sizeof(in0_t)];
        return;
    }
    int4 mixed[ROWS] = {0}, votes[ROWS] = {0}; // each corner is shifted in
    for (int corner = 0; corner < 4; corner++) {
        int2 v = convert_int2(vload2(0, CORNER(2, c, corner))), move = (32 - phase * v) >> 6;
        int share = *CORNER(3, c, corner), before[ROWS], after[ROWS];
        predict(PASS_TILE, before, SAMPLE(0, c), INPUT(0).stride[1], move);
        predict(PASS_TILE, after, SAMPLE(1, c), INPUT(1).stride[1], move + 4 * v);
        EACH_ROW(y) {
            int change = after[y] - before[y];
            mixed[y] = (int4)(mixed[y].yzw, before[y] + (change * share >> 8));
            votes[y] = (int4)(votes[y].yzw, weight(PASS_TILE, c, corner, y) * TABLE[min(abs(change) >> DOUBT, 15u)]);
        }
    }
    EACH_ROW(y)
        store(PASS_TILE, c, y, mixed[y].x * WHOLE + total((mixed[y] - mixed[y].x) * (votes[y] * ((1 << 23) / total(votes[y])) >> 15)));
}
#endif
