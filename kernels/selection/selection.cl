// select, with two inputs, and positions, with one. A group takes one run. Each
// work-item counts a share of it, and so all learn where their elements go.
// A slot has SLOT bytes and may have any alignment; an element has SIZE.

#define RUN IN0_EXTENT0
#define SHARE ((RUN + GROUP_X - 1) / GROUP_X)

KERNEL(selection) {
    local int counts[GROUP_X];
    position p = GROUP();
#if INPUTS == 2
    global const uchar *values = (global const uchar *)IN(0, p), *mask = IN(1, p);
#else
    global const uchar *mask = IN(0, p);
#endif
    int item = get_local_id(0), first = item * SHARE, end = min(first + SHARE, RUN), count = 0;
    for (int i = first; i < end; i++)
        count += mask[i] != 0;
    counts[item] = count;
    barrier(CLK_LOCAL_MEM_FENCE);

    int before = 0, total = 0;
    for (int i = 0; i < GROUP_X; i++) {
        before += i < item ? counts[i] : 0;
        total += counts[i];
    }
    global uchar *slot = OUT(0, p), *out = slot + 8 + before * SIZE;
    if (item == 0)
        vstore8(as_uchar8((long)total), 0, slot);
    for (int i = first; i < end; i++) {
        if (mask[i] == 0)
            continue;
#if INPUTS == 2
        for (int b = 0; b < SIZE; b++)
            out[b] = values[i * SIZE + b];
#else
        for (int d = 1; d < RANK; d++)
            vstore8(as_uchar8(p.at[d]), RANK - 1 - d, out);
        vstore8(as_uchar8(p.at[0] * RUN + i), RANK - 1, out);
#endif
        out += SIZE;
    }
    for (int b = 8 + total * SIZE + item; b < SLOT; b += GROUP_X)
        slot[b] = 0;
}
