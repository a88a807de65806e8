// The codes that meet each number of a vector once it is loaded.
#define PASS 8

// nearest_code gives each vector a work-item. Those of a group read the same
// code at the same time.
KERNEL(nearest_code) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    global const in0_t *vector = IN(0, p);
    view book = INPUT(1);
    out1_t least = INFINITY;
    int index = -1;
    for (int first = 0; first < CODES; first += PASS) {
        out1_t sums[PASS];
        global const in1_t *codes[PASS];
#pragma unroll
        for (int c = 0; c < PASS; c++) {
            sums[c] = 0;
            // Repeats of the last code never win.
            codes[c] = (global const in1_t *)(book.data + min(first + c, CODES - 1) * book.stride[CODE_DIM]);
        }
        for (int i = 0; i < LENGTH; i++) {
            out1_t x = vector[i];
#pragma unroll
            for (int c = 0; c < PASS; c++) {
                out1_t difference = x - (out1_t)codes[c][i];
                sums[c] = fma(difference, difference, sums[c]);
            }
        }
#pragma unroll
        for (int c = 0; c < PASS; c++)
            if (sums[c] < least) {
                least = sums[c];
                index = first + c;
            }
    }
    *OUT(0, p) = index;
    *OUT(1, p) = least;
}
