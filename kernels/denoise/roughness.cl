// A work-item measures one block. In each int2, x is the frame and y its change from the neighbour.
KERNEL(roughness) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    uint2 fine = 0, coarse = 0;
    int2 sum = 0;
    for (int square = 0; square < 16; square++) {
        int2 large = 0;
        for (int corner = 0; corner < 4; corner++) {
            int2 small = 0, total = 0;
            for (int i = 0; i < 4; i++) {
                int x = square % 4 * 4 + corner % 2 * 2 + i % 2, y = square / 4 * 4 + corner / 2 * 2 + i / 2;
                int own = *IN_AT(0, p, x, y, 0);
                int2 v = (int2)(own, own - *IN_AT(1, p, x, y, 0));
                small += i % 3 ? -v : v;
                total += v;
            }
            fine += abs(small);
            large += corner % 3 ? -total : total;
            sum += total;
        }
        coarse += abs(large);
    }
    vstore3((uint3)(fine.x, coarse.x, sum.x), 0, OUT(0, p));
    vstore3((uint3)(fine.y, coarse.y, abs(sum.y)), 1, OUT(0, p));
}
