// Package motion finds where each block of a picture lies in another. Its task
// is immutable and safe for concurrent use.
//
// The plain Go reference tries every candidate. The vector variants give the
// same bytes, but skip the candidates that provably cannot win.
//
// # Method
//
// Candidates are grouped in tiles of 4×4. For a region of the old picture, the
// search prepares three things, each just before it is needed:
//
//   - Woven rows, which interleave rows of the picture so that every vector
//     loaded from them is full of one candidate's samples.
//   - Planes of the sums of 4×4, 8×8 and larger squares at every position,
//     stored so that one vector holds a tile.
//   - The range of the largest sums within each tile.
//
// Cut a block into cells. Since |Σa − Σb| ≤ Σ|a − b| in each, the differences
// between the cells' sums add up to a lower bound of a candidate's cost. The
// search takes these steps, each over a batch of blocks so that the processor
// can overlap them:
//
//  1. Evaluate the zero vector and the winners of three neighbouring blocks.
//  2. Bound sixteen whole tiles at a time, by how far the sums of the block's
//     quarters lie outside the tiles' ranges. List those that may hold a winner.
//  3. Bound each candidate of the listed tiles, by 4×4 cells.
//  4. Evaluate the tile with the least bound, which usually holds the winner.
//  5. Evaluate the candidates that may still win: a tile at a time where they
//     are dense, and singly elsewhere.
//
// Blocks of 8 have only 2×2 cells, and deep blocks of 4 evaluate all that step 2
// lists. Step 1 is enough if the zero vector costs nothing or old is flat. Small
// ranges do without bounds, and so do a few blocks below one that was so noisy
// that its bounds skipped nothing.
//
// Blocks of 4 up to 10 bits, and 8-bit blocks of 8 in a small range, cost less to
// compare than to bound. A sweep tries every candidate on four of them at a time.
//
// # Why it is exact
//
// A candidate's key is its cost, then its rank: least for the zero vector, and
// otherwise rising in raster order. The answer is the least key, so neither the
// order of evaluation nor a repeat can change it. A candidate is dropped only
// when its bound is above a cost already found, or equal to that of the zero
// vector. The thresholds that choose between the paths affect only speed.
//
// Bounds have 16 bits. For deep samples and large blocks the sums lose their
// low bits, and the most that this can add to a bound is allowed for.
package motion
