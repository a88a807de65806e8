// One work-item for each sample. Types and parameters are constants here.
#define SIDE (2 * ARG_RADIUS + 1)

KERNEL(NAME) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    uint sum = SIDE * SIDE / 2;
    for (int j = 0; j < SIDE; j++)
        for (int i = 0; i < SIDE; i++)
            sum += *IN_AT(0, p, i, j, 0);
    *OUT(0, p) = sum / (SIDE * SIDE);
}
