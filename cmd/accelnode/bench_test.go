package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/rm/bench"
)

// bench runs a quick bench on PoCL and the CPU, with a cache in the folder.
func (f folder) bench(status int, format string, args ...any) (r bench.Report) {
	f.t.Helper()
	p := f.command("bench --json --time 20ms --on %s %s", pocl, fmt.Sprintf(format, args...)).with("ACCELNODE_CACHE=" + f.path("cache"))
	p.wait(status)
	f.check(json.Unmarshal(p.stdout.Bytes(), &r))
	return r
}

// with adds to the environment of a process.
func (p *process) with(variables ...string) *process {
	p.Env = append(p.Env, variables...)
	return p
}

func last[T any](list []T) T { return list[len(list)-1] }

func TestBenchChecksThenTimes(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("<b>.y4m", generate("moving", 96, 64, 3, "420p10").y4m())
	r := f.bench(exitDone, "compensate --input <b>.y4m -p block=8 -p search=3 --threads 2 --time 5s --html page.html")
	k := r.Kernels[0]
	if len(r.Kernels) != 1 || k.Title() != "compensate(block=8, reach=3) over u16(10-bit)[x=96 y=64 t=3], i16x2(±3)[x=12 y=8 t=3]" {
		t.Fatalf("it took %d calls, first %s", len(r.Kernels), k.Title())
	}
	device := last(k.Results)
	if k.Results[0].Status != bench.Reference || device.Device != pocl || device.Status != bench.Right || last(device.Points).Size != "96x64x3" {
		t.Fatalf("the results are %+v, then %+v", k.Results[0], device)
	}
	for i, p := range device.Points {
		best := k.Results[0].Points[i].EndToEnd.Median
		for _, res := range k.Results[:len(k.Results)-1] {
			best = min(best, res.Points[i].EndToEnd.Median)
		}
		if p.SpeedUp != best/p.EndToEnd.Median || !strings.Contains(k.Baseline, p.Baseline) || min(p.Upload, p.Download, p.Kernel.Median) <= 0 {
			t.Errorf("beside %g s on the CPU, the device has %+v", best, p)
		}
	}
	page := string(f.read("page.html"))
	if !strings.Contains(page, "<polyline") || !strings.Contains(page, "&lt;b&gt;.y4m") || regexp.MustCompile(`src=|href=|NaN|Inf|Zgotmpl`).MatchString(page) {
		t.Errorf("the page is not whole and safe:\n%s", page)
	}
}

func TestBenchFormats(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	text := string(f.command("bench subtract --on cpu --time 1ns").succeeds())
	if !regexp.MustCompile(`(?s)baseline: .*END TO END.*240x135x1.*stopped at 240x135x1.*\nVerdict: [^\n]+\n$`).MatchString(text) {
		t.Errorf("the table is:\n%s", text)
	}
	samples := 0
	for r := benchfmt.NewReader(bytes.NewReader(f.command("bench verify --on cpu --benchstat").succeeds()), "bench"); r.Scan(); samples++ {
		res, ok := r.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(r.Result())
		}
		if kernel, _ := res.Value("kernel-sec/op"); kernel <= 0 || !strings.HasSuffix(res.Name.String(), "/variant=go/device=cpu") {
			t.Errorf("benchstat reads %s %v", res.Name, res.Values)
		}
	}
	if samples < 3 {
		t.Errorf("benchstat reads %d samples", samples)
	}
}

func TestBenchRefuses(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", generate("flat", 8, 8, 2, "mono").y4m())
	for line, phrase := range map[string]string{
		"bench nothing":                      `no task is named "nothing"`,
		"bench add -p spin=2":                `parameter "spin"`,
		"bench -p block=7":                   "block must be one of",
		"bench delay -p by=soon":             "by must be",
		"bench -p block":                     "block=8,16",
		"bench --depth 7":                    "8 to 16",
		"bench --chroma 410":                 "411, 420",
		"bench --time 0s":                    "above 0",
		"bench --json --benchstat":           "not both",
		"bench --check --input in.y4m":       "generated data",
		"bench --input in.y4m --html in.y4m": "same file",
		"bench --on abacus":                  "abacus",
		"kernels build nothing":              `no task is named "nothing"`,
	} {
		f.command("%s", line).fails(exitUsage, phrase)
	}
	f.command("bench --input absent.y4m --html page.html").fails(exitFailed, "absent.y4m")
	f.command("kernels build --on cpu").fails(exitFailed, "no OpenCL device")
	f.holds("in.y4m")
}

