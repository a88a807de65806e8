// UNDER points to the block of a field that lies under a pixel, or d blocks from it.
#define UNDER(type, input, pixel, d) AT(const type, INPUT(input), with_xy(old, ((pixel).x >> FIELD_SHIFT) + (d).x, ((pixel).y >> FIELD_SHIFT) + (d).y))

// motion returns a forward vector, or for side 1 a backward one negated.
INLINE int2 motion(TILE, position old, int side, int2 pixel, int2 d) {
    return ARG_GAIN * convert_int2(side ? -vload2(0, UNDER(short, 3, pixel, d)) : vload2(0, UNDER(short, 2, pixel, d)));
}

INLINE int seen(int2 at, int2 end) {
    int2 size = (int2)(WIDTH, HEIGHT), lo = max(at - ARG_BLOCK / 2, 0) + end - at, hi = min(at + ARG_BLOCK / 2, size) + end - at;
    int2 sides = max(min(hi, size) - max(lo, 0), 0);
    return sides.x * sides.y;
}

INLINE ushort share(TILE, position old, int2 at, int2 v, int phase) {
    int2 now = at + back(v, phase), next = at + back(v, phase - WHOLE), here = 0;
    long before = (long)(WHOLE - phase) * (*UNDER(ushort, 4, now, here) + COST_FLOOR) * seen(at, now);
    long after = (long)phase * (*UNDER(ushort, 5, next, here) + COST_FLOOR) * seen(at, next);
    return before + after ? (2 * WHOLE * after / (before + after) + 1) / 2 : phase;
}

KERNEL(motion_between) {
    position p = ITEM(), old = p;
    if (!INSIDE(p))
        return;
    old.at[2] = floor_ratio(p.at[2], ARG_TAKE, ARG_GIVE);
    int phase = PHASE(p);
    if (phase == 0 || *IN(6, p)) {
        vstore2((short2)0, 0, OUT(0, p));
        *OUT(1, p) = 0;
        return;
    }
    probe s;
    open_probe(PASS_TILE, p, &s, phase);
    int2 at = (int2)((int)p.at[0], (int)p.at[1]) * ARG_BLOCK + ARG_BLOCK / 2, centres[2];
    for (int side = 0; side < 2; side++) {
        int2 end = at + back(motion(PASS_TILE, old, side, at, 0), phase - side * WHOLE);
        centres[side] = motion(PASS_TILE, old, side, end, 0);
        for (int i = 0; i < 4; i++)
            s.near[4 * side + i] = motion(PASS_TILE, old, side, end, ring[i]);
    }
    for (int i = 0; i < 10; i++)
        try_vector(&s, i % 5 ? s.near[i - 1 - i / 5] : centres[i / 5]);
    try_vector(&s, 0);
    take_steps(&s, 1, 1);
    vstore2(convert_short2(s.best), 0, OUT(0, p));
    *OUT(1, p) = share(PASS_TILE, old, at, s.best, phase);
}
