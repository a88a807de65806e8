// The type in which a filter works, and the conversions to and from it.
#if FIXED
typedef int work;
INLINE work widen(in0_t v) { return v << FRACTION; }
INLINE work add_product(work sum, work v, work w) { return sum - ((v * (w >> 16) + (1 << 14)) >> 15); }
INLINE out0_t narrow(work v) { return min(max((v + (1 << (SHIFT - 1))) >> SHIFT, 0), 255); }
#else
typedef REAL work;
INLINE work widen(in0_t v) { return (work)v - (work)ZERO; }
INLINE work add_product(work sum, work v, work w) { return sum + v * w; }
INLINE out0_t narrow(work v) {
#if !OUT0_FLOAT
    return isnan(v) ? 0 : (out0_t)rint(fmin(fmax(v + (work)OUT_ZERO, (work)LEAST), (work)GREATEST));
#elif OUT0_BITS == 32
    return canonical32(v);
#else
    return canonical64(v);
#endif
}
#endif

INLINE work sample(TILE, position p) { return widen(*AT(const in0_t, INPUT(0), p)); }
#line 1
