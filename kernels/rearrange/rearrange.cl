// The patterns have done the moving. SOURCE points to the sample that p takes.
KERNEL(rearrange) {
    EACH_SAMPLE(p) {
        global const in0_t *from = SOURCE;
        for (int lane = 0; lane < OUT0_LANES; lane++)
            OUT(0, p)[lane] = from[lane];
    }
}
