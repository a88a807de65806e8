// A column is the part of output 0 that falls to the work-items of a group that
// share an x. They take its rows in turn.
typedef struct {
    position group;
    int x;           // in bytes, from the group's first sample
    int bytes, rows; // no rows, if the column is outside the tile
} column;

#define COLUMN() column_of(PASS_TILE)
#define EACH_ROW(y, c) for (int y = get_local_id(1); y < (c).rows; y += GROUP_Y)

// LOAD_ROW is for an input that is laid out like the output.
#define LOAD_ROW(n, c, y) load_chunk((global const uchar *)IN(n, (c).group) + (y) * INPUT(n).stride[1] + (c).x)
#define STORE_ROW(c, y, v) store_chunk((global uchar *)OUT(0, (c).group) + (y) * OUTPUT(0).stride[1] + (c).x, v, (c).bytes)

INLINE column column_of(TILE) {
    column c;
    c.group = GROUP();
    int2 apps = apps_inside(PASS_TILE, c.group);
    c.x = get_local_id(0) * CHUNK;
    c.bytes = min(apps.x * APP_BYTES - c.x, CHUNK);
    c.rows = c.bytes > 0 ? apps.y * APP_ROWS : 0;
    return c;
}
