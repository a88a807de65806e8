KERNEL(lookup) {
    EACH_SAMPLE(p) {
        ulong entry = min((ulong)max(*IN(0, p), (in0_t)0), (ulong)(IN1_EXTENT0 - 1));
        for (int lane = 0; lane < OUT0_LANES; lane++)
            OUT(0, p)[lane] = IN_AT(1, p, entry, 0, 0)[lane];
    }
}
