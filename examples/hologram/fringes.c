#include "accelnode.h"

enum { RUN = 256 }; // pixels whose sums are kept at once

// add_plate is a plain loop, which the compiler vectorises.
static void add_plate(unsigned *restrict sums, int n, unsigned x, unsigned y, const unsigned *restrict plate) {
    unsigned dx = x - plate[PLATE_X], dy = y - plate[PLATE_Y];
    if (!covers(dy, plate[PLATE_REACH]))
        return;
    for (int i = 0; i < n; i++, dx++) {
        unsigned f = fringe(dx, dy, plate[PLATE_PHASE], plate[PLATE_RATE], plate[PLATE_WEIGHT]);
        sums[i] += f & -covers(dx, plate[PLATE_REACH]);
    }
}

AN_KERNEL(fringes, tile) {
    const unsigned *plates = (const unsigned *)tile->in[0].data;
    const int64_t width = an_param(tile, "width")->whole, height = an_param(tile, "height")->whole;

    AN_EACH_ROW(tile, p) {
        uint8_t *row = an_at(&tile->out[0], &p);
        for (int64_t done = 0; done < tile->len[0]; done += RUN) {
            int n = tile->len[0] - done < RUN ? tile->len[0] - done : RUN;
            unsigned sums[RUN] = {0};
            for (int64_t k = 0; k < tile->in[0].len[0]; k++)
                add_plate(sums, n, p.at[0] + done - width / 2, p.at[1] - height / 2, plates + k * PLATE_LANES);
            for (int i = 0; i < n; i++)
                row[done + i] = grey(sums[i]);
        }
    }
    return NULL;
}
