// One work-item for each pixel. All of them read the same plate at once.
KERNEL(fringes) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    global const uint *plate = (global const uint *)IN(0, p);
    uint x = p.at[0] - ARG_WIDTH / 2, y = p.at[1] - ARG_HEIGHT / 2, sum = 0;
    for (int k = 0; k < IN0_EXTENT0; k++, plate += PLATE_LANES) {
        uint dx = x - plate[PLATE_X], dy = y - plate[PLATE_Y];
        if (covers(dx, plate[PLATE_REACH]) && covers(dy, plate[PLATE_REACH]))
            sum += fringe(dx, dy, plate[PLATE_PHASE], plate[PLATE_RATE], plate[PLATE_WEIGHT]);
    }
    *OUT(0, p) = grey(sum);
}
