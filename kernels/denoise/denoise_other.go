//go:build !amd64

package denoise

func binVectors(out []binned, rough []uint32, top int32) { binBlocks(out, rough, top) }
