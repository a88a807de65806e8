//go:build !amd64

package warp

type table struct{}

func (w *workspace) mixVector(out []byte, stride int) { w.mixPlain(out, stride) }
