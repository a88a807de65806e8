#ifdef ARG_INDEX
KERNEL(one_lane) {
    EACH_SAMPLE(p)
        *OUT(0, p) = IN(0, p)[ARG_INDEX];
}
#else
KERNEL(interleave) {
    EACH_SAMPLE(p)
        for (int lane = 0; lane < OUT0_LANES; lane++) {
            OUT(0, p)[lane] = IN(0, p)[lane];
            OUT_AT(0, p, 0, 1, 0)[lane] = IN(1, p)[lane];
        }
}
#endif
