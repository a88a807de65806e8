//go:build guest

// Package inside runs in the rig's guest, to see what no other process can: what
// a job leaves behind in the process that ran it.
package inside

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/motion"
	"github.com/accelnode/accelnode/rm"
)

var board = flag.String("board", "", "the board to use, which the rig upsets in the middle of the job")

func TestJobLeavesNothing(t *testing.T) {
	want := search(t, rm.Config{On: []string{"cpu"}})
	before := held(t)
	if got := search(t, rm.Config{On: []string{"fpga"}, Boards: []string{*board}}); !bytes.Equal(got, want) {
		t.Error("the vectors differ from the CPU's")
	}
	goleak.VerifyNone(t)
	if after := held(t); !slices.Equal(before, after) {
		t.Errorf("the process held\n%q\nand now holds\n%q", before, after)
	}
}

// search returns the motion between two sets of random pictures.
func search(t *testing.T, c rm.Config) []byte {
	var g graph.Graph
	var planes []graph.Stream
	vectors := new(media.Memory)
	job := rm.Job{Graph: &g, Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{"out": vectors}}
	random := rand.NewChaCha8([32]byte{})
	for _, name := range []string{"new", "old"} {
		source := media.NewMemory(stream.Single(stream.Array(stream.U8, 64, 32, 2)))
		_, _ = random.Read(source.View(0).Data) // it never fails
		in, err := g.Input(name, source.Layout())
		check(t, err)
		job.Inputs[name], planes = source, append(planes, in.Streams[0])
	}
	out, err := g.Apply(motion.Search, nil, planes...)
	check(t, err)
	check(t, g.Output("out", graph.Single(out[0])))
	_, err = rm.Open(c).Run(t.Context(), job)
	check(t, err)
	return vectors.View(0).Data
}

// held lists the process's descriptors, shared mappings and locked memory.
func held(t *testing.T) (list []string) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range descriptors {
		if target, err := os.Readlink(fd); err == nil { // Glob's own is gone
			list = append(list, target)
		}
	}
	for _, look := range [][2]string{{"maps", `\S+ ...s .*`}, {"status", `Vm(Lck|Pin):.*`}} {
		text, err := os.ReadFile("/proc/self/" + look[0])
		check(t, err)
		list = append(list, regexp.MustCompile(look[1]).FindAllString(string(text), -1)...)
	}
	return list
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
