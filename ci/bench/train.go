package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// trainingPeer runs SciPy's k-means for the rounds that accelnode is given.
const trainingPeer = `import sys, numpy
from scipy.cluster.vq import kmeans2
vectors, start = numpy.load(sys.argv[1]), numpy.load(sys.argv[2])
numpy.save("peer.npy", kmeans2(vectors.astype("f4", copy=False), start, iter=int(sys.argv[3]), minit="matrix", check_finite=False)[0])
`

func init() {
	suites["train"] = func(b *bench) {
		const rounds = 10
		check(os.WriteFile(filepath.Join(b.dir, "kmeans.py"), []byte(trainingPeer), 0o600))
		for _, c := range []struct {
			what, vectors string
			codes         int
		}{
			{"200,000 × 64", b.noise("f4", 1, "200000x64"), 256},
			{"2,000,000 × 3 uint8", b.noise("u1", 256, "2000000x3"), 64},
		} {
			run := fmt.Sprintf("accelnode run quantize %s --train %d --on cpu --threads 1", c.vectors, c.codes)
			b.output(run + " --rounds 0 -o codebook=start.npy")
			t := b.race(fmt.Sprintf("%s%s start.npy --rounds %d --tolerance 0 -o codebook=out.npy", oneCore, run, rounds),
				fmt.Sprintf("%s%skmeans.py %s start.npy %d", oneCore, python, c.vectors, rounds))
			versus(fmt.Sprintf("`quantize --train %d`, %s, %d rounds", c.codes, c.what, rounds), t[0].seconds, "SciPy", t[1].seconds, atLeast(2))
		}
	}
}
