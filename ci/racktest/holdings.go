package racktest

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Holding is one thing that a node could leak.
type Holding string

// What Holdings counts.
const (
	Heap        Holding = "KiB of live heap"
	Resident    Holding = "KiB resident"
	Mappings    Holding = "shared mappings"
	Goroutines  Holding = "goroutines"
	Descriptors Holding = "file descriptors"
	Children    Holding = "child processes"
	Files       Holding = "files"
	FileSizes   Holding = "KiB of files"
)

// Holdings returns what a running node has now. Its Config must serve metrics at the given address.
func (n *Node) Holdings(metrics string) map[Holding]int {
	r, process := n.rack, fmt.Sprint("/proc/", n.PID())
	r.t.Helper()
	// Scrapes make garbage, and two collections leave neither the last job's nor pooled buffers.
	const collections = "go_gc_duration_seconds_count"
	figures, err := scrape(metrics)
	for before := figures[collections]; err == nil && figures[collections] < before+2; {
		figures, err = scrape(metrics)
	}
	r.check(err)
	maps, err := os.ReadFile(process + "/maps")
	r.check(err)
	held := map[Holding]int{
		// Go aims for a heap that is GOGC percent larger than what it last found alive.
		Heap:        int(figures["go_memstats_next_gc_bytes"]*100/(100+figures["go_gc_gogc_percent"])) >> 10,
		Resident:    int(figures["process_resident_memory_bytes"]) >> 10,
		Goroutines:  int(figures["go_goroutines"]),
		Descriptors: int(figures["process_open_fds"]),
		Mappings:    bytes.Count(maps, []byte("s 0")),
		Children:    len(ChildrenOf(n.PID())),
	}
	held[Files], held[FileSizes] = CountFiles(n.Dir, n.Dir+".tmp")
	return held
}

// scrape returns the metrics that have no labels.
func scrape(address string) (map[string]float64, error) {
	reply, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	figures, lines := map[string]float64{}, bufio.NewScanner(reply.Body)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			figures[name] = value
		}
	}
	return figures, lines.Err()
}

// ChildrenOf lists the processes that one has started and not yet waited for.
func ChildrenOf(parent int) (ids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is well formed
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // the process may have gone
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[1] == strconv.Itoa(parent) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))) // it matched the pattern
			ids = append(ids, id)
		}
	}
	return ids
}

// CountFiles returns how many files and folders some folders hold, and their size.
func CountFiles(dirs ...string) (files, kib int) {
	size := 0
	for _, dir := range dirs {
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil { // or else it has just gone
				files, size = files+1, size+int(info.Size())
			}
			return nil
		})
	}
	return files, size >> 10
}

// Growth returns the floor of a series once it has warmed up, in its second quarter, and
// in its last. A leak raises that, and idle connections, which come and go, do not.
func Growth(series []int) (early, late int) {
	quarter := max(1, len(series)/4)
	floor := func(part []int) int { return slices.Sorted(slices.Values(part))[len(part)/8] }
	return floor(series[len(series)/4:][:quarter]), floor(series[len(series)-quarter:])
}
