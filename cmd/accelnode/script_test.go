package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestSessions runs the sessions in testdata. Each starts with a clip in
// in.y4m, and with the scripts that docs/scripts.md shows.
func TestSessions(t *testing.T) {
	manual, err := os.ReadFile("../../docs/scripts.md")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(e *testscript.Env) error {
			e.Vars = append(e.Vars, environment(filepath.Dir(binary))...)
			e.Setenv("PATH", filepath.Dir(binary)+":"+e.Getenv("PATH"))
			f := folder{t, e.WorkDir}
			f.write("in.y4m", generate("moving", 64, 48, 5, "420jpeg").y4m())
			for _, m := range regexp.MustCompile("(?s)```python\n(# (\\w+\\.star)\n.*?)```").FindAllSubmatch(manual, -1) {
				f.write(string(m[2]), m[1])
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"accelnode": exits(exitDone),
			"failing":   exits(exitFailed),
			"misusing":  exits(exitUsage),
			"json": func(ts *testscript.TestScript, _ bool, files []string) {
				if !json.Valid([]byte(ts.ReadFile(files[0]))) {
					ts.Fatalf("%s is not JSON", files[0])
				}
			},
		},
	})
}

// exits returns a command that runs the binary and expects a status. A failure
// must print nothing on standard output.
func exits(want int) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		status, err := 0, ts.Exec(binary, args...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			status, err = exit.ExitCode(), nil
		}
		ts.Check(err)
		if status != want || want != exitDone && ts.ReadFile("stdout") != "" {
			ts.Fatalf("exit status %d, want %d", status, want)
		}
	}
}

func TestDemoRecoversTheKnownMotion(t *testing.T) {
	t.Parallel()
	// The clip moves by up to 12 pixels a frame, so a short search must miss.
	for flags, want := range map[string][2]float64{"--frames :9": {99, 100}, "--frames :9 --search 1": {0, 50}} {
		f := newFolder(t)
		p := f.command("run predict %s", flags)
		p.wait(exitDone)
		m := regexp.MustCompile(`known vectors recovered \(([\d.]+)%\)`).FindStringSubmatch(p.stderr.String())
		if m == nil || p.stdout.Len() > 0 {
			t.Fatalf("no summary on standard error alone: %s", &p.stderr)
		}
		if percent, _ := strconv.ParseFloat(m[1], 64); percent < want[0] || percent > want[1] {
			t.Errorf("%s recovers %v%%, want %v", flags, percent, want)
		}
		f.holds()
	}
}

func TestLonePlaneKeepsTheFrameRate(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", []byte("YUV4MPEG2 W2 H2 F30000:1001 C444\nFRAME\nabcdefghijkl"))
	f.write("u.star", []byte("def main(video): return decimate(video.u, t = 2)"))
	f.command("run u.star in.y4m -o out.y4m").succeeds()
	if got := string(f.read("out.y4m")); got != "YUV4MPEG2 W2 H2 F15000:1001 Ip A0:0 Cmono\nFRAME\nefgh" {
		t.Errorf("got %q", got)
	}
}
