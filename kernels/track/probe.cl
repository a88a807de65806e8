// The device's side of probe.go.

typedef struct {
    global const uchar *newer, *older; // the windows of the zero vector
    int new_stride, old_stride, phase;
    int2 near[8], best;
    uint score, sad;
} probe;

constant int2 ring[8] = {(int2)(-1, 0), (int2)(1, 0), (int2)(0, -1), (int2)(0, 1), (int2)(-1, -1), (int2)(1, -1), (int2)(-1, 1), (int2)(1, 1)};

INLINE int2 back(int2 v, int phase) { return (512 - phase * v) >> 10; }

INLINE int2 limited(int2 v) { return clamp(v, (int2)-(int)OUT0_MAX, (int2)(int)OUT0_MAX); }

INLINE void open_probe(TILE, position p, probe *s, int phase) {
    int new_margin = (IN0_EXTENT0 - WINDOW) / 2, old_margin = (IN1_EXTENT0 - WINDOW) / 2;
    s->newer = IN_AT(0, p, new_margin, new_margin, 0);
    s->older = IN_AT(1, p, old_margin, old_margin, 0);
    s->new_stride = INPUT(0).stride[1];
    s->old_stride = INPUT(1).stride[1];
    s->phase = phase;
    s->score = UINT_MAX;
}

INLINE ushort16 across(global const uchar *row, ushort right) {
    return convert_ushort16(vload16(0, row)) * (ushort)(4 - right) + convert_ushort16(vload16(0, row + 1)) * right;
}

uint difference(const probe *s, int2 v) {
    int2 from = back(v, s->phase), to = from + (v >> 2);
    global const uchar *newer = s->newer + (long)from.y * s->new_stride + from.x, *older = s->older + (long)to.y * s->old_stride + to.x;
    ushort right = v.x & 3, down = v.y & 3;
    ushort16 sums = 0, above = across(older, right);
    for (int row = 0; row < WINDOW; row++, newer += s->new_stride) {
        ushort16 below = across(older += s->old_stride, right);
        ushort16 a = convert_ushort16(vload16(0, newer)), b = (above * (ushort)(4 - down) + below * down + (ushort)8) >> (ushort)4;
        sums += max(a, b) - min(a, b);
        above = below;
    }
    ushort8 eight = sums.lo + sums.hi;
    ushort4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

void try_vector(probe *s, int2 v) {
    v = limited(v);
    if (s->score != UINT_MAX && v.x == s->best.x && v.y == s->best.y)
        return;
    uint2 bend = 0;
    for (int i = 0; i < 8; i++)
        bend += min(abs(v - s->near[i]), (uint2)MOST_BEND);
    uint sad = difference(s, v), score = (sad + SAD_FLOOR) * (UNBENT + ARG_SMOOTHNESS * (bend.x + bend.y));
    if (score < s->score) {
        s->score = score;
        s->sad = sad;
        s->best = v;
    }
}

// take_steps follows the first tries of a search.
INLINE void take_steps(probe *s, int first, int last) {
    for (int size = first, round = 1; size >= last; round++) {
        int2 start = s->best, from = start;
        for (int i = 0; i < 4; i++) {
            if (i == 2)
                from = s->best;
            try_vector(s, from + size * ring[i]);
        }
        if (size < first || round == ROUNDS || (start.x == s->best.x && start.y == s->best.y))
            size /= 2;
    }
}
