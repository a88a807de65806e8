INLINE int2 guess(TILE, position p, int2 d) {
    return limited(convert_int2(vload2(0, IN_AT(2, p, 1 + d.x, 1 + d.y, 0))) * ARG_GAIN);
}

KERNEL(refine_motion) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    probe s;
    open_probe(PASS_TILE, p, &s, 0);
    for (int i = 0; i < 8; i++)
        s.near[i] = guess(PASS_TILE, p, ring[i]);
    try_vector(&s, (guess(PASS_TILE, p, 0) + 2) & ~3);
    for (int i = 0; i < 8; i++)
        try_vector(&s, (s.near[i] + 2) & ~3);
    try_vector(&s, 0);
    take_steps(&s, 4, 4 / ARG_PRECISION);
    vstore2(convert_short2(s.best), 0, OUT(0, p));
    *OUT(1, p) = s.sad;
}
