package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestNewPackWorks(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.command("kernels new soften").wait(exitDone)
	f.command("kernels new soften").fails(exitFailed, "soften already exists")
	f.command("kernels new subtract").fails(exitUsage, "already a task")
	for _, list := range []string{"kernels", "jobs", "plan soften/soften.star"} {
		if out := f.command("%s --pack soften --pack ./soften/", list).succeeds(); !bytes.Contains(out, []byte("soften")) {
			t.Errorf("%s does not show the pack: %s", list, out)
		}
	}
	inside := folder{t, f.path("soften")}
	inside.command("run soften.star").fails(exitFailed, "undefined: soften")

	// One bright sample in a corner, which the clamped edges repeat.
	header := "YUV4MPEG2 W4 H3 F25:1 Cmono\nFRAME\n"
	f.write("in.y4m", append([]byte(header), 90, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
	for _, place := range []string{"native", "opencl"} {
		f.runOn(place, "soften/soften.star in.y4m -o %s.y4m --pack soften", place)
		if got := f.read(place + ".y4m"); !bytes.HasSuffix(got, []byte{40, 20, 0, 0, 20, 10, 0, 0, 0, 0, 0, 0}) {
			t.Errorf("%s gives %q", place, got)
		}
	}
	if got := f.command("run soften/soften.star in.y4m -o - --pack soften").succeeds(); !bytes.Equal(got, f.read("native.y4m")) {
		t.Errorf("with no --on, it gives %q", got)
	}
}

func TestHologramIsTheSameOnEachDevice(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	dir, err := filepath.Abs("../../examples/hologram")
	f.check(errors.Join(err, os.Symlink(dir, f.path("hologram"))))
	points, err := exec.Command("go", "run", dir+"/points").Output()
	f.check(err)
	f.write("points.npy", points)
	for _, place := range []string{"native", "opencl"} {
		f.runOn(place, "hologram/hologram.star points.npy -o %s.y4m --pack hologram --verify all", place)
		if report := f.read("report.json"); bytes.Contains(report, []byte(`"faults"`)) {
			t.Errorf("a device failed: %s", report)
		}
	}
	if !bytes.Equal(f.read("native.y4m"), f.read("opencl.y4m")) {
		t.Error("the C and the OpenCL differ")
	}
}

// Each of these subtracts 8-bit samples, then runs a fault on line 4. The fault
// sees the output as out, and late is true for one sample of the last frame.
var faultySources = map[string]string{
	"native": `#include "accelnode.h"
		AN_KERNEL(k, t) { AN_EACH(t, p) { volatile uint8_t *out = an_at(&t->out[0], &p);
		*out = *an_at(&t->in[0], &p) - *an_at(&t->in[1], &p) + 128; int late = p.at[0] + p.at[1] == 0 && p.at[2] == 4;
		%s
		} return NULL; }`,
	"opencl": `KERNEL(k) { position p = ITEM(); if (!INSIDE(p)) return;
		global volatile uchar *out = OUT(0, p);
		*out = *IN(0, p) - *IN(1, p) + 128; int late = p.at[0] + p.at[1] == 0 && p.at[2] == 4;
		%s
		}`,
}

const (
	packVariant = "[[variant]]\ntask = 'subtract'\nwhen = 'a.depth == 8'\n"
	packTask    = `[[task]]
		name = "k"
		input = [{ name = "a", type = "u8" }, { name = "b", type = "u8", like = "a" }]
		output = { name = "out", like = "a" }
	`
)

// runFaulty prepares a run of a task on a device, with a pack that has a fault.
func (f folder) runFaulty(call, manifest, place, fault string) *process {
	key, file := "c", "k.c"
	if place == "opencl" {
		key, file = place, "k.cl"
	}
	f.check(os.MkdirAll(f.path("mine"), 0o755))
	f.write("mine/pack.toml", fmt.Appendf(nil, "%sentry = 'k'\n%s = '%s'", manifest, key, file))
	f.write("mine/"+file, fmt.Appendf(nil, faultySources[place], fault))
	f.write("in.y4m", generate("moving", 160, 120, 5, "mono").y4m())
	f.write("job.star", fmt.Appendf(nil, "def main(v):\n  return {'out': %s(v, delay(v))}", call))
	f.write("out.y4m", []byte("earlier"))
	p := f.command("run job.star in.y4m -o out.y4m --pack mine --on %s", place)
	if strings.Contains(fault, "late") {
		// The first frames are sound, so the fault meets work in flight. They also
		// leave the kernel compiled, so that only a real hang passes a short limit.
		f.command("run job.star in.y4m -o - --pack mine --on %s --frames :2", place).succeeds()
	}
	if strings.HasPrefix(fault, "while") {
		p.Args = append(p.Args, "--hang-limit", "300ms")
	}
	return p
}

// endsFaulty checks a run from runFaulty: it either leaves the earlier output, or writes the right one.
func (p *process) endsFaulty(status int, pattern string) {
	f := p.folder
	f.t.Helper()
	p.wait(status)
	if !regexp.MustCompile(pattern).Match(p.stderr.Bytes()) {
		f.t.Errorf("%q does not match %q", &p.stderr, pattern)
	}
	want := []byte("earlier")
	if status == exitDone {
		want = f.command("run job.star in.y4m -o - --on cpu").succeeds()
	}
	if f.holds("in.y4m", "job.star", "mine", "out.y4m"); !bytes.Equal(f.read("out.y4m"), want) {
		f.t.Errorf("%s: the output is wrong", p.Args[1:])
	}
}

func TestFaultyPacks(t *testing.T) {
	t.Parallel()
	for _, fault := range []struct {
		name, code, says string
		wrong            bool // only a reference can tell
		variant          int  // the status when it is a variant of a built-in task
	}{
		{"overrun", "out[1] = out[1] + 1;", "wrote out of bounds", false, exitDone},
		{"crash", "if (late) out[1L << 46] = 0;", "died.*out of bounds", false, exitDone},
		{"loop", "while (late) *out = 0;", "hung", false, exitDone},
		{"wrong", "*out += 1;", "the reference gives", true, exitDone},
		{"rarely wrong", "*out += late;", "wrong result.*the reference gives", true, exitDone},
		{"syntax", "int x = ;", `mine/k\.(c|cl):4`, false, exitFailed}, // the device that was named cannot start
	} {
		for place := range faultySources {
			if testing.Short() && place == "opencl" {
				continue
			}
			t.Run(place+" "+fault.name, func(t *testing.T) {
				t.Parallel()
				f := newFolder(t)
				f.runFaulty("subtract", packVariant, place, fault.code).endsFaulty(fault.variant, fault.says)
				if !fault.wrong {
					f.runFaulty("k", packTask, place, fault.code).endsFaulty(exitFailed, fault.says)
				}
			})
		}
	}
}

func TestPackWithABrokenReferenceDoesNotRunUnchecked(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.command("kernels new soften").wait(exitDone)
	f.write("soften/soften.c", []byte("\nint x = ;"))
	f.command("run soften/soften.star -o out.y4m --frames :2 --pack soften").fails(exitFailed, "soften/soften.c:2")
	f.holds("soften")
}
