// Light from a point at depth z reaches a pixel at distance r from its foot
// with the phase (z + r^2 / 2z) / wavelength, in turns: Fresnel's approximation.
#include <math.h>
#include "accelnode.h"

static double limit(double x, double most) { return fmax(-most, fmin(x, most)); }

// turns gives the fraction of a phase in fixed point.
static uint32_t turns(double x) { return (uint32_t)llrint(ldexp(fmod(x, 1), 32)); }

AN_KERNEL(zone_plates, tile) {
    const double pitch = an_param(tile, "pitch")->number * 1e-3; // both in millimetres
    const double wavelength = an_param(tile, "wavelength")->number * 1e-6;
    const double swing = 256 * an_param(tile, "contrast")->number / sqrt(an_param(tile, "n")->number);

    AN_EACH(tile, p) {
        const void *from = an_at(&tile->in[0], &p);
        double point[4];
        for (int i = 0; i < 4; i++) {
            point[i] = tile->in[0].bits == 32 ? ((const float *)from)[i] : ((const double *)from)[i];
            if (!isfinite(point[i]))
                return "a point has a value that is infinite or not a number";
        }
        // Neighbouring pixels differ by 2 r rate turns, which must stay below a half.
        double rate = limit(pitch * pitch / (2 * wavelength * point[2]), 0.25);
        int32_t *plate = (int32_t *)an_at(&tile->out[0], &p);
        plate[PLATE_X] = lrint(limit(point[0] / pitch, 1 << 29));
        plate[PLATE_Y] = lrint(limit(point[1] / pitch, 1 << 29));
        plate[PLATE_REACH] = limit(0.25 / fabs(rate), 1 << 29);
        plate[PLATE_PHASE] = turns(limit(point[2] / wavelength, 1e15));
        plate[PLATE_RATE] = turns(rate);
        plate[PLATE_WEIGHT] = lrint(limit(point[3] * swing, 65000));
    }
    return NULL;
}
