package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// places are the values of --on that every comparison with the oracle runs under.
var places = []string{"cpu"}

// A picture gives the samples of a generated clip, before they are cut to its depth.
type picture func(r *rand.Rand, t, p, x, y int) uint16

var pictures = map[string]picture{
	"flat":  func(_ *rand.Rand, t, p, _, _ int) uint16 { return uint16(40*p + 77*(t/2)) },
	"noise": func(r *rand.Rand, _, _, _, _ int) uint16 { return uint16(r.Uint32()) },
	// Moving checks: many offsets match perfectly, and the zero vector does not.
	"ties": func(_ *rand.Rand, t, p, x, y int) uint16 { return uint16((x+y+t+p)%3) * 100 },
	// The greatest differences that the depth allows.
	"extremes": func(r *rand.Rand, t, _, _, _ int) uint16 { return -uint16((t + r.IntN(40)/39) % 2) },
	// A texture whose two halves move by odd steps in opposite directions, with a little noise.
	"moving": func(r *rand.Rand, t, p, x, y int) uint16 {
		step := t * (1 - y/24%2*2)
		x, y = x+3*step, y-step
		return uint16((x*x*7+y*y*13+x*y*5+p*31)>>3 + r.IntN(3))
	},
}

func generate(kind string, w, h, frames int, chroma string) clip {
	c, r := newClip(w, h, "F30000:1001", "It", "A4:3", "C"+chroma, "XCOLORRANGE=FULL"), rand.New(rand.NewPCG(1, 2))
	for t := range frames {
		f := c.frame(func(p, x, y int) uint16 { return pictures[kind](r, t, p, x, y) & (1<<c.depth - 1) })
		if t%3 == 1 {
			f.params = fmt.Sprintf(" Xnote=%d", t)
		}
		c.frames = append(c.frames, f)
	}
	return c
}

const allOutputs = "-o mv.npy -o cost=cost.npy -o prediction=pred.y4m -o residual=res.y4m"

// hasCoding checks the files that allOutputs names.
func (f folder) hasCoding(want coding) {
	t := f.t
	t.Helper()
	sameArray(t, "vectors", parseNPY(t, f.read("mv.npy")), want.vectors)
	sameArray(t, "cost", parseNPY(t, f.read("cost.npy")), want.cost)
	sameClip(t, "prediction", parseY4M(t, f.read("pred.y4m")), want.prediction)
	residual, checksum := parseY4M(t, f.read("res.y4m")), regexp.MustCompile(` X[A-Za-z0-9_]+=[0-9a-f]{16}\b`)
	for i, frame := range residual.frames {
		if len(checksum.FindAllString(frame.params, -1)) != 1 {
			t.Fatalf("frame %d of the residual has parameters %q, want one checksum", i, frame.params)
		}
		residual.frames[i].params = checksum.ReplaceAllString(frame.params, "")
	}
	sameClip(t, "residual", residual, want.residual)
}

// roundTrip compares predict with the oracle, and reconstruct with the input.
func roundTrip(t *testing.T, y4m []byte, block, search int) {
	t.Parallel()
	want := oracle(parseY4M(t, y4m), block, search)
	for _, place := range places {
		t.Run(place, func(t *testing.T) {
			f := newFolder(t)
			f.write("in.y4m", y4m)
			f.runOn(place, "predict in.y4m %s --block %d --search %d", allOutputs, block, search)
			f.hasCoding(want)
			f.runOn(place, "reconstruct res.y4m mv.npy -o back.y4m --block %d", block)
			if back := f.read("back.y4m"); !bytes.Equal(back, y4m) {
				sameClip(t, "the reconstruction", parseY4M(t, back), parseY4M(t, y4m))
				t.Error("the reconstruction has the right frames but other bytes")
			}
		})
	}
}

