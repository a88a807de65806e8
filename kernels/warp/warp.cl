// The device's side of cell.go. TABLE holds the taps, then the weights.

#define ROWS (HEIGHT / 2)

// A column is the samples of one work-item.
typedef struct {
    position block;
    int x, y; // of the first, in the block
    int sums[ROWS];
} column;

INLINE column own_column(TILE) {
    position group = GROUP();
    int i = get_local_id(0), j = get_local_id(1);
    column c = {with_xy(group, group.at[0] + i / WIDTH, group.at[1] + j / 2), i % WIDTH, j % 2 * ROWS, {0}};
    return c;
}

#define CORNER(input, c, corner) IN_AT(input, (c).block, ((c).x >= WIDTH / 2) + (corner) % 2, ((c).y > 0) + (corner) / 2, 0)
#define SAMPLE(input, c) IN_AT(input, (c).block, (IN0_EXTENT0 - WIDTH) / 2 + (c).x, (IN0_EXTENT1 - HEIGHT) / 2 + (c).y, 0)

INLINE int4 taps(TILE, int sixteenths) { return convert_int4(vload4(sixteenths & 15, (global const char *)TABLE)); }

INLINE int total(int4 v) { return v.x + v.y + v.z + v.w; }

// add_source adds a column's prediction from its own place, moved by sixteenths of a luma pixel.
INLINE void add_source(TILE, column *c, global const in0_t *from, long stride, int2 move, int corner, int share) {
    move >>= (int2)(SHIFT_X, SHIFT_Y);
    stride /= (long)sizeof(in0_t);
    from += ((move.y >> 4) - 1) * stride + (move.x >> 4) - 1;
    global const uchar *weights = TABLE + 64 + (corner * MOST_SIDE + (c->y + ROWS) % HEIGHT) * MOST_SIDE + (c->x + WIDTH / 2) % WIDTH;
    int4 across = taps(PASS_TILE, move.x), down = taps(PASS_TILE, move.y), rows = 0;
#pragma unroll
    for (int y = -3; y < ROWS; y++, from += stride) {
        rows = (int4)(rows.yzw, total(convert_int4(vload4(0, from)) * across));
        if (y >= 0)
            c->sums[y] += (((total((rows * down + 64) >> 7) * weights[y * MOST_SIDE] + 128) >> 8) * share + 256) >> 9;
    }
}

INLINE void store_column(TILE, const column *c) {
#pragma unroll
    for (int y = 0; y < ROWS; y++)
        *OUT_AT(0, c->block, c->x, c->y + y, 0) = clamp((c->sums[y] + 8) >> 4, 0, (int)OUT0_MAX);
}

#ifndef ARG_GIVE
KERNEL(warp) {
    column c = own_column(PASS_TILE);
    if (!INSIDE(c.block))
        return;
    for (int corner = 0; corner < 4; corner++)
        add_source(PASS_TILE, &c, SAMPLE(0, c), INPUT(0).stride[1], 4 * convert_int2(vload2(0, CORNER(1, c, corner))), corner, WHOLE);
    store_column(PASS_TILE, &c);
}
#else
KERNEL(warp_between) {
    column c = own_column(PASS_TILE);
    if (!INSIDE(c.block))
        return;
    int phase = PHASE(c.block);
    if (phase == 0) {
        for (int y = 0; y < ROWS; y++)
            *OUT_AT(0, c.block, c.x, c.y + y, 0) = SAMPLE(0, c)[y * INPUT(0).stride[1] / (long)sizeof(in0_t)];
        return;
    }
    for (int corner = 0; corner < 4; corner++) {
        int2 v = convert_int2(vload2(0, CORNER(2, c, corner))), move = (32 - phase * v) >> 6;
        int share = *CORNER(3, c, corner);
        add_source(PASS_TILE, &c, SAMPLE(0, c), INPUT(0).stride[1], move, corner, WHOLE - share);
        add_source(PASS_TILE, &c, SAMPLE(1, c), INPUT(1).stride[1], move + 4 * v, corner, share);
    }
    store_column(PASS_TILE, &c);
}
#endif
