//go:build !amd64

package still

func (f *filterer) vectors(*[filters]int, []byte, []byte) int { return f.pixel }
