package coding

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../../../kernels/_gen ./coding -out ../../host/media/internal/coding/coding_amd64.s

func init() {
	if cpu.X86.HasAVX2 { // which comes with F16C
		vector.shuffle, vector.least, vector.from24, vector.to24 = shuffleAVX2, leastAVX2, from24AVX2, to24AVX2
		vector.fromHalf, vector.toHalf = fromHalfAVX2, toHalfAVX2
	}
}

//go:noescape
func shuffleAVX2(to, from *byte, constant *[16]byte, steps int) (left int)

//go:noescape
func leastAVX2(to, from *byte, constant *[16]byte, steps int) (left int)

//go:noescape
func from24AVX2(to, from *byte, constant *[16]byte, steps int) (left int)

//go:noescape
func to24AVX2(to, from *byte, constant *[16]byte, steps int) (left int)

//go:noescape
func fromHalfAVX2(to, from *byte, constant *[16]byte, steps int) (left int)

//go:noescape
func toHalfAVX2(to, from *byte, constant *[16]byte, steps int) (left int)
