package main

// These tests compare runs on PoCL with runs on the CPU. Equal bytes prove nothing
// after a fallback, so each reads from the report that the device did the work.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/accelnode/accelnode/rm/monitor"
)

const pocl = "opencl:pocl:0"

// poclWork returns what report.json says of PoCL, which must have done some work.
// With all, the CPU must have run none of the tasks that PoCL can.
func (f folder) poclWork(all bool) *monitor.DeviceReport {
	f.t.Helper()
	var report monitor.Report
	f.check(json.Unmarshal(f.read("report.json"), &report))
	for _, s := range report.Stages {
		for _, name := range []string{"motion_search", "compensate", "subtract", "add", "draw_flow"} {
			if all && strings.Contains(s.Name, name) && s.Runs["cpu"] > 0 {
				f.t.Errorf("%s ran on %v", s.Name, s.Runs)
			}
		}
	}
	for _, d := range report.Devices {
		if d.Name == pocl && d.Runs > 0 {
			return d
		}
	}
	f.t.Fatalf("%s did no work: %s", pocl, f.read("report.json"))
	return nil
}

// sameFiles compares files with those of the same names in another folder.
func (f folder) sameFiles(want folder, names ...string) {
	f.t.Helper()
	for _, name := range names {
		if !bytes.Equal(f.read(name), want.read(name)) {
			f.t.Errorf("%s differs from the CPU's", name)
		}
	}
}

func TestOpenCLGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	const smallBudget = 400 << 10
	for _, c := range []struct {
		chroma       string
		w, h, budget int
	}{{"420jpeg", 333, 201, 0}, {"422p10", 333, 201, 0}, {"420jpeg", 1001, 563, smallBudget}} {
		if testing.Short() && c.chroma != "420jpeg" {
			continue
		}
		t.Run(fmt.Sprintf("%s_budget%d", c.chroma, c.budget), func(t *testing.T) {
			f, cpu, in := newFolder(t), newFolder(t), generate("moving", c.w, c.h, 4, c.chroma)
			frame, on := len(in.samples(in.frames[0])), "--report report.json --on "+pocl
			if c.budget > 0 {
				on += fmt.Sprintf(" --device-memory %d", c.budget)
			}
			predict := "run predict in.y4m " + allOutputs + " -o flow=flow.y4m --search 4"
			for place, flags := range map[folder]string{cpu: "--on cpu", f: on} {
				place.write("in.y4m", in.y4m())
				place.command("%s %s", predict, flags).wait(exitDone)
			}
			f.sameFiles(cpu, "mv.npy", "cost.npy", "pred.y4m", "res.y4m", "flow.y4m")
			f.hasCoding(oracle(in, 16, 4))
			switch d, planes := f.poclWork(true), frame*len(in.frames); {
			case d.Faults > 0:
				t.Errorf("the device had faults: %+v", d)
			case c.budget == 0 && (d.UploadedBytes < planes || d.UploadedBytes*100 > planes*105):
				t.Errorf("it uploaded %d bytes for %d of planes", d.UploadedBytes, planes)
			case c.budget > 0 && (d.PeakBytes > c.budget || c.budget >= frame):
				t.Errorf("it took %d bytes of %d, for frames of %d", d.PeakBytes, c.budget, frame)
			}
			f.command("run reconstruct res.y4m mv.npy -o back.y4m %s", on).wait(exitDone)
			if f.poclWork(true); !bytes.Equal(f.read("back.y4m"), in.y4m()) {
				t.Error("the reconstruction differs from the input")
			}
		})
	}
}

func TestVectorsUploadOnlyLuma(t *testing.T) {
	t.Parallel()
	const w, h, frames = 333, 201, 6
	f := newFolder(t)
	f.write("in.y4m", generate("moving", w, h, frames, "420jpeg").y4m())
	f.command("run predict in.y4m -o mv.npy --search 4 --report report.json --on %s", pocl).succeeds()
	if got := f.poclWork(true).UploadedBytes; got < w*h*frames || got*100 > w*h*frames*105 {
		t.Errorf("it uploaded %d bytes for %d of luma", got, w*h*frames)
	}
}

