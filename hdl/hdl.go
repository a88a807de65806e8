// Package hdl embeds the gateware: the shell, its link front ends and top
// levels, the cores, the board descriptions, and the simulator's harness.
// The benches and proofs stay outside the binary, and run as this package's tests.
package hdl

import "embed"

// Files holds the folders of the same names.
//
//go:embed shell link top cores boards sim
var Files embed.FS
