// Package bitstreams embeds the built FPGA images. Each is BOARD/CORE-LINK.bin,
// with its manifest beside it. `make bitstreams` writes them all.
package bitstreams

import "embed"

// Files holds a folder for each board.
//
//go:embed hx8k
var Files embed.FS
