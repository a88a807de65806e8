//go:build !amd64

package track

func tryVector(p *probe, from *column, step vector, low int16) bool {
	return tryPlain(p, from, step, low)
}
