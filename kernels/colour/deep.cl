// The host defines the fields of a deepMixture: ROWS, WEIGHTS, GRID0, GRID1 and perhaps ENLARGES.

constant float rows[3][4] = {ROWS}, weights[2][4] = {WEIGHTS};

// RESAMPLE adds new sample x, y to sum. The expression old gives the one at u, v.
#define RESAMPLE(sum, x, y, old)                                       \
    for (int a = 0, u = x; a < TAPS(0); a++, u++) {                    \
        float2 column = 0;                                             \
        for (int b = 0, v = y; b < TAPS(1); b++, v++)                  \
            column += (GRID1 > 1 ? weights[1][2 * y + b] : 1) * (old); \
        sum += (GRID0 > 1 ? weights[0][2 * x + a] : 1) * column;       \
    }

#ifdef ENLARGES
#define TAPS(d) GRID##d
#define MARGIN(d) 0
#else
#define TAPS(d) (GRID##d > 1 ? 4 : 1)
#define MARGIN(d) (GRID##d - 1)
#endif

// pixel returns the three outputs at x, y of the window, before any subsampling.
INLINE float3 pixel(TILE, position p, int x, int y) {
#define CHROMA(x, y) (float2)((float)*IN_AT(1, p, x, y, 0), (float)*IN_AT(2, p, x, y, 0))
#ifdef ENLARGES
    float2 chroma = 0;
    RESAMPLE(chroma, x, y, CHROMA(u, v))
#else
    float2 chroma = CHROMA(x, y);
#endif
#define COLUMN(j) (float3)(rows[0][j], rows[1][j], rows[2][j])
    return COLUMN(3) + (float)*IN_AT(0, p, x, y, 0) * COLUMN(0) + chroma.x * COLUMN(1) + chroma.y * COLUMN(2);
}

#define WITHIN(n, d, i) (p.at[d] * OUT##n##_EXTENT##d + i < OUTPUT(n).lo[d] + OUTPUT(n).len[d])
#define STORE(n, x, y, level)               \
    if (WITHIN(n, 0, x) && WITHIN(n, 1, y)) \
        *OUT_AT(n, p, x, y, 0) = clamp(convert_int_rte(level), 0, (int)OUT0_MAX);

KERNEL(mix_deep_colours) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    for (int y = 0; y < GRID1; y++)
        for (int x = 0; x < GRID0; x++) {
            float3 levels = pixel(PASS_TILE, p, x + MARGIN(0), y + MARGIN(1));
            STORE(0, x, y, levels.x)
#ifdef ENLARGES
            STORE(1, x, y, levels.y)
            STORE(2, x, y, levels.z)
#endif
        }
#ifndef ENLARGES
    float2 chroma = 0;
    RESAMPLE(chroma, 0, 0, pixel(PASS_TILE, p, u, v).yz)
    STORE(1, 0, 0, chroma.x)
    STORE(2, 0, 0, chroma.y)
#endif
}
