// sobel follows the reference step by step.
KERNEL(sobel) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    global const in0_t *a = IN_AT(0, p, 0, 0, 0), *b = IN_AT(0, p, 0, 1, 0), *c = IN_AT(0, p, 0, 2, 0);
    float falling = (float)c[2] - (float)a[0], rising = (float)a[2] - (float)c[0];
    float across = (float)b[2] - (float)b[0], down = (float)c[1] - (float)a[1];
    float gx = (falling + rising) + (across + across), gy = (falling - rising) + (down + down);
    float v = ARG_SCALE * sqrt(gx * gx + gy * gy);
#if IN0_FLOAT
    *(global uint *)OUT(0, p) = isnan(v) ? 0x7fc00000 : as_uint(v);
#else
    *OUT(0, p) = (uint)fmin(v, (float)IN0_MAX);
#endif
}
