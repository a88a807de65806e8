package main

import (
	"io"
	"testing"

	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/stream"
)

// A flag of run is refused, or gives sizes that are positive and a part that is not empty.
func FuzzFlags(f *testing.F) {
	for name, text := range map[string]string{
		"frames": "3:", "region": "4x2+1+0", "slice": "-3:,:,1:99", "memory": "1.5 GiB", "device-memory": "2MB", "threads": "2", "hang-limit": "1m30s", "on": "cpu, GPU",
	} {
		f.Add(name, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		var o runOptions
		flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
		flags.SetOutput(io.Discard)
		if o.define(flags); name == "board" || name == "scratch" || flags.Set(name, text) != nil { // those two look at files
			return
		}
		if c := o.config; min(c.Memory, c.DeviceMemory, c.Threads, int(c.HangLimit)) < 0 {
			t.Errorf("--%s %q gives %+v", name, text, c)
		}
		sliced, _ := sliceOf(stream.Array(stream.U8.WithLanes(2), 9, 7, 5), o.part.slice)
		for _, selection := range []map[string]stream.Span{o.part.named, sliced} {
			for dim, s := range selection {
				if s.Lo < 0 || s.Empty() {
					t.Errorf("--%s %q selects %v of %s", name, text, s, dim)
				}
			}
		}
	})
}
