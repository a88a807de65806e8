// What every kernel sees before its own source. docs/opencl.md is the manual.
// The driver has already defined RANK, DIMS, INPUTS, OUTPUTS and the tuning.
// Names that end in an underscore are private.

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define INLINE static inline __attribute__((always_inline))

// A position of an application, or of an element in its stream.
typedef struct {
    long at[DIMS];
} position;

// A view is the memory that holds one box of a stream.
typedef struct {
    global uchar *data; // the element at lo
    long lo[DIMS], len[DIMS];
    long stride[DIMS]; // in bytes
} view;

// The driver sends these two as an array of longs, in this order.
typedef struct {
    long offset, lo[DIMS], len[DIMS], stride[DIMS];
} port_;
typedef struct {
    long first[3]; // the group at which this launch starts; a tile may take several
    long scratch, lo[DIMS], len[DIMS];
    port_ port[INPUTS + OUTPUTS];
#ifdef EXTRA_LONGS_
    long extra[EXTRA_LONGS_];
#endif
} tile_;

#ifdef HAVE_TABLE_
#define TABLE_PARAMETER_ , global const uchar *TABLE
#define PASS_TILE memory_, args_, TABLE
#else
#define TABLE_PARAMETER_
#define PASS_TILE memory_, args_
#endif

#ifdef TILE_IN_MEMORY_ // it is too large for a parameter
#define TILE global uchar *memory_, global const tile_ *args_ TABLE_PARAMETER_
#define ARGS_ (*args_)
#else
#define TILE global uchar *memory_, const tile_ args_ TABLE_PARAMETER_
#define ARGS_ args_
#endif

#define KERNEL(name) kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void name(TILE)

#define BOX_LO(d) (ARGS_.lo[d])
#define BOX_HI(d) (ARGS_.lo[d] + ARGS_.len[d])
#define SCRATCH (memory_ + ARGS_.scratch)
#define INPUT(n) view_(memory_, ARGS_.port[n])
#define OUTPUT(n) INPUT(INPUTS + (n))

#define GROUP() place_(PASS_TILE, 0, 0)
#define ITEM() place_(PASS_TILE, get_local_id(0) * ITEM_APPS_X, get_local_id(1) * ITEM_APPS_Y)
#define INSIDE(p) ((p).at[0] < BOX_HI(0) && (p).at[1] < BOX_HI(1))

#define AT(type, v, p) ((global type *)locate_(v, p))
#define IN_AT(n, p, i, j, k) IN_AT_(n, p, i, j, k)
#define IN_AT_(n, p, i, j, k) ((global const in##n##_t *)in##n##_(INPUT(n), p, i, j, k))
#define OUT_AT(n, p, i, j, k) OUT_AT_(n, p, i, j, k)
#define OUT_AT_(n, p, i, j, k) ((global out##n##_t *)out##n##_(OUTPUT(n), p, i, j, k))
#define IN(n, p) IN_AT(n, p, 0, 0, 0)
#define OUT(n, p) OUT_AT(n, p, 0, 0, 0)

INLINE view view_(global uchar *memory, port_ p) {
    view v;
    v.data = memory + p.offset;
#pragma unroll
    for (int d = 0; d < DIMS; d++) {
        v.lo[d] = p.lo[d];
        v.len[d] = p.len[d];
        v.stride[d] = p.stride[d];
    }
    return v;
}

INLINE position place_(TILE, int x, int y) {
    position p;
    p.at[0] = BOX_LO(0) + (ARGS_.first[0] + (long)get_group_id(0)) * GROUP_APPS_X + x;
    p.at[1] = BOX_LO(1) + (ARGS_.first[1] + (long)get_group_id(1)) * GROUP_APPS_Y + y;
    long outer = ARGS_.first[2] + (long)get_group_id(2);
#pragma unroll
    for (int d = 2; d < DIMS - 1; d++) {
        p.at[d] = BOX_LO(d) + outer % ARGS_.len[d];
        outer /= ARGS_.len[d];
    }
    p.at[DIMS - 1] = BOX_LO(DIMS - 1) + outer;
    return p;
}

INLINE global uchar *locate_(view v, position p) {
    long offset = 0;
#pragma unroll
    for (int d = 0; d < DIMS; d++)
        offset += (p.at[d] - v.lo[d]) * v.stride[d];
    return v.data + offset;
}

// with_xy returns p with its first two coordinates replaced.
INLINE position with_xy(position p, long x, long y) {
    p.at[0] = x;
    p.at[1] = y;
    return p;
}

// floor_ratio returns i * num / den rounded down, for i >= 0 and den > 0.
INLINE long floor_ratio(long i, long num, long den) {
    long rest = i % den * num;
    return i / den * num + (num < 0 ? rest - den + 1 : rest) / den;
}

// sad4 adds the absolute differences of the four bytes of a and b to sum.
#if defined(HAVE_PTX)
INLINE uint sad4(uint a, uint b, uint sum) {
    uint r;
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(sum));
    return r;
}
#elif defined(HAVE_AMD_MEDIA)
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
INLINE uint sad4(uint a, uint b, uint sum) { return amd_sad(a, b, sum); }
#else
// Unlike uchar4, scalars let a CPU's compiler vectorise the caller's loop.
INLINE uint sad4(uint a, uint b, uint sum) {
#pragma unroll
    for (int i = 0; i < 32; i += 8)
        sum += abs((int)(a >> i & 255) - (int)(b >> i & 255));
    return sum;
}
#endif

// bytes_from returns the four bytes that start n bytes into the pair lo, hi,
// for n from 0 to 3. With it, aligned loads can serve an unaligned address.
INLINE uint bytes_from(uint lo, uint hi, uint n) {
#if defined(HAVE_PTX)
    uint r;
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(lo), "r"(hi), "r"(8 * n));
    return r;
#elif defined(HAVE_AMD_MEDIA)
    return amd_bytealign(hi, lo, n);
#else
    return (uint)(upsample(hi, lo) >> (8 * n));
#endif
}
