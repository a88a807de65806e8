// A group adds up what each f_code would cost along each axis of a frame. TABLE holds
// the lengths of the motion codes.
KERNEL(mpeg2_range) {
    local int shares[GROUP_X][2][MOST_CODE];
    position p = GROUP();
    int item = get_local_id(0), costs[2][MOST_CODE] = {{0}};
    for (int i = item; i < IN0_EXTENT0 * IN0_EXTENT1; i += GROUP_X) {
        global const short *v = IN_AT(0, p, i % IN0_EXTENT0, i / IN0_EXTENT0, 0);
        for (int axis = 0; axis < 2 && (v[0] | v[1]); axis++) {
            int part = v[axis], distance = abs(part - (i % IN0_EXTENT0 ? v[axis - 2] : 0));
            for (int f = 1; f <= MOST_CODE; f++) {
                if (distance)
                    costs[axis][f - 1] += TABLE[min(((distance - 1) >> (f - 1)) + 1, 16)] + f;
                if ((part ^ (part >> 15)) >= 8 << f)
                    costs[axis][f - 1] += STRAY_BITS;
            }
        }
    }
    for (int i = 0; i < 2 * MOST_CODE; i++)
        shares[item][i / MOST_CODE][i % MOST_CODE] = costs[i / MOST_CODE][i % MOST_CODE];
    barrier(CLK_LOCAL_MEM_FENCE);
    int least = INT_MAX;
    for (int f = 1; item < 2 && f <= MOST_CODE; f++) {
        int cost = 0;
        for (int i = 0; i < GROUP_X; i++)
            cost += shares[i][item][f - 1];
        if (cost < least)
            least = cost, OUT(0, p)[item] = f;
    }
}
