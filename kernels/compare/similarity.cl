// The host defines the WIDTH and HEIGHT of a plane, and the constants DARK and FLAT.

#define BLOCK 4
#define BAND 64
#define ACROSS (WIDTH < BLOCK ? 0 : WIDTH / BLOCK - 1)

#if IN0_BITS == 8
typedef int4 moments;
#else
typedef long4 moments;
#endif

// A group scores one band. Each work-item walks down columns of blocks.
KERNEL(similarity) {
    position p = GROUP();
    int left = HEIGHT - p.at[0] * BAND, rows = min(left, BAND), down = clamp(left / BLOCK - 1, 0, BAND / BLOCK);
    long squares = 0, ssim = 0;
    for (int x = get_local_id(0) * BLOCK; x < WIDTH; x += GROUP_X * BLOCK) {
        moments above = 0;
        for (int top = 0; top < rows || top <= down * BLOCK; top += BLOCK) {
            moments m = 0; // of two blocks side by side: a, b, their squares and their product
            for (int y = top; y < top + BLOCK; y++) {
                global const in0_t *first = IN_AT(0, p, x, y, 0), *second = IN_AT(1, p, x, y, 0);
                for (int i = 0; i < 2 * BLOCK && x + i < WIDTH; i++) {
                    moments a = first[i], b = second[i];
                    m += (moments)(a.x, b.x, a.x * a.x + b.x * b.x, a.x * b.x);
                    if (i < BLOCK && top < rows)
                        squares += (a.x - b.x) * (a.x - b.x);
                }
            }
            if (top > 0 && top <= down * BLOCK && x < ACROSS * BLOCK) {
                long4 w = convert_long4(above + m);
                long cross = 2 * w.x * w.y, own = w.x * w.x + w.y * w.y;
                float v = (float)(cross + DARK) * (float)(128 * w.w - cross + FLAT) / ((float)(own + DARK) * (float)(64 * w.z - own + FLAT));
                ssim += convert_int_rte(v * 0x1p30f);
            }
            above = m;
        }
    }
    local long2 sums[GROUP_X];
    sums[get_local_id(0)] = (long2)(squares, ssim);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) > 0)
        return;
    long2 all = 0;
    for (int i = 0; i < GROUP_X; i++)
        all += sums[i];
    vstore4((long4)(all.x, (long)WIDTH * rows, all.y, (long)ACROSS * down), 0, OUT(0, p));
}
