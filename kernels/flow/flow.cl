#if ARG_CHANNEL == 0 // luma

// A group first marks the samples that lines cross, one bit for each.
#define WIDTH (GROUP_APPS_X * BLOCK_WIDTH)
#define HEIGHT (GROUP_APPS_Y * BLOCK_HEIGHT)
#define MARGIN (IN1_EXTENT0 / 2) // in blocks
#define ONE (1 << 16)

INLINE void mark_line(local uint *marks, int2 centre, int2 move) {
    int steps = max(abs(move.x), abs(move.y));
    int2 lo = centre + min(move, (int2)0), hi = centre + max(move, (int2)0);
    if (steps == 0 || hi.x < 0 || hi.y < 0 || lo.x >= WIDTH || lo.y >= HEIGHT)
        return;
    int2 at = centre * ONE + ONE / 2, step = move * ONE / steps;
    for (int i = 0; i <= steps; i++, at += step) {
        uint x = at.x >> 16, y = at.y >> 16;
        if (x < WIDTH && y < HEIGHT)
            atomic_or(&marks[(y * WIDTH + x) / 32], 1u << x % 32);
    }
}

KERNEL(draw_flow) {
    local uint marks[HEIGHT * WIDTH / 32];
    int item = get_local_id(1) * GROUP_X + get_local_id(0);
    for (int i = item; i < HEIGHT * WIDTH / 32; i += GROUP_X * GROUP_Y)
        marks[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    column c = COLUMN();
    int2 field = apps_inside(PASS_TILE, c.group) + 2 * MARGIN, block = (int2)(BLOCK_WIDTH, BLOCK_HEIGHT);
    for (int i = item; i < field.x * field.y; i += GROUP_X * GROUP_Y) {
        int2 at = (int2)(i % field.x, i / field.x);
        mark_line(marks, (at - MARGIN) * block + block / 2, move_at(PASS_TILE, c.group, at.x, at.y));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_ROW(y, c) {
        uint first = y * WIDTH + c.x / sizeof(in0_t), marked = marks[first / 32] >> first % 32;
        chunk out = {LOAD_ROW(0, c, y)};
        UNROLL for (int i = 0; i < CHUNK_LANES; i++) {
            in0_t under = out.lanes[i], ink = under > IN0_MAX / 8 * 5 ? 0 : IN0_MAX;
            out.lanes[i] = marked >> i & 1 ? ink : under;
        }
        STORE_ROW(c, y, out.all);
    }
}

#elif ARG_CHANNEL < 3 // chroma

#define GREY (IN0_MAX / 2 + 1)
#define HALF_STRENGTH 6

// tint returns ⌊grey + a / (|v| + HALF_STRENGTH)⌋. Many devices lack the doubles
// of the reference, but those are never so far off as to change the floor. So
// find the nearest whole k with floats, and test k × |v| > rest with integers.
INLINE in0_t tint(int2 v) {
    int a = GREY / 2 * (ARG_CHANNEL == 1 ? v.x : v.y), square = v.x * v.x + v.y * v.y;
    int k = convert_int_rte(a / (sqrt((float)square) + HALF_STRENGTH)), rest = a - k * HALF_STRENGTH;
    return GREY + k - ((long)k * abs(k) * square > (long)rest * abs(rest));
}

KERNEL(draw_flow) {
    column c = COLUMN();
    EACH_ROW(y, c) {
        chunk out;
        in0_t colour = 0;
        UNROLL for (int i = 0; i < CHUNK_LANES; i++) {
            if (i % BLOCK_WIDTH == 0)
                colour = tint(vector_at(PASS_TILE, c.group, c.x / APP_BYTES + i / BLOCK_WIDTH, y / APP_ROWS));
            out.lanes[i] = colour;
        }
        STORE_ROW(c, y, out.all);
    }
}

#else // alpha

KERNEL(draw_flow) {
    column c = COLUMN();
    EACH_ROW(y, c)
        STORE_ROW(c, y, LOAD_ROW(0, c, y));
}

#endif
