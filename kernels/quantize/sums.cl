// Each code has a count, a distance and LENGTH sums. Where the group is larger
// than that, the codes are dealt into classes, each with work-items of its own.
#define COLUMNS (LENGTH + 2)
#define CLASSES (GROUP_X > COLUMNS ? GROUP_X / COLUMNS : 1)

// A group totals one block. One work-item makes each total, in order.
KERNEL(code_sums) {
    position p = GROUP();
    view book = INPUT(1);
    long across = INPUT(0).stride[CODE_DIM], down = INPUT(0).stride[CODE_DIM + 1];
    for (int item = get_local_id(0); item < CLASSES * COLUMNS; item += GROUP_X) {
        int column = item % COLUMNS - 2, mine = item / COLUMNS;
        global double *totals = OUT(0, p) + (column < 0 ? (column + 2) * CODES : 2 * CODES + column);
        int step = column < 0 ? 1 : LENGTH;
        for (int code = mine; code < CODES; code += CLASSES)
            totals[code * step] = 0;
        for (int y = 0; y < HEIGHT; y++) {
            global const int *codes = IN_AT(2, p, 0, y, 0);
            global const in3_t *distances = IN_AT(3, p, 0, y, 0);
            global const uchar *vectors = (global const uchar *)IN(0, p) + y * down;
            for (int x = 0; x < WIDTH; x++) {
                int code = codes[x];
                if (code < 0 || code >= CODES || code % CLASSES != mine)
                    continue;
                double term = column == -2 ? 1.0 : (double)distances[x];
                if (column >= 0)
                    term = (double)((global const in0_t *)(vectors + x * across))[column] -
                           (double)((global const in1_t *)(book.data + code * book.stride[CODE_DIM]))[column];
                totals[code * step] += term;
            }
        }
        for (int code = mine; code < CODES; code += CLASSES)
            totals[code * step] = canonical64(totals[code * step]);
    }
}
