// The reference: it defines the result. The runtime has supplied the edges.
#include "accelnode.h"

AN_KERNEL(NAME, tile) {
    const an_view *image = &tile->in[0], *out = &tile->out[0];
    const int side = 2 * an_param(tile, "radius")->whole + 1, area = side * side;
    const int wide = image->bits == 16;

    AN_EACH_ROW(tile, p) {
        const uint8_t *corner = an_at(image, &p); // of the first square in the row
        uint8_t *to = an_at(out, &p);
        for (int64_t x = 0; x < tile->len[0]; x++) {
            uint32_t sum = area / 2;
            for (int j = 0; j < side; j++) {
                const uint8_t *row = corner + j * image->stride[1];
                for (int i = 0; i < side; i++)
                    sum += wide ? ((const uint16_t *)row)[x + i] : row[x + i];
            }
            if (wide)
                ((uint16_t *)to)[x] = sum / area;
            else
                to[x] = sum / area;
        }
    }
    return NULL; // or a message, which fails the run
}
