// Exhaustive motion search. A work-group takes GROUP_Y neighbouring blocks, with
// GROUP_X work-items for each. It walks their common window in pieces that fit
// local memory, each of PIECE_COLS by PIECE_RUNS runs. A run is RUN candidates,
// one above the other, whose sums stay in one work-item's registers: every word
// that it loads then serves many of them.
//
// Offsets count from the window's corner, so the zero vector is (ARG_SEARCH, ARG_SEARCH).

#define SPAN (2 * ARG_SEARCH + 1)
#define SAMPLE (IN0_BITS / 8)
#define CHUNKS(samples) (((samples) * SAMPLE + CHUNK - 1) / CHUNK)

#define BLOCKS_PITCH CHUNKS(GROUP_Y * ARG_BLOCK)
#define PIECE_PITCH CHUNKS(GROUP_Y * ARG_BLOCK + PIECE_COLS)
#define PIECE_ROWS (PIECE_RUNS * RUN + ARG_BLOCK - 1)

// A strip is the rows of a block that are in registers together.
#define STRIP (ARG_BLOCK < 16 ? ARG_BLOCK : 16)

// A word is the samples that one instruction compares.
#if IN0_BITS == 8
typedef uint word;
#define WORD_SAMPLES 4
INLINE uint word_at(local const word *p, uint skip) { return bytes_from(p[0], p[1], skip); }
INLINE uint compare(uint a, uint b, uint sum, int candidate) { return sad4(a, b, sum); }
#else
typedef ushort word;
#define WORD_SAMPLES 1
INLINE uint word_at(local const word *p, uint skip) { return *p; }
INLINE uint compare(uint a, uint b, uint sum, int candidate) {
#ifdef HAVE_PTX
    // Below 2^24, the bits of a float add like an integer's. So the float units,
    // which would be idle, can take every third candidate.
    if (ARG_BLOCK * ARG_BLOCK * IN0_MAX < 1 << 24 && candidate % 3 == 2)
        asm("{ .reg .f32 d; sub.rn.f32 d, %1, %2; abs.f32 d, d; add.rn.f32 %0, %0, d; }" : "+r"(sum) : "r"(a), "r"(b));
    else
        asm("sad.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    return sum + max(a, b) - min(a, b);
#endif
}
#endif
#define WORDS(chunks) ((chunks) * CHUNK / (int)sizeof(word))

// stage has the group copy rows of pitch chunks to local memory. Only size.x
// samples and size.y rows exist: the rest repeat those, and never count.
INLINE void stage(local uint4 *to, uint pitch, uint rows, global const uchar *from, long stride, int2 size) {
    for (uint i = get_local_id(1) * GROUP_X + get_local_id(0); i < pitch * rows; i += GROUP_X * GROUP_Y) {
        int x = min((int)(i % pitch), CHUNKS(size.x) - 1), y = min((int)(i / pitch), size.y - 1);
        to[i] = load_chunk(from + y * stride + x * CHUNK);
    }
}

// The least key wins. Rank 0 is the zero vector, and the others follow in raster order.
INLINE ulong key(uint cost, uint rank) { return upsample(cost, rank); }
INLINE uint rank_of(int dx, int dy) { return (dy << 16 | dx) + 1; }

// best_of_run returns the least key of the run that starts at offset (dx, dy).
// Its first sample is skip samples into the word at old.
INLINE ulong best_of_run(local const word *block, local const word *old, uint skip, int dx, int dy) {
    uint sums[RUN];
    UNROLL for (int i = 0; i < RUN; i++)
        sums[i] = 0;
#pragma unroll 1
    for (int top = 0; top < ARG_BLOCK; top += STRIP) {
#pragma unroll 1
        for (int x = 0; x < ARG_BLOCK / WORD_SAMPLES; x++) {
            uint strip[STRIP], under[RUN + STRIP - 1];
            UNROLL for (int y = 0; y < STRIP; y++)
                strip[y] = block[(top + y) * WORDS(BLOCKS_PITCH) + x];
            UNROLL for (int y = 0; y < RUN + STRIP - 1; y++)
                under[y] = word_at(old + (top + y) * WORDS(PIECE_PITCH) + x, skip);
            UNROLL for (int y = 0; y < STRIP; y++) {
                UNROLL for (int i = 0; i < RUN; i++)
                    sums[i] = compare(strip[y], under[y + i], sums[i], i);
            }
        }
    }

    // The host keeps cost × RUN within 32 bits. Only the last run can overhang.
    uint least = UINT_MAX;
    UNROLL for (int i = 0; i < RUN; i++)
        if (i <= (SPAN - 1) % RUN || dy + RUN <= SPAN)
            least = min(least, sums[i] * RUN + i);
    ulong best = key(least / RUN, rank_of(dx, dy + least % RUN));
    if (dx == ARG_SEARCH && dy == ARG_SEARCH / RUN * RUN)
        best = min(best, key(sums[ARG_SEARCH % RUN], 0));
    return best;
}

KERNEL(motion_search) {
    local uint4 blocks[ARG_BLOCK * BLOCKS_PITCH], piece[PIECE_ROWS * PIECE_PITCH];
    local ulong keys[GROUP_X][GROUP_Y];

    position group = GROUP();
    int lane = get_local_id(0), block = get_local_id(1), count = apps_inside(PASS_TILE, group).x;
    int2 size = (int2)(count * ARG_BLOCK, ARG_BLOCK);
    stage(blocks, BLOCKS_PITCH, ARG_BLOCK, (global const uchar *)IN(0, group), INPUT(0).stride[1], size);

    ulong best = ULONG_MAX;
#pragma unroll 1
    for (int n = 0; n < PIECES_ACROSS * PIECES_DOWN; n++) {
        int2 corner = (int2)(n % PIECES_ACROSS * PIECE_COLS, n / PIECES_ACROSS * PIECE_RUNS * RUN);
        global const uchar *from = (global const uchar *)IN_AT(1, group, corner.x, corner.y, 0);
        stage(piece, PIECE_PITCH, PIECE_ROWS, from, INPUT(1).stride[1], size + 2 * ARG_SEARCH - corner);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (uint run = lane; run < PIECE_COLS * PIECE_RUNS; run += GROUP_X) {
            int x = run % PIECE_COLS, y = run / PIECE_COLS * RUN, first = block * (ARG_BLOCK / WORD_SAMPLES);
            local const word *old = (local const word *)(piece + y * PIECE_PITCH) + first + x / WORD_SAMPLES;
            if (block < count && corner.x + x < SPAN && corner.y + y < SPAN)
                best = min(best, best_of_run((local const word *)blocks + first, old, x % WORD_SAMPLES, corner.x + x, corner.y + y));
        }
        keys[lane][block] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // The first work-items finish a block each.
    block = block * GROUP_X + lane;
    if (block >= count)
        return;
    best = ULONG_MAX;
    for (int i = 0; i < GROUP_X; i++)
        best = min(best, keys[i][block]);
    uint at = ((uint)best ? (uint)best : rank_of(ARG_SEARCH, ARG_SEARCH)) - 1;
    OUT(0, group)[2 * block] = (int)(at & 0xffff) - ARG_SEARCH;
    OUT(0, group)[2 * block + 1] = (int)(at >> 16) - ARG_SEARCH;
    OUT(1, group)[block] = best >> 32;
}
