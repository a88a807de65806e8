// predictor returns where byte x of row y of a group's prediction comes from.
// A chunk at the end of a row may ask for up to 15 bytes too many. Their vectors
// mean nothing but are clamped, so both reads stay within the slack.
INLINE global const uchar *predictor(TILE, position group, uint x, uint y) {
    int2 margin = (int2)(IN0_EXTENT0 - BLOCK_WIDTH, IN0_EXTENT1 - BLOCK_HEIGHT) / 2;
    int2 from = margin + move_at(PASS_TILE, group, x / APP_BYTES, y / APP_ROWS);
    return (global const uchar *)(IN(0, group) + from.x) + (from.y + y) * INPUT(0).stride[1] + x;
}

KERNEL(compensate) {
    column c = COLUMN();
    EACH_ROW(y, c) {
        chunk out;
#if APP_BYTES >= CHUNK
        out.all = load_chunk(predictor(PASS_TILE, c.group, c.x, y));
#elif APP_BYTES >= 4
        UNROLL for (int i = 0; i < CHUNK / 4; i++)
            out.words[i] = load_word(predictor(PASS_TILE, c.group, c.x + 4 * i, y));
#else
        UNROLL for (int i = 0; i < CHUNK_LANES; i++)
            out.lanes[i] = *(global const in0_t *)predictor(PASS_TILE, c.group, c.x + sizeof(in0_t) * i, y);
#endif
        STORE_ROW(c, y, out.all);
    }
}
