// The host defines SCALE, from the frame's samples to 16 bits.

// A work-item merges 4x4 samples, for which it reads 8x8. Rows past the tile's end repeat its last.
KERNEL(merge_frames) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    int width = min(BOX_HI(0) - p.at[0], 4L), height = min(BOX_HI(1) - p.at[1], 4L);
    float2 variance = variances(IN(1, p));
    float usual = (variance.x + variance.y) * (25.0f / (SCALE * SCALE)), slope = 0.5f / usual;

    float8 own[8];
    float4 weights[4], squares[4], pulls[4];
#pragma unroll
    for (int y = 0; y < 8; y++) {
        own[y] = convert_float8(vload8(0, IN_AT(0, p, 0, min(y, height + 3), 0)));
        weights[y / 2] = squares[y / 2] = pulls[y / 2] = 0;
    }
    for (int i = 3; i < INPUTS; i++) {
        if (!IN(2, p)[i - 3])
            continue;
        view neighbour = INPUT(i);
        global const uchar *corner = AT(uchar, neighbour, with_xy(p, p.at[0] - 2, p.at[1] - 2));
        float8 d[8];
#pragma unroll
        for (int y = 0; y < 8; y++)
            d[y] = convert_float8(vload8(0, (global const in0_t *)(corner + min(y, height + 3) * neighbour.stride[1]))) - own[y];
#pragma unroll
        for (int y = 0; y < 4; y++) {
            float8 c = d[y] * d[y] + d[y + 1] * d[y + 1] + d[y + 2] * d[y + 2] + d[y + 3] * d[y + 3] + d[y + 4] * d[y + 4];
            float4 sum = c.s0123 + c.s1234 + c.s2345 + c.s3456 + c.s4567;
            float4 w = clamp((usual * 2.5f - sum) * slope, 0.0f, 1.0f);
            w = select(w * w, (float4)0, sum < usual * 0x1p-5f);
            weights[y] += w;
            squares[y] += w * w;
            pulls[y] += w * d[y + 2].s2345;
        }
    }
#pragma unroll
    for (int y = 0; y < 4; y++) {
        float4 part = 1 / (weights[y] + 1);
        float mean[4], share[4];
        vstore4(clamp((pulls[y] * part + own[y + 2].s2345) * (float)SCALE, 0.0f, 65535.0f), 0, mean);
        vstore4((squares[y] + 1) * part * part * 255, 0, share);
        for (int x = 0; x < width && y < height; x++) {
            OUT_AT(0, p, x, y, 0)[0] = convert_int_rte(mean[x]);
            OUT_AT(0, p, x, y, 0)[1] = convert_int_rte(share[x]);
        }
    }
}