// runOn runs a job, and checks that the place did work: equal bytes prove
// nothing after a fallback.
func (f folder) runOn(place, format string, args ...any) {
	f.t.Helper()
	p := f.command("run %s --on %s --report report.json", fmt.Sprintf(format, args...), place)
	p.wait(exitDone)
	var report struct {
		Devices []struct {
			Name string
			Runs int
		}
	}
	f.check(json.Unmarshal(f.read("report.json"), &report))
	for _, d := range report.Devices {
		if strings.HasPrefix(d.Name, place) && d.Runs > 0 {
			return
		}
	}
	f.t.Errorf("%s did no work: %+v\n%s", place, report.Devices, &p.stderr)
}

func TestGeneratedClips(t *testing.T) {
	type trial struct {
		kind, chroma        string
		w, h, block, search int
	}
	trials := []trial{
		{"noise", "420jpeg", 1, 1, 16, 16},
		{"noise", "444p16", 1, 1, 4, 1},
		{"moving", "420mpeg2", 1, 37, 8, 3},
		{"moving", "411", 37, 1, 4, 5},
		{"moving", "420jpeg", 48, 32, 16, 0},
		{"noise", "420jpeg", 40, 24, 8, 128},
		{"noise", "420p10", 23, 19, 16, 128},
		{"moving", "420jpeg", 801, 403, 16, 4}, // several tiles to a frame
	}
	for chroma := range strings.FieldsSeq("mono mono10 mono16 420 420jpeg 420mpeg2 420paldv 420p9 420p10 420p16 411 422 422p12 444 444p14 444alpha") {
		trials = append(trials, trial{"moving", chroma, 53, 51, 4 << (len(trials) % 2), 5})
	}
	for _, block := range []int{4, 8, 16, 32, 64} {
		for _, kind := range []string{"flat", "noise", "ties", "extremes", "moving"} {
			for _, chroma := range []string{"420jpeg", "420p10", "444p16"} {
				trials = append(trials, trial{kind, chroma, 77, 67, block, []int{1, 2, 7, 16, 17, 24, 33}[len(trials)%7]})
			}
		}
	}
	for i, c := range trials {
		if !testing.Short() || i%8 == 0 {
			t.Run(fmt.Sprintf("%s_%s_%dx%d_block%d_search%d", c.kind, c.chroma, c.w, c.h, c.block, c.search), func(t *testing.T) {
				roundTrip(t, generate(c.kind, c.w, c.h, 3, c.chroma).y4m(), c.block, c.search)
			})
		}
	}
}

// TestRealClips uses the media folder beside the repository, where there is one.
func TestRealClips(t *testing.T) {
	const media = "../../../shared/media"
	if _, err := os.Stat(media); err != nil || testing.Short() {
		t.Skip("needs the optional folder " + media + ", and no -short")
	}
	files, _ := filepath.Glob(media + "/y4m/*.y4m")
	compressed, _ := filepath.Glob(media + "/video/*.264")
	if len(files) == 0 {
		t.Fatal(media + " holds no Y4M files")
	}
	for _, file := range append(files, compressed...) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if filepath.Ext(file) == ".264" {
				data, err = exec.Command("ffmpeg", "-v", "error", "-i", file, "-frames:v", "2", "-strict", "-1", "-f", "yuv4mpegpipe", "-").Output()
			}
			if err != nil {
				t.Fatal(err)
			}
			search := 16
			if len(data) > 1<<20 {
				search = 4 // the oracle is slow
			}
			roundTrip(t, data, 16, search)
		})
	}
}

