// Command median generates the AVX2 code of the median filter.
package main

import (
	. "github.com/mmcloughlin/avo/build"
)

func main() {
	for _, n := range []int{3, 5, 9, 25, 27} {
		network(n, lane{"U8", 8, VPMINUB, VPMAXUB})
		network(n, lane{"U16", 16, VPMINUW, VPMAXUW})
		network(n, lane{"I16", 16, VPMINSW, VPMAXSW})
		network(n, lane{"Of32", 32, VPMINSD, VPMAXSD})
		if n <= 25 { // more would not fit the registers
			network(n, lane{"Of64", 64, min64, max64})
		}
	}
	search(8, VPCMPGTB, VPADDB)
	search(16, VPCMPGTW, VPADDW)
	search(32, VPCMPGTD, VPADDD)
	search(64, VPCMPGTQ, VPADDQ)
	for _, depth := range []int{8, 10, 12} {
		h := histograms{depth / 2}
		h.tally()
		h.sweep()
	}
	Generate()
}
