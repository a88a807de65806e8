//go:build !amd64

package track

func tryVector(p *probe, n int) { tryPlain(p, n) }
