// Command median generates the AVX2 code of the median filter.
package main

import (
	. "github.com/mmcloughlin/avo/build"
)

func main() {
	for _, n := range []int{3, 5, 9, 25, 27} {
		network(n, lane{"U8", VPMINUB, VPMAXUB, false})
		network(n, lane{"U16", VPMINUW, VPMAXUW, false})
		network(n, lane{"I16", VPMINSW, VPMAXSW, false})
		network(n, lane{"F32", VPMINSD, VPMAXSD, true})
	}
	search(8, VPCMPGTB, VPADDB)
	search(16, VPCMPGTW, VPADDW)
	search(32, VPCMPGTD, VPADDD)
	tally()
	sweep()
	Generate()
}
