// What the C and the OpenCL share. Sums and phases are unsigned, and wrap.

// The lanes of a zone plate. A whole turn of phase is 2^32.
enum {
    PLATE_X, PLATE_Y, // its centre, in pixels from that of the hologram
    PLATE_REACH,      // pixels from its centre to its edges
    PLATE_PHASE,      // at its centre
    PLATE_RATE,       // phase for each square pixel of distance
    PLATE_WEIGHT,     // its swing, in 256ths of a grey level
    PLATE_LANES
};

// covers says whether a distance, which may have wrapped below 0, is within reach.
static inline int covers(unsigned distance, unsigned reach) { return distance + reach <= 2 * reach; }

// cosine returns 2^15 cos(phase) to about 0.1%: a parabola, mixed with its square.
static inline int cosine(unsigned phase) {
    unsigned from_zero = phase + 0x40000000u; // its top bit says which half of the wave
    int from_peak = (int)(from_zero >> 15 & 0xffff) - 32768;
    int parabola = 32768 - (from_peak * from_peak >> 15);
    int height = parabola * (25395 + (7373 * parabola >> 15)) >> 15;
    return from_zero >> 31 ? -height : height;
}

// fringe returns what a plate adds at an offset from its centre, in 256ths of a grey level.
static inline unsigned fringe(unsigned dx, unsigned dy, unsigned phase, unsigned rate, unsigned weight) {
    return (int)(weight * (unsigned)cosine(phase + rate * (dx * dx + dy * dy)) + 16384) >> 15;
}

// grey turns a sum of fringes into a pixel.
static inline unsigned char grey(unsigned sum) {
    int level = 128 + ((int)(sum + 128) >> 8);
    return level < 0 ? 0 : level > 255 ? 255 : level;
}
