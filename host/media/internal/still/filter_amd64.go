package still

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../../../kernels/_gen ./png -out ../../host/media/internal/still/filter_amd64.s

//go:noescape
func filterVectors(to, row, above *byte, costs *[5][4]uint64, pitch, back, vectors int)

// vectors is try for whole vectors after the first pixel. It returns where they end.
func (f *filterer) vectors(costs *[filters]int, row, above []byte) int {
	const vector = 32
	n := (len(row) - f.pixel) / vector
	if n == 0 || !cpu.X86.HasAVX2 {
		return f.pixel
	}
	var parts [filters][4]uint64
	filterVectors(&f.lines[1+f.pixel], &row[f.pixel], &above[f.pixel], &parts, f.pitch, f.pixel, n)
	for i, p := range parts {
		costs[i] += int(p[0] + p[1] + p[2] + p[3])
	}
	return f.pixel + n*vector
}

func unfilter0(row, line, above *byte, pixel, bytes int)
func unfilter1(row, line, above *byte, pixel, bytes int)
func unfilter2(row, line, above *byte, pixel, bytes int)
func unfilter3(row, line, above *byte, pixel, bytes int)
func unfilter4(row, line, above *byte, pixel, bytes int)

// unfilterVectors is unfilter, if the processor allows.
func unfilterVectors(filter int, row, line, above []byte, pixel int) bool {
	if cpu.X86.HasAVX2 {
		run := [filters]func(row, line, above *byte, pixel, bytes int){unfilter0, unfilter1, unfilter2, unfilter3, unfilter4}[filter]
		run(&row[:len(line)+filterSlack][0], &line[:len(line)+filterSlack][0], &above[:len(line)+filterSlack][0], pixel, len(line))
	}
	return cpu.X86.HasAVX2
}
