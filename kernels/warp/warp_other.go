//go:build !amd64

package warp

type table struct{}

func (w *workspace) mixVector(n int, out []byte, stride int) { w.mixPlain(n, out, stride) }
