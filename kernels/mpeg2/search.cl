// A group searches a row of blocks, from left to right. In each round it tries up to
// eight vectors at once, with a work-item for two rows of each.

enum { AT_REST, SEEDS, CROSS, RING, LEFT, DONE };

constant int2 neighbours[8] = {(int2)(-1, 0), (int2)(1, 0), (int2)(0, -1), (int2)(0, 1), (int2)(-1, -1), (int2)(1, -1), (int2)(-1, 1), (int2)(1, 1)};

// A probe is what the first work-item keeps for all.
typedef struct {
    int2 list[8], left, best;
    int column, round, count, steps, cost, still;
} probe;

INLINE int rate(int2 v, int2 left) { return VECTOR_PRICE * ARG_QSCALE * (64 - clz(abs(v.x - left.x)) - clz(abs(v.y - left.y))); }

INLINE bool legal(int2 v, int2 lo, int2 hi) { return v.x >= lo.x && v.x <= hi.x && v.y >= lo.y && v.y <= hi.y; }

INLINE void begin(local probe *s, int column, int2 left) {
    s->column = column, s->left = left, s->round = AT_REST, s->count = 1, s->list[0] = 0;
}

// advance takes the sums of a round, and lists the vectors of the next.
INLINE void advance(TILE, position p, local probe *s, local const int *sums, int2 lo, int2 hi) {
    int2 was = s->best;
    if (s->round == AT_REST)
        s->cost = INT_MAX;
    for (int i = 0; i < s->count; i++) {
        int sum = 0;
        for (int j = 0; j < 8; j++)
            sum += sums[8 * i + j];
        int2 v = s->list[i];
        if (s->round == AT_REST)
            s->still = sum;
        if (legal(v, lo, hi) && sum + rate(v, s->left) < s->cost)
            s->cost = sum + rate(v, s->left), s->best = v;
    }
    int x = s->column;
    bool rests = s->still < STILL_BELOW * ARG_QSCALE;
    if (s->round != CROSS || ++s->steps == MOST_STEPS || (s->best.x == was.x && s->best.y == was.y))
        s->round = rests ? DONE : s->round + 1;
    if (s->round == SEEDS) {
        int2 far = convert_int2(convert_short2(vector_at(IN_AT(3, p, x / GUIDED, 0, 0)) * (2 * ARG_GAIN)));
        s->list[0] = s->left & ~1;
        s->list[1] = vector_at(IN_AT(2, p, x, 1, 0)) & ~1;
        s->list[2] = vector_at(IN_AT(2, p, min(x + 1, OUT0_EXTENT0 - 1), 2, 0)) & ~1;
        s->list[3] = within(far, lo, hi) & ~1;
        s->count = 4, s->steps = 0;
    } else if (s->round == LEFT) {
        s->count = 1, s->list[0] = s->left;
    } else if (s->round == DONE) {
        int2 v = rests || s->still <= s->cost + STILL_BONUS * ARG_QSCALE ? 0 : s->best;
        global short *out = OUT_AT(0, p, x, 0, 0);
        out[0] = v.x, out[1] = v.y;
        begin(s, x + 1, v);
    } else {
        s->count = s->round == CROSS ? 4 : 8;
        for (int i = 0; i < 8; i++)
            s->list[i] = s->best + neighbours[i] * (s->round == CROSS ? 2 : 1);
    }
}

KERNEL(mpeg2_search) {
    local probe s;
    local int sums[64];
    position p = GROUP();
    int item = get_local_id(0);
    int2 lo = (int2)(0, lowest(p.at[1])), hi = (int2)(0, highest(p.at[1], HEIGHT));
    bool intra = FRAME(p) % ARG_GOP == 0;
    for (int x = item; intra && x < OUT0_EXTENT0; x += 64) {
        int2 v = within(vector_at(IN_AT(2, p, x, 1, 0)), (int2)(lowest(x), lo.y), (int2)(highest(x, WIDTH), hi.y));
        global short *out = OUT_AT(0, p, x, 0, 0);
        out[0] = v.x, out[1] = v.y;
    }
    if (item == 0)
        s.best = 0, begin(&s, intra ? OUT0_EXTENT0 : 0, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    while (s.column < OUT0_EXTENT0) {
        int x = s.column, sum = 0;
        lo.x = lowest(x), hi.x = highest(x, WIDTH);
        if (item / 8 < s.count && legal(s.list[item / 8], lo, hi)) {
            int2 v = s.list[item / 8];
            for (int y = item % 8; y < 16; y += 8) {
                global const uchar *block = IN_AT(0, p, 16 * x, y, 0), *old = IN_AT(1, p, 16 * x, ARG_SEARCH + y, 0);
                for (int i = 0; i < 16; i++)
                    sum += abs(block[i] - predict(old + i, INPUT(1).stride[1], v));
            }
        }
        sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item == 0)
            advance(PASS_TILE, p, &s, sums, lo, hi);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