func TestSelectionsAreThatPartOfTheWhole(t *testing.T) {
	in := generate("moving", 101, 75, 7, "420jpeg")
	whole := oracle(in, 8, 6)
	for flags, s := range map[string]part{
		"--frames 3:5":                      {3, 5, 101, 75, 0, 0},
		"--frames 6:":                       {6, 7, 101, 75, 0, 0},
		"--frames :1":                       {0, 1, 101, 75, 0, 0},
		"--frames 5:1000":                   {5, 7, 101, 75, 0, 0},
		"--region 32x16+16+8":               {0, 7, 32, 16, 16, 8},
		"--region 2x2+0+0":                  {0, 7, 2, 2, 0, 0},
		"--region 11x5+90+70":               {0, 7, 11, 5, 90, 70},
		"--frames 1:4 --region 20X30+14+22": {1, 4, 20, 30, 14, 22},
	} {
		for _, input := range []string{"in.y4m", "-"} {
			t.Run(flags+" "+input, func(t *testing.T) {
				t.Parallel()
				f := newFolder(t)
				f.write("in.y4m", in.y4m())
				f.command("run predict %s %s --block 8 --search 6 %s", input, allOutputs, flags).piping(bytes.NewReader(in.y4m())).succeeds()
				f.hasCoding(whole.part(s, 8))

				f.command("run predict in.y4m -o mv.npy -o residual=res.y4m --block 8 --search 6").succeeds()
				back := f.command("run reconstruct %s mv.npy -o - --block 8 %s", strings.Replace(input, "in", "res", 1), flags).
					piping(bytes.NewReader(f.read("res.y4m"))).succeeds()
				sameClip(t, "the reconstruction", parseY4M(t, back), in.part(s))
			})
		}
	}
	f := newFolder(t)
	f.write("in.y4m", in.y4m())
	for slice, s := range map[string]part{
		"2:4":           {2, 4, 101, 75, 0, 0},
		":,1:3,-2:":     {0, 7, 13, 16, 88, 8},
		"1:-1,:99,:1,:": {1, 6, 8, 75, 0, 0},
	} {
		got := f.command("run predict in.y4m -o - --block 8 --search 6 --slice %s", slice).succeeds()
		sameArray(t, "--slice "+slice, parseNPY(t, got), whole.vectors.part(s, 8))
	}
}

func TestThePlanNeverChangesTheBytes(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), generate("moving", 640, 360, 6, "420jpeg")
	want := oracle(in, 16, 3)
	f.write("in.y4m", in.y4m())
	var flow []byte
	for _, flags := range []string{"--threads 1", "--threads 2", "--threads 7", "--memory 1gb", "--memory least", "--memory least --threads 5"} {
		for _, input := range []string{"in.y4m", "-"} {
			f.inLeastMemory(in.y4m(), "run predict %s %s -o flow=flow.y4m --search 3 %s", input, allOutputs, flags)
			f.hasCoding(want)
			if flow == nil {
				flow = f.read("flow.y4m")
			}
			f.inLeastMemory(f.read("res.y4m"), "run reconstruct %s mv.npy -o back.y4m %s", strings.Replace(input, "in", "res", 1), flags)
			if !bytes.Equal(f.read("flow.y4m"), flow) || !bytes.Equal(f.read("back.y4m"), in.y4m()) {
				t.Errorf("%s %s changes the flow or the reconstruction", input, flags)
			}
		}
	}
}

// inLeastMemory runs a command in which the word "least", if it is there,
// stands for the budget that the refusal of a tiny one names.
func (f folder) inLeastMemory(stdin []byte, format string, args ...any) {
	f.t.Helper()
	line := fmt.Sprintf(format, args...)
	if strings.Contains(line, "least") {
		p := f.command("%s", strings.Replace(line, "least", "1kib", 1)).piping(bytes.NewReader(stdin))
		p.fails(exitUsage, "memory")
		least := regexp.MustCompile(`least.* (\d\S*iB)`).FindStringSubmatch(p.stderr.String())
		if least == nil {
			f.t.Fatalf("the refusal names no budget: %s", &p.stderr)
		}
		line = strings.Replace(line, "least", least[1], 1)
	}
	f.command("%s", line).piping(bytes.NewReader(stdin)).succeeds()
}

