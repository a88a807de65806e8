// A group codes a macroblock. Each work-item has one place in all six blocks.

typedef struct {
    short bias[64], reciprocal[64], step[64], bits[64];
    int most, offset, price, worth, quiet;
} quantiser;

// TABLE holds these.
typedef struct {
    int basis[8][8];
    quantiser kinds[2]; // predicted, then intra
} settings;

// The sums over each block.
enum { SOURCE, PICTURE, MISS, SPREAD, REST, GAIN, PARITY, SUMS };

#define EACH_BLOCK for (int b = 0; b < 6; b++)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define PLANE (b < 4 ? 0 : b - 3)

// sample_of returns this work-item's sample of block b of a macroblock.
INLINE global uchar *sample_of(view plane, position p, int b, int x, int y) {
    if (b < 4)
        return AT(uchar, plane, with_xy(p, 16 * p.at[0] + b % 2 * 8 + x, 16 * p.at[1] + b / 2 * 8 + y));
    return AT(uchar, plane, with_xy(p, 8 * p.at[0] + x, 8 * p.at[1] + y));
}

KERNEL(mpeg2_transform) {
    local short first[6][64], second[6][64];
    local int sums[SUMS][6];
    global const settings *table = (global const settings *)TABLE;
    position p = GROUP();
    int item = get_local_id(0), low = item % 8, high = item / 8, source[6], picture[6], levels[6];
    if (item < SUMS * 6)
        sums[item / 6][item % 6] = 0;
    SYNC;

    int2 lo = (int2)(lowest(p.at[0]), lowest(p.at[1])), hi = (int2)(highest(p.at[0], WIDTH), highest(p.at[1], HEIGHT));
    int2 reach = (int2)(8 << max((int)IN(7, p)[0], 1), 8 << max((int)IN(7, p)[1], 1));
    int2 v = within(within(vector_at(IN(6, p)), lo, hi), -reach, reach - 1);
#pragma unroll
    EACH_BLOCK {
        view old = INPUT(3 + PLANE);
        source[b] = *sample_of(INPUT(PLANE), p, b, low, high);
        picture[b] = predict(sample_of(old, p, b, low, high), old.stride[1], b < 4 ? v : v / 2);
        atomic_add(&sums[SOURCE][b], source[b]);
        atomic_add(&sums[PICTURE][b], picture[b]);
        atomic_add(&sums[MISS][b], abs(source[b] - picture[b]));
    }
    SYNC;
    int spread = 0, rest = 0;
    for (int b = 0; b < 4; b++) {
        int mean = (sums[SOURCE][b] + 32) >> 6, other = (sums[PICTURE][b] + 32) >> 6;
        spread += abs(source[b] - mean);
        rest += abs(source[b] - clamp(picture[b] + mean - other, 0, 255));
    }
    atomic_add(&sums[SPREAD][0], spread);
    atomic_add(&sums[REST][0], rest);
    SYNC;
    long age = FRAME(p) % ARG_GOP;
    bool intra = age == 0 || (ARG_GOP > REFRESH_EVERY && (age + p.at[0] + p.at[1]) % REFRESH_EVERY == 0) ||
                 sums[SPREAD][0] + INTRA_PRICE * ARG_QSCALE <
                     (15 * sums[REST][0] + 4 * (sums[MISS][0] + sums[MISS][1] + sums[MISS][2] + sums[MISS][3])) / 16;
    global const quantiser *q = &table->kinds[intra];

    EACH_BLOCK {
        picture[b] = intra ? 0 : picture[b];
        first[b][item] = source[b] - picture[b];
    }
    SYNC;
    EACH_BLOCK {
        int sum = 1 << (FIRST_SHIFT - 1);
        for (int y = 0; y < 8; y++)
            sum += table->basis[low][y] * first[b][8 * y + high];
        second[b][item] = sum >> FIRST_SHIFT;
    }
    SYNC;
    EACH_BLOCK {
        int sum = 1 << (SECOND_SHIFT - 1);
        for (int x = 0; x < 8; x++)
            sum += table->basis[high][x] * second[b][8 * x + low];
        int size = abs(sum >> SECOND_SHIFT), sign = sum < 0 ? -1 : 1;
        int level = min(max(size + q->bias[item], 0) * q->reciprocal[item] >> 16, q->most), value = 0;
        if (level) {
            value = level * q->step[item] + q->offset;
            atomic_add(&sums[GAIN][b], value * (size - 4 * value) - q->price * q->bits[item]);
            atomic_add(&sums[PARITY][b], value);
        }
        levels[b] = sign * level, first[b][item] = sign * value;
    }
    SYNC;
    int pattern = 0;
    EACH_BLOCK {
        bool coded = sums[GAIN][b] > q->worth && max(sums[MISS][b], sums[MISS][b ^ 1]) >= q->quiet;
        pattern = 2 * pattern + coded;
        OUT_AT(4, p, b, 0, 0)[item] = coded ? levels[b] : 0;
        int sum = 1 << (ROW_SHIFT - 1), detail = 0;
        for (int u = 0; u < 8; u++) {
            int c = first[b][8 * u + high] ^ (u == 7 && high == 7 ? ~sums[PARITY][b] & 1 : 0);
            sum += table->basis[u][low] * c;
            detail |= u ? c : 0;
        }
        second[b][item] = detail ? sum >> ROW_SHIFT : 8 * first[b][high];
    }
    SYNC;
#pragma unroll
    EACH_BLOCK {
        int sum = COLUMN_ROUNDING;
        for (int f = 0; f < 8; f++)
            sum += table->basis[f][high] * second[b][8 * f + low];
        *sample_of(OUTPUT(PLANE), p, b, low, high) = clamp(picture[b] + (pattern >> (5 - b) & 1) * (sum >> COLUMN_SHIFT), 0, 255);
    }
    if (item < 4)
        OUT(3, p)[item] = item == 3 ? intra : item == 2 ? pattern : intra ? 0 : item ? v.y : v.x;
}
