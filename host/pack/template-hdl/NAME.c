// The reference: it defines the result. The runtime has supplied the edges.
#include "accelnode.h"

AN_KERNEL(NAME, tile) {
    const an_view *image = &tile->in[0], *out = &tile->out[0];
    const int lift = an_param(tile, "lift")->whole;
    const int64_t width = tile->len[0];

    AN_EACH_ROW(tile, p) {
        const uint8_t *a = an_at(image, &p), *b = a + image->stride[1], *c = b + image->stride[1];
        uint8_t *restrict to = an_at(out, &p);
        for (int64_t x = 0; x < width; x++) {
            int sum = 8;
            for (int i = 0; i < 3; i++)
                sum += (i == 1 ? 2 : 1) * (a[x + i] + 2 * b[x + i] + c[x + i]);
            sum = sum / 16 + lift;
            to[x] = sum > 255 ? 255 : sum;
        }
    }
    return NULL; // or a message, which fails the run
}
