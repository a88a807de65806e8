// The device's side of Grid, for a call whose input 1 is a motion field.

#define BLOCK_WIDTH (ARG_BLOCK >> SHIFT_X)
#define BLOCK_HEIGHT (ARG_BLOCK >> SHIFT_Y)

// vector_at returns the vector at (col, row) from the first that a group reads,
// limited to the reach.
INLINE int2 vector_at(TILE, position group, int col, int row) {
    global const short *v = (global const short *)((global const uchar *)IN(1, group) + row * INPUT(1).stride[1]) + 2 * col;
    return clamp((int2)(v[0], v[1]), (int2)-ARG_REACH, (int2)ARG_REACH);
}

// move_at is like vector_at, in the plane's samples.
INLINE int2 move_at(TILE, position group, int col, int row) {
    return vector_at(PASS_TILE, group, col, row) >> (int2)(SHIFT_X, SHIFT_Y);
}
