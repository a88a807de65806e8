// The host defines layers, keys, LAYERS, COVERAGE and STRAIGHTEN before this.
// A work-item holds a strip of one row, and takes the layers that meet it in turn.

#define STRIP ITEM_APPS_X

// locate returns the position of a layer in frame t, as scene.Layer.At defines it.
INLINE long2 locate(layer l, long t) {
    int lo = l.first, hi = l.first + l.keys;
    while (lo < hi) {
        int middle = (lo + hi) / 2;
        if (keys[middle].x > t)
            hi = middle;
        else
            lo = middle + 1;
    }
    long4 a = convert_long4(keys[max(lo - 1, l.first)]), b = convert_long4(keys[min(lo, l.first + l.keys - 1)]);
    long gone = t - a.x, n = b.x - a.x;
    if (n == 0)
        return a.yz;
    return a.yz + (long2)(floor_ratio(1, 2 * (b.y - a.y) * gone + n, 2 * n), floor_ratio(1, 2 * (b.z - a.z) * gone + n, 2 * n));
}

// element returns an element of an input whose frames run along dimension d. It may be a still.
INLINE global uchar *element(view v, int d, long x, long y, long t) {
    long frame = d == 2 ? min(t - v.lo[2], v.len[2] - 1) * v.stride[2] + (y - v.lo[1]) * v.stride[1] : min(t - v.lo[1], v.len[1] - 1) * v.stride[1];
    return v.data + frame + (x - v.lo[0]) * v.stride[0];
}

KERNEL(blend) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    long x = p.at[0], y = p.at[1], t = p.at[2], end = min(x + STRIP, BOX_HI(0));
    const uint full = OUT0_MAX;
    uint canvas[STRIP] = {0};
    for (int i = 0; i < LAYERS; i++) {
        layer l = layers[i];
        if (t < l.start || t >= l.stop)
            continue;
        long2 at = locate(l, t);
        if (l.moves >= 0)
            at += convert_long2(vload2(0, (global const int *)element(INPUT(l.moves), 1, 0, 0, t - l.start)));
        long lo = max(x, at.x), hi = min(end, at.x + l.width);
        if (lo >= hi || y < at.y || y >= at.y + l.height)
            continue;
        int mask = l.alpha >= 0 ? l.alpha : l.samples;
        global const out0_t *samples = (global const out0_t *)element(INPUT(l.samples), 2, lo - at.x, y - at.y, t - l.start);
        global const out0_t *alpha = (global const out0_t *)element(INPUT(mask), 2, lo - at.x, y - at.y, t - l.start);
        for (int k = 0; k < STRIP; k++) {
            if (x + k < lo || x + k >= hi)
                continue;
            uint s = COVERAGE ? full : samples[x + k - lo], a = l.alpha >= 0 ? alpha[x + k - lo] : full;
            canvas[k] = (s * a + canvas[k] * (full - a) + full / 2) / full;
        }
    }
    global out0_t *out = OUT(0, p);
    for (int k = 0; k < STRIP; k++) {
        if (x + k >= end)
            continue;
        uint a = STRAIGHTEN ? AT(out0_t, INPUT(INPUTS - 1), p)[k] : 0;
        out[k] = a > 0 ? min((canvas[k] * full + a / 2) / a, full) : canvas[k];
    }
}
