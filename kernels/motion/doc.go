// Package motion finds where each block of a picture lies in another. Its task
// is immutable and safe for concurrent use.
//
// The plain Go reference tries every candidate. The vector variants give the
// same bytes, but skip the candidates that provably cannot win.
//
// # Method
//
// Candidates are grouped in tiles of 4×4. For a region of the old picture, the
// search first prepares two things:
//
//   - Woven rows, which interleave rows of the picture so that every vector
//     loaded from them is full of one candidate's samples.
//   - Planes of the sums of 4×4, 8×8 and larger squares at every position,
//     stored so that one vector holds a tile.
//
// Cut a block into cells. Since |Σa − Σb| ≤ Σ|a − b| in each, the differences
// between the cells' sums add up to a lower bound of a candidate's cost. The
// search then takes these steps, each over a batch of blocks so that the
// processor can overlap them:
//
//  1. Evaluate the zero vector, and stop if it costs nothing.
//  2. Bound every tile coarsely, by 2×2 cells.
//  3. Evaluate the tile with the least bound, which usually holds a good match.
//  4. List the tiles whose bounds still admit a winner. If the bounds are far
//     below the best cost, the block is noise: evaluate those tiles and stop.
//  5. Bound the listed tiles finely, by 4×4 cells, and evaluate the best again.
//  6. Evaluate the candidates that are left.
//
// Blocks of 4 and 8 are cheap enough to evaluate straight after step 4. Where a
// block could skip nothing, some of the blocks below it do without bounds.
//
// # Why it is exact
//
// A candidate's key is its cost, then its rank: 0 for the zero vector, and
// otherwise rising in raster order. The answer is the least key, so neither the
// order of evaluation nor a repeat can change it. A candidate is dropped only
// when its bound and rank show that its key is no less than one already found.
// The thresholds that choose between the paths affect only speed.
//
// Bounds have 16 bits. For deep samples and large blocks the sums lose their
// low bits, and the most that this can add to a bound is allowed for.
package motion