// worker returns the one child of a process. It waits for one that is being restarted.
func (p *process) worker() int {
	p.folder.t.Helper()
	for range 200 {
		if children := p.children(""); len(children) == 1 {
			return children[0]
		}
		time.Sleep(50 * time.Millisecond)
	}
	children := p.children("")
	_ = p.Process.Kill() // so that all it said can be read
	p.folder.t.Fatalf("%s has the children %v, want one worker (%v)\n%s", p.Args[1:], children, p.Wait(), &p.stderr)
	return 0
}

// interrupt pipes half of a video to a job that writes one to standard output.
// Once a frame has come out, it stops the worker, and sends the rest, which is
// work that the worker cannot finish. Then it kills the worker, or leaves it hung.
func (p *process) interrupt(video []byte, kill bool) []byte {
	f := p.folder
	f.t.Helper()
	p.Stdout = nil
	in, err := p.StdinPipe()
	f.check(err)
	out, err := p.StdoutPipe()
	f.check(err)
	f.check(p.Start())
	stopped := make(chan struct{})
	go func() {
		defer in.Close()
		_, _ = in.Write(video[:len(video)/2]) // a run that ends early fails the test
		select {
		case <-stopped:
			_, _ = in.Write(video[len(video)/2:])
		case <-f.t.Context().Done():
		}
	}()
	var got bytes.Buffer
	if _, err := io.CopyN(&got, out, 4096); err != nil {
		p.wait(exitDone)
		f.check(err)
	}
	worker := p.worker()
	f.check(syscall.Kill(worker, syscall.SIGSTOP))
	close(stopped)
	if kill {
		defer time.AfterFunc(300*time.Millisecond, func() { _ = syscall.Kill(worker, syscall.SIGKILL) }).Stop()
	}
	_, err = io.Copy(&got, out)
	f.check(err)
	p.wait(exitDone)
	if err := syscall.Kill(worker, 0); err == nil {
		f.t.Error("the worker outlived its run")
	}
	return got.Bytes()
}

func TestOpenCLWorkerFaults(t *testing.T) {
	t.Parallel()
	cpu, video := newFolder(t), generate("moving", 640, 360, 24, "420jpeg").y4m()
	const predict = "run predict - -o residual=- -o mv.npy -o cost=cost.npy -o prediction=pred.y4m -o flow=flow.y4m --search 4"
	residual := cpu.command("%s --on cpu", predict).piping(bytes.NewReader(video)).succeeds()
	for _, fault := range []struct {
		says, limit string
		kill        bool
	}{{"died", "1m", true}, {"hung", "1s", false}} {
		t.Run(fault.says, func(t *testing.T) {
			f := newFolder(t)
			survives := func(line string, in, want []byte) {
				t.Helper()
				// The first run compiles, which a short limit would take for a hang.
				f.command("%s --on %s", line, pocl).piping(bytes.NewReader(in)).wait(exitDone)
				p := f.command("%s --on %s --hang-limit %s --report report.json", line, pocl, fault.limit)
				if !bytes.Equal(p.interrupt(in, fault.kill), want) {
					t.Errorf("%s: the video differs from the CPU's", line)
				}
				if d := f.poclWork(false); d.Faults == 0 || d.LostRuns == 0 || !strings.Contains(p.stderr.String(), fault.says) {
					t.Errorf("%s: the fault hit no work: %+v\n%s", line, d, &p.stderr)
				}
			}
			survives(predict, video, residual)
			f.sameFiles(cpu, "mv.npy", "cost.npy", "pred.y4m", "flow.y4m")
			survives("run reconstruct - mv.npy -o -", residual, video)
		})
	}
}
