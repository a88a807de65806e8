#define DEPTH 16 // of k that a group holds in local memory at once
#define ACROSS (GROUP_APPS_X / GROUP_X)
#define DOWN (GROUP_APPS_Y / GROUP_Y)
#define EACH_RESULT(i, j) _Pragma("unroll") for (int j = 0; j < DOWN; j++) _Pragma("unroll") for (int i = 0; i < ACROSS; i++)

// matmul gives each group a block of the result. A work-item's own results lie a
// group's width apart, so that neighbours touch neighbouring addresses.
KERNEL(matmul) {
    local float as[GROUP_APPS_Y][DEPTH + 1], bs[DEPTH][GROUP_APPS_X];
    position p = GROUP();
    int x = get_local_id(0), y = get_local_id(1);
    int width = min(BOX_HI(0) - p.at[0], (long)GROUP_APPS_X), height = min(BOX_HI(1) - p.at[1], (long)GROUP_APPS_Y);
    global const float *a = IN(0, p), *b = IN(1, p);
    long a_stride = INPUT(0).stride[1] / 4, b_stride = INPUT(1).stride[1] / 4;
    long length = min((long)IN0_EXTENT0, INNER - p.at[2] * IN0_EXTENT0); // the last step may be short

#if INPUTS > 2
    global const float *before = IN(2, p);
    long before_stride = INPUT(2).stride[1] / 4;
#endif
    float total[DOWN][ACROSS], sums[DOWN][ACROSS];
    EACH_RESULT(i, j) {
        total[j][i] = sums[j][i] = 0;
#if INPUTS > 2
        total[j][i] = before[min(y + j * GROUP_Y, height - 1) * before_stride + min(x + i * GROUP_X, width - 1)];
#endif
    }
    long first = 0;
    do {
        // Past the end of k, the product of -0 and 0 leaves every sum as it is.
        for (int n = y * GROUP_X + x; n < DEPTH * GROUP_APPS_Y; n += GROUP_X * GROUP_Y) {
            int row = n / DEPTH, k = n % DEPTH;
            as[row][k] = row < height && first + k < length ? a[row * a_stride + first + k] : -0.0f;
        }
        for (int n = y * GROUP_X + x; n < DEPTH * GROUP_APPS_X; n += GROUP_X * GROUP_Y) {
            int k = n / GROUP_APPS_X, column = n % GROUP_APPS_X;
            bs[k][column] = column < width && first + k < length ? b[(first + k) * b_stride + column] : 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++)
            EACH_RESULT(i, j) sums[j][i] = fma(as[y + j * GROUP_Y][k], bs[k][x + i * GROUP_X], sums[j][i]);
        if ((first + DEPTH) % RUN == 0 || first + DEPTH >= length)
            EACH_RESULT(i, j) {
                total[j][i] += sums[j][i];
                sums[j][i] = 0;
            }
        barrier(CLK_LOCAL_MEM_FENCE);
        first += DEPTH;
    } while (first < length);
    global float *out = OUT(0, p);
    long out_stride = OUTPUT(0).stride[1] / 4;
    EACH_RESULT(i, j) {
        if (x + i * GROUP_X < width && y + j * GROUP_Y < height)
            out[(y + j * GROUP_Y) * out_stride + x + i * GROUP_X] = canonical32(total[j][i]);
    }
}
