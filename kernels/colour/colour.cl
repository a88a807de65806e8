// The host defines SAMPLES, which has a STORE for each sample of an application.

#define TERM(n, x, y, weight) +weight * *IN_AT(n, p, x, y, 0)
#define WEIGH(weight, terms) +((weight * (terms) + (1 << 14)) >> 15)
#define WITHIN(n, d, i) (p.at[d] * OUT##n##_EXTENT##d + i < OUTPUT(n).lo[d] + OUTPUT(n).len[d])
#define STORE(n, x, y, sum)                 \
    if (WITHIN(n, 0, x) && WITHIN(n, 1, y)) \
        *OUT_AT(n, p, x, y, 0) = clamp((sum) >> SUM_BITS, 0, 255);

KERNEL(mix_colours) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    SAMPLES
}
