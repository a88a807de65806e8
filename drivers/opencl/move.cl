// stream.Gather and stream.Fill in three dimensions. An application is one aligned
// piece of 16 bytes in a row of the output. Only the pieces at the ends of a row
// and in gathered margins go byte by byte.

#define MODE ((int)ARGS_.extra[0])
#define SIZE(d) (ARGS_.extra[1 + (d)])
#define FILL_WORD ((ulong)ARGS_.extra[4])

INLINE long modulo(long p, long n) {
    p %= n;
    return p < 0 ? p + n : p;
}

INLINE long fold(int rule, long p, long size) {
    if (p >= 0 && p < size)
        return p;
    switch (rule) {
    case CLAMP:
        return p < 0 ? 0 : size - 1;
    case MIRROR:
        p = modulo(p, 2 * size);
        return min(p, 2 * size - 1 - p);
    case WRAP:
        return modulo(p, size);
    }
    return p;
}

// load16 reads from any address with aligned loads.
INLINE uint4 load16(global const uchar *from) {
    uint skew = (size_t)from & 3;
    global const uint *w = (global const uint *)(from - skew);
    if (((size_t)from & 15) == 0)
        return *(global const uint4 *)w;
    uint a = w[0], b = w[1], c = w[2], d = w[3], e = skew ? w[4] : 0;
    return (uint4)(bytes_from(a, b, skew), bytes_from(b, c, skew), bytes_from(c, d, skew), bytes_from(d, e, skew));
}

// A work-item's pieces of a row, as offsets in bytes. The first may start before the row.
typedef struct {
    global uchar *row;
    long start, end;
} pieces;

INLINE void fill(TILE, long y, long t, pieces to) {
    view dst = OUTPUT(0);
    long n = dst.stride[0];
    long keep_lo = clamp(-dst.lo[0], 0L, dst.len[0]) * n;
    long keep_hi = clamp(SIZE(0) - dst.lo[0], 0L, dst.len[0]) * n;
    if (MODE == FILL_ALL || y < 0 || y >= SIZE(1) || t < 0 || t >= SIZE(2))
        keep_lo = keep_hi = 0;
    for (long start = to.start; start < to.end; start += 16) {
        long lo = max(start, 0L), hi = min(start + 16, to.end);
        if (hi - lo == 16 && (hi <= keep_lo || lo >= keep_hi))
            *(global ulong2 *)(to.row + lo) = (ulong2)(FILL_WORD);
        else if (lo < keep_lo || hi > keep_hi)
            for (long i = lo; i < hi; i++)
                if (i < keep_lo || i >= keep_hi)
                    to.row[i] = FILL_WORD >> 8 * ((i - start) & 7);
    }
}

// gather_bytes writes bytes lo to hi of a row.
INLINE void gather_bytes(TILE, global uchar *row, global const uchar *from, long lo, long hi) {
    view src = INPUT(0), dst = OUTPUT(0);
    long n = dst.stride[0], x = n == 1 ? lo : lo / n;
    for (long i = lo; i < hi; x++) {
        long q = fold(MODE, dst.lo[0] + x, SIZE(0)) - src.lo[0], end = min(hi, (x + 1) * n);
        if (q >= 0 && q < src.len[0] && from + (q - x) * n != row)
            for (; i < end; i++)
                row[i] = from[(q - x) * n + i];
        i = end;
    }
}

INLINE void gather(TILE, long y, long t, pieces to) {
    view src = INPUT(0), dst = OUTPUT(0);
    y = fold(MODE, y, SIZE(1)) - src.lo[1];
    t = fold(MODE, t, SIZE(2)) - src.lo[2];
    if (y < 0 || y >= src.len[1] || t < 0 || t >= src.len[2])
        return;
    global const uchar *from = src.data + y * src.stride[1] + t * src.stride[2];
    long n = dst.stride[0], shift = (dst.lo[0] - src.lo[0]) * n;
    long direct_lo = max(-shift, 0L), direct_hi = min(src.len[0] * n - shift, to.end);
    for (long start = to.start; start < to.end; start += 16) {
        if (start < direct_lo || start + 16 > direct_hi)
            gather_bytes(PASS_TILE, to.row, from, max(start, 0L), min(start + 16, to.end));
        else if (from + shift != to.row) // else the margins are being filled in place
            *(global uint4 *)(to.row + start) = load16(from + shift + start);
    }
}

KERNEL(move) {
    position p = ITEM();
    if (!INSIDE(p))
        return;
    view dst = OUTPUT(0);
    pieces to;
    to.row = dst.data + p.at[1] * dst.stride[1] + p.at[2] * dst.stride[2];
    to.start = p.at[0] * 16 - (long)((size_t)to.row & 15);
    to.end = min(to.start + 16 * ITEM_APPS_X, dst.len[0] * dst.stride[0]);
    if (MODE >= FILL_OUTSIDE)
        fill(PASS_TILE, dst.lo[1] + p.at[1], dst.lo[2] + p.at[2], to);
    else
        gather(PASS_TILE, dst.lo[1] + p.at[1], dst.lo[2] + p.at[2], to);
}
