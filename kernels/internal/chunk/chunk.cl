// Kernels move rows in chunks of 16 bytes, the widest access of a work-item.

#define CHUNK 16
#define CHUNK_LANES (CHUNK * 8 / IN0_BITS)

// Loops that index registers must be unrolled on a GPU. Elsewhere, forcing that
// only slows the compiler.
#if DEVICE_GPU
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

typedef union {
    uint4 all;
    uint words[4];
    in0_t lanes[CHUNK_LANES];
} chunk;

// load_word reads 4 bytes at any address, and touches at most the 4 after them.
INLINE uint load_word(global const uchar *p) {
    uint skip = (size_t)p % 4;
    global const uint *words = (global const uint *)(p - skip);
    return bytes_from(words[0], words[1], skip);
}

// load_chunk reads 16 bytes at any address, and touches at most the 15 after them.
INLINE uint4 load_chunk(global const uchar *p) {
    uint skip = (size_t)p % CHUNK;
    global const uint4 *chunks = (global const uint4 *)(p - skip);
    uint4 a = chunks[0];
    if (skip == 0)
        return a;
    uint4 b = chunks[1];
    if (skip & 8) {
        a = (uint4)(a.zw, b.xy);
        b.xy = b.zw;
    }
    if (skip & 4) {
        a = (uint4)(a.yzw, b.x);
        b.x = b.y;
    }
    skip %= 4;
    return (uint4)(bytes_from(a.x, a.y, skip), bytes_from(a.y, a.z, skip), bytes_from(a.z, a.w, skip), bytes_from(a.w, b.x, skip));
}

// store_chunk writes the first n bytes of v at any address.
INLINE void store_chunk(global uchar *p, uint4 v, int n) {
    if (n == CHUNK && (size_t)p % CHUNK == 0) {
        *(global uint4 *)p = v;
        return;
    }
    for (; n > 0; n -= 4, p += 4, v = v.yzwx) {
        if (n >= 4 && (size_t)p % 4 == 0)
            *(global uint *)p = v.x;
        else
            for (int i = 0; i < min(n, 4); i++)
                p[i] = v.x >> 8 * i;
    }
}

// apps_inside counts the applications of a group that lie in the tile, along x and y.
INLINE int2 apps_inside(TILE, position group) {
    return (int2)((int)min(BOX_HI(0) - group.at[0], (long)GROUP_APPS_X), (int)min(BOX_HI(1) - group.at[1], (long)GROUP_APPS_Y));
}
