// The host defines THRESHOLD_UNIT. The table is the gains.

INLINE float4 odd(float p, float q, float r, float s) {
    return (float4)(q + r + p + p * 0.5f, p - s - r - r * 0.5f, p + s - q - q * 0.5f, q - r + s + s * 0.5f);
}

INLINE void forward(float *x) {
    float a0 = x[0] + x[7], a1 = x[1] + x[6], a2 = x[2] + x[5], a3 = x[3] + x[4];
    float b0 = a0 + a3, b1 = a1 + a2, b2 = a0 - a3, b3 = a1 - a2;
    float4 b = odd(x[0] - x[7], x[1] - x[6], x[2] - x[5], x[3] - x[4]);
    x[0] = b0 + b1, x[2] = b2 + b3 * 0.5f, x[4] = b0 - b1, x[6] = b2 * 0.5f - b3;
    x[1] = b.x + b.w * 0.25f, x[3] = b.y + b.z * 0.25f, x[5] = b.z - b.y * 0.25f, x[7] = b.x * 0.25f - b.w;
}

INLINE void backward(float *y) {
    float b0 = y[0] + y[4], b1 = y[0] - y[4], b2 = y[2] + y[6] * 0.5f, b3 = y[2] * 0.5f - y[6];
    float a0 = b0 + b2, a1 = b1 + b3, a2 = b1 - b3, a3 = b0 - b2;
    float4 a = odd(y[1] + y[7] * 0.25f, y[5] + y[3] * 0.25f, y[3] - y[5] * 0.25f, y[1] * 0.25f - y[7]);
    y[0] = a0 + a.x, y[1] = a1 + a.z, y[2] = a2 + a.y, y[3] = a3 + a.w;
    y[7] = a0 - a.x, y[6] = a1 - a.z, y[5] = a2 - a.y, y[4] = a3 - a.w;
}

#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

// shrink_block replaces a block whose columns are transformed by its shrunken form.
INLINE void shrink_block(float block[8][8], float2 variance, float share, global const float *gains) {
    float power[8][8];
    EACH(v, 8) {
        forward(block[v]);
        EACH(u, 8) {
            float c = block[v][u];
            block[v][u] = c * gains[8 * v + u];
            power[v][u] = u + v ? block[v][u] * c : 0;
        }
    }
    EACH(v, 8) {
        EACH(u, 8) {
            float sixths = clamp(10 - u - v, 0, 6);
            float threshold = (variance.y * sixths + variance.x * (6 - sixths)) * THRESHOLD_UNIT * share;
            float p = power[v][u] + power[v][u - (u > 0)] + power[v][u + (u < 7)] + power[v - (v > 0)][u] + power[v + (v < 7)][u];
            if (u + v)
                block[v][u] *= 1 - threshold / fmax(p, threshold);
        }
        backward(block[v]);
    }
}

// A group walks down the bands of a strip. In each band, a work-item shrinks one
// block and completes two columns. columns[v][k][i] is column 2i + k.
KERNEL(shrink) {
    local float columns[8][2][GROUP_X + 3], sums[8][2][GROUP_X + 3];
    position p = GROUP();
    int item = get_local_id(0);
    int pairs = 4 * min(BOX_HI(0) - p.at[0], (long)GROUP_APPS_X), height = 8 * min(BOX_HI(1) - p.at[1], (long)GROUP_APPS_Y);
    float2 variance = variances(IN(1, p));
    float pending[2][6] = {{0}};
    for (int top = 0; top < height + 6; top += 2) {
        for (int x = item; x < 2 * pairs + 12; x += GROUP_X) {
            float column[8];
            EACH(y, 8) column[y] = *IN_AT(0, p, x, top + y, 0);
            forward(column);
            EACH(v, 8) columns[v][x % 2][x / 2] = column[v], sums[v][x % 2][x / 2] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        float block[8][8];
        int mine = min(item, pairs + 2);
        EACH(v, 8) EACH(x, 8) block[v][x] = columns[v][x % 2][mine + x / 2];
        shrink_block(block, variance, max((int)IN_AT(0, p, 2 * mine + 4, top + 4, 0)[1], 1), (global const float *)TABLE);
        // Each column takes its blocks from left to right.
        EACH(turn, 4) {
            if (item == mine)
                EACH(v, 8) EACH(k, 2) sums[v][k][item + 3 - turn] += block[v][6 - 2 * turn + k];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (item < pairs)
            EACH(k, 2) {
                float column[8];
                EACH(v, 8) column[v] = sums[v][k][item + 3];
                backward(column);
                EACH(y, 6) column[y] += pending[k][y];
                EACH(y, 6) pending[k][y] = column[y + 2];
                if (top >= 6)
                    EACH(y, 2) {
                        float sample = clamp(column[y] * (1.0f / (1 << (20 - ARG_DEPTH))), 0.0f, (float)OUT0_MAX);
                        *OUT_AT(0, p, 2 * item + k, top - 6 + y, 0) = convert_int_rte(sample);
                    }
            }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
