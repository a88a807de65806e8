// canonical32 and canonical64 replace any NaN by the positive quiet one with no payload.
INLINE float canonical32(float x) { return as_float(isnan(x) ? 0x7fc00000u : as_uint(x)); }
#ifdef cl_khr_fp64
INLINE double canonical64(double x) { return as_double(isnan(x) ? 0x7ff8000000000000ul : as_ulong(x)); }
#endif
#line 1