func TestBenchRemembersWhichVariantsPass(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", generate("moving", 160, 120, 5, "mono").y4m())
	for _, c := range []struct {
		code   string
		want   bench.Status
		status int
	}{
		{"", bench.Right, exitDone},
		{"*out += 1;", bench.Wrong, exitFailed},
		{"*out += late;", bench.Wrong, exitFailed}, // only the whole input shows it
		{"int x = ;", bench.Failed, exitFailed},
		{"while (*out == *out) *out = 0;", bench.Failed, exitFailed},
	} {
		dir := packtest.Files{
			"pack.toml": packVariant + "entry = 'k'\nc = 'k.c'", "k.c": fmt.Sprintf(faultySources["native"], c.code),
		}.Write(t)
		f.check(os.RemoveAll(f.path("cache/passed")))
		r := f.bench(c.status, "--pack %s --input in.y4m --time 5s --hang-limit 500ms", dir)
		results := r.Kernels[0].Results
		res := results[slices.IndexFunc(results, func(res *bench.Result) bool { return res.Device == "native" })]
		if res.Status != c.want || (res.Points == nil) != res.Bad() || !strings.Contains(r.Verdict, string(c.want)) {
			t.Errorf("%q gives %+v, and the verdict %q", c.code, res, r.Verdict)
		}
		if passed, _ := os.ReadDir(f.path("cache/passed")); (len(passed) == 0) != res.Bad() {
			t.Errorf("%q is remembered as %v", c.code, passed)
		}
	}
}

func TestBenchFindsAPacksReference(t *testing.T) {
	t.Parallel()
	const manifest = `[[task]]
		name = "twice"
		input = { name = "a", type = "f32" }
		output = { name = "out", like = "a" }
		opencl = "k.cl"
		%s
		[[task.example]]
		inputs = ["in.npy"]
		%s`
	const inC = `#include "accelnode.h"
		AN_KERNEL(twice, t) { AN_EACH(t, p) *(float *)an_at(&t->out[0], &p) = *(const float *)(const void *)an_at(&t->in[0], &p) * %d; return NULL; }`
	for _, c := range []struct {
		keys, expected string
		factor, status int
		want           bench.Status
	}{
		{"", "", 2, exitDone, bench.Unchecked},
		{"", "expected = ['right.npy']", 2, exitDone, bench.Right},
		{"", "expected = ['in.npy']", 2, exitFailed, bench.Wrong},
		{"c = 'k.c'\nreference = 'c'", "", 2, exitDone, bench.Right},
		{"c = 'k.c'\nreference = 'c'", "", 3, exitFailed, bench.Wrong},
	} {
		if c.expected != "" {
			c.keys = "reference = 'expected'"
		}
		dir := packtest.Files{
			"pack.toml": fmt.Sprintf(manifest, c.keys, c.expected),
			"k.cl":      "KERNEL(twice) { position p = ITEM(); if (INSIDE(p)) *OUT(0, p) = *IN(0, p) * 2; }",
			"k.c":       fmt.Sprintf(inC, c.factor),
			"in.npy":    packtest.Floats("(2, 2)", 1, 2, 3, 4),
			"right.npy": packtest.Floats("(2, 2)", 2, 4, 6, 8),
		}.Write(t)
		// The user's own array has no expected outputs.
		inputs := []string{"", "--input " + filepath.Join(dir, "right.npy")}
		for _, input := range inputs[:2-strings.Count(c.expected, "=")] {
			r := newFolder(t).bench(c.status, "--pack %s %s", dir, input)
			if res := last(r.Kernels[0].Results); res.Status != c.want || (res.Points == nil) != res.Bad() || !strings.Contains(r.Verdict, string(c.want)) {
				t.Errorf("%+v %s gives %+v, and the verdict %q", c, input, res, r.Verdict)
			}
		}
	}
}

func TestRunsFindWhatKernelsBuildCompiled(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	cache := "ACCELNODE_CACHE=" + f.path("cache")
	binaries := func() (all []string) {
		entries, err := os.ReadDir(f.path("cache/opencl/binaries"))
		f.check(err)
		for _, e := range entries {
			info, err := e.Info()
			f.check(err)
			all = append(all, fmt.Sprint(e.Name(), info.ModTime()))
		}
		return all
	}
	out := f.command("kernels build motion_search --on %s --depth 8 --chroma mono -p block=8 -p search=2", pocl).with(cache).succeeds()
	if !bytes.Contains(out, []byte(pocl+": motion_search(block=8, search=2)")) {
		t.Errorf("it says:\n%s", out)
	}
	built := binaries()
	f.write("in.y4m", generate("moving", 53, 51, 3, "mono").y4m())
	f.command("run predict in.y4m -o mv.npy --block 8 --search 2 --report report.json --on %s", pocl).with(cache).succeeds()
	if f.poclWork(true); !slices.Equal(binaries(), built) {
		t.Errorf("the run compiled more: %q, after %q", binaries(), built)
	}
}