func TestOtherFormsOfInput(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), generate("moving", 50, 34, 3, "420jpeg")
	var raw []byte
	luma := array{descr: "|u1", shape: []int{3, 34, 50}}
	for _, frame := range in.frames {
		raw = append(raw, in.samples(frame)...)
		for _, v := range frame.planes[0].pix {
			luma.values = append(luma.values, int(v))
		}
	}
	f.write("in.y4m", in.y4m())
	f.write("in.yuv", raw)
	f.write("in.npy", luma.npy())
	if out, err := exec.Command("ffmpeg", "-v", "error", "-i", f.path("in.y4m"), "-c:v", "ffv1", f.path("in.mkv")).CombinedOutput(); err != nil {
		t.Fatalf("ffmpeg: %v\n%s", err, out)
	}
	want := oracle(in, 16, 16)
	for _, input := range []string{"in.yuv --raw 50x34:yuv420p", "- --raw 50x34:yuv420p", "in.mkv", "in.npy"} {
		got := f.command("run predict %s -o - -o residual=res.y4m -o prediction=pred.y4m", input).piping(bytes.NewReader(raw)).succeeds()
		sameArray(t, input, parseNPY(t, got), want.vectors)
		back := parseY4M(t, f.command("run reconstruct res.y4m - -o -").piping(bytes.NewReader(got)).succeeds())
		if got := back.samples(back.frames[2]); !bytes.HasPrefix(in.samples(in.frames[2]), got) || len(back.frames) != 3 {
			t.Errorf("%s: the reconstruction differs", input)
		}
	}
}

func TestReconstructRefusesWrongInputs(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), generate("moving", 48, 48, 4, "420jpeg")
	f.write("in.y4m", in.y4m())
	f.command("run predict in.y4m -o mv.npy -o residual=res.y4m --block 32").succeeds()
	f.command("run predict in.y4m -o mv-late.npy -o residual=late.y4m --block 32 --frames 1:").succeeds()
	f.command("run predict in.y4m -o mv-crop.npy -o residual=crop.y4m --block 32 --region 32x32+0+0").succeeds()
	f.command("run predict in.y4m -o mv-short.npy -o residual=short.y4m --block 32 --frames :3").succeeds()
	for name, change := range map[string]int{"wrong.npy": 1, "long.npy": 200} {
		vectors := parseNPY(t, f.read("mv.npy"))
		vectors.values[2*8] += change // in frame 2
		f.write(name, vectors.npy())
	}
	f.write("back.y4m", []byte("earlier"))
	for inputs, phrases := range map[string][]string{
		"res.y4m wrong.npy --block 32":                    {"frame 2", "checksum"},
		"res.y4m wrong.npy --block 32 --region 2x2+46+46": {"frame 2", "checksum"},
		"res.y4m long.npy --block 32":                     {"frame 2", "128"},
		"res.y4m mv.npy --block 16":                       {"block"},
		"late.y4m mv-late.npy --block 32":                 {"frame 0", "checksum"},
		"crop.y4m mv-crop.npy --block 32":                 {"frame 0", "checksum"},
		"crop.y4m mv-crop.npy --block 64":                 {"checksum"},
		"short.y4m mv.npy --block 32":                     {"3", "4"},
		"res.y4m mv-short.npy --block 32":                 {"3", "4"},
		"- mv-short.npy --block 32":                       {"3"},
		"in.y4m mv.npy --block 32":                        {"no checksums"},
		"mv.npy res.y4m --block 32":                       {"no checksums"},
		"res.y4m res.y4m --block 32":                      {"[frames, rows, cols, 2]"},
	} {
		f.command("run reconstruct %s -o back.y4m", inputs).piping(bytes.NewReader(f.read("res.y4m"))).fails(exitFailed, phrases...)
		if string(f.read("back.y4m")) != "earlier" {
			t.Fatalf("%s: the earlier output was replaced", inputs)
		}
	}

	// A pipe cannot be taken back, so it must never carry a wrong frame.
	p := f.command("run reconstruct res.y4m wrong.npy --block 32 -o -")
	p.fails(exitFailed, "frame 2")
	if in.frames = in.frames[:2]; !bytes.HasPrefix(in.y4m(), p.stdout.Bytes()) {
		t.Error("the pipe carried more than the frames before the wrong one")
	}
}
