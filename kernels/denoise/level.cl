// The host defines the constants of level.go.

#define BLOCKS (IN1_EXTENT0 * IN1_EXTENT1)

// A group estimates one frame. Its first three work-items find the quartiles of the measures.
KERNEL(noise_level) {
    local uint counts[3][BINS], counted, found[3];
    position p = GROUP();
    int item = get_local_id(0);
    bool trusted = false;
    ulong2 own = 0, most = 0;
    ulong matched = 0;
    // Round 0 is the frame's own detail, and the others are its neighbours.
    for (int round = 0; round < INPUTS; round++) {
        bool wanted = round == 0 || IN(0, p)[round - 1];
        trusted |= wanted && round > 0;
        for (int i = item; i < BINS; i += GROUP_X)
            counts[0][i] = counts[1][i] = counts[2][i] = 0;
        if (item == 0)
            counted = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        view rough = INPUT(max(round, 1));
        for (int i = item; wanted && i < BLOCKS; i += GROUP_X) {
            global const uint *b = AT(uint, rough, with_xy(p, i % IN1_EXTENT0, i / IN1_EXTENT0));
            if (!(b[0] | b[1]))
                continue;
            long room = min((long)b[2], (256L << ARG_DEPTH) - 256 - b[2]);
            uint halves = room * FINE_MEAN < 256L * b[0] ? 3 : 2;
            for (int k = 0; k < 3; k++) {
                float detail = convert_float_rte(b[(round ? 3 : 0) + k] * halves / 2);
                atomic_inc(&counts[k][max(as_uint(detail) >> BIN_SHIFT, (uint)FIRST_BIN) - FIRST_BIN]);
            }
            atomic_inc(&counted);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < 3) {
            uint bin = 0;
            for (uint sum = counts[item][0]; 4L * counted >= BLOCKS && sum < (counted + 3) / 4; sum += counts[item][bin])
                bin++;
            found[item] = as_float((bin + FIRST_BIN) << BIN_SHIFT);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (round == 0) {
            own = (ulong2)(found[0], found[1]);
        } else {
            most = max(most, (ulong2)(found[0], found[1]));
            matched = max(matched, 3 * found[2] <= found[1] ? (ulong)found[1] : 0UL);
        }
    }
    if (item > 0)
        return;
    ulong fine = ((trusted ? min(min(own.x, most.x), most.y * COARSE_TO_FINE >> 8) : own.x) << (16 - ARG_DEPTH)) / FINE_QUARTILE;
    ulong coarse = (min(own.y, matched * ROOT_HALF >> 8) << (16 - ARG_DEPTH)) / COARSE_QUARTILE;
    OUT(0, p)[0] = min(fine, 65535UL);
    OUT(0, p)[1] = min(fine + (max(coarse, fine) - fine) * 3 / 2, 65535UL);
}
