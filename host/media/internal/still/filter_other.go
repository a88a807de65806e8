//go:build !amd64

package still

func (f *filterer) vectors(*[filters]int, []byte, []byte) int { return f.pixel }

func unfilterVectors(_ int, _, _, _ []byte, _ int) bool { return false }
