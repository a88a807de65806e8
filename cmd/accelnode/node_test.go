package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/wire"
)

// serve starts a node on the state directory st, which is stopped when the test ends.
func (f folder) serve(config string) *process {
	f.t.Helper()
	f.write("node.toml", []byte(config))
	p := f.command("serve --state st --config node.toml")
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	f.check(p.Start())
	f.t.Cleanup(func() { _ = p.Wait() })
	until(func() bool { return f.command("status --node st").Run() == nil })
	return p
}

// until waits for a condition, as long as the test may take.
func until(holds func() bool) {
	for !holds() {
		time.Sleep(20 * time.Millisecond)
	}
}

// jobs returns what status lists.
func (f folder) jobs() []wire.JobStatus {
	var reply wire.StatusReply
	f.check(json.Unmarshal(f.command("status --json --node st").succeeds(), &reply))
	return reply.Jobs
}

// streaming starts an endless job on the node, and returns its id.
func (f folder) streaming(p *process) string {
	go io.Copy(io.Discard, p.piping(endless()).flowing()) //nolint:errcheck // it ends with the process
	jobs := f.jobs()
	return jobs[len(jobs)-1].ID
}

const endlessJob = "run predict - -o residual=- --node st"

// as makes the process another Unix user's. Only the short tests may do without that.
func (p *process) as(uid uint32) *process {
	if t := p.folder.t; os.Getuid() != 0 && testing.Short() {
		t.Skip("acting as other users takes root")
	} else if os.Getuid() != 0 {
		t.Fatal("acting as other users takes root; run the tests as root, or with -short")
	}
	for _, dir := range []string{filepath.Dir(binary), filepath.Dir(p.Dir)} {
		p.folder.check(os.Chmod(dir, 0o711))
	}
	p.folder.check(os.Chmod(p.Dir, 0o777))
	p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	return p
}

func TestANodeBehavesLikeALocalRun(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	node := f.serve("")
	c := generate("moving", 70, 50, 5, "420p10")
	f.write("in.y4m", c.y4m())
	f.command("run predict in.y4m %s --search 4 --node st/node.sock --report report.json --trace trace.json", allOutputs).succeeds()
	f.hasCoding(oracle(c, 16, 4))
	if !bytes.Contains(f.read("report.json"), []byte("motion_search")) || !json.Valid(f.read("trace.json")) {
		t.Error("the report or the trace is wrong")
	}
	p := f.command("run reconstruct - mv.npy -o -").piping(bytes.NewReader(f.read("res.y4m")))
	p.Env = append(p.Env, nodeVariable+"=st")
	sameClip(t, "the reconstruction", parseY4M(t, p.succeeds()), c)
	p = f.command("run predict in.y4m -o local.npy --node none")
	p.Env = append(p.Env, nodeVariable+"=st")
	if p.succeeds(); len(f.jobs()) != 2 {
		t.Errorf("the node ran %+v", f.jobs())
	}

	f.write("soften.star", []byte("def twice(v):\n  return blur(compute(blur(v, sigma = 1)), sigma = 2)\ndef main(v):\n  return spawn(twice, v)"))
	for _, job := range []string{"soften.star in.y4m", "predict in.y4m --frames 1:4 --region 32x32+16+16 --realtime=1000 --latency 1h"} {
		local, served := f.command("run %s -o -", job), f.command("run %s -o - --node st", job)
		local.wait(exitDone)
		if served.wait(exitDone); !bytes.Equal(served.stdout.Bytes(), local.stdout.Bytes()) {
			t.Errorf("%s differs on the node", job)
		}
	}
	f.command("run predict in.y4m -o x.npy --node st --memory 1KiB").fails(exitUsage, "too small")
	f.command("run predict in.y4m -o x.npy --node st --on nothing").fails(exitUsage, "no device is named")
	f.command("run predict - -o x.npy --node st").piping(bytes.NewReader(c.y4m()[:30000])).fails(exitFailed, "standard input", "frame 2")
	p = f.command(endlessJob).piping(endless())
	f.check(p.flowing().Close())
	p.succeeds()

	f.command("serve --state st").fails(exitFailed, "another node is serving it")
	f.check(node.Process.Signal(syscall.SIGTERM))
	if node.wait(exitDone); !strings.Contains(node.stderr.String(), "msg=draining") {
		t.Errorf("the node logged %s", &node.stderr)
	}
	f.command("status --node st").fails(exitFailed, "no node listens at st")
	f.command("status").fails(exitUsage, "needs a node")
	f.write("node.toml", []byte("threads = 1\n\nmemroy = '1GiB'"))
	f.command("serve --state st --config node.toml").fails(exitFailed, `node.toml:3: unknown key "memroy"`)
}

func TestTwoUnixUsers(t *testing.T) {
	t.Parallel()
	const ann, bob = 61001, 61002
	f := newFolder(t)
	job := f.command(endlessJob).as(ann)
	f.serve(`devices = ["cpu"]`)
	id := f.streaming(job)
	byBob := func(format string, args ...any) *process { return f.command(format+" --node st", args...).as(bob) }
	if seen := byBob("status").succeeds(); string(seen) != "no jobs\n" {
		t.Errorf("Bob sees %s", seen)
	}
	byBob("cancel %s", id).fails(exitFailed, "61002 is denied -w- on", "job:61001/"+id)
	byBob("tag grant job:%d/* -o x.tag", ann).fails(exitFailed, "denied")

	f.command("tag grant job:%s --rights rw -o rw.tag --node st", id).as(ann).succeeds()
	f.command("tag grant --from rw.tag --rights r --expires 1h --to %d -o r.tag", bob).as(ann).succeeds()
	f.command("tag grant --from r.tag --rights rw -o x.tag").as(ann).fails(exitUsage, "cannot give rw-")
	byBob("status %s --tag-file r.tag", id).fails(exitFailed, "r.tag", "permission denied")
	secret := strings.TrimSpace(string(f.read("r.tag")))
	if shown := string(f.command("tag show r.tag").succeeds()); !strings.Contains(shown, "r--") || strings.Contains(shown, secret[len(secret)-40:]) {
		t.Errorf("tag show prints %s", shown)
	}
	f.write("mailed.tag", []byte("\ufeff\r\n"+secret[:70]+"\r\n"+secret[70:]+"\r\n\r\n"))
	if seen := byBob("status %s --tag-file mailed.tag", id).succeeds(); !bytes.Contains(seen, []byte("running")) {
		t.Errorf("Bob sees %s", seen)
	}
	byBob("cancel %s --tag-file mailed.tag", id).fails(exitFailed, "denied")
	byBob("tag revoke mailed.tag").fails(exitFailed, "denied")
	f.command("tag revoke r.tag --node st").as(ann).succeeds()
	byBob("status %s --tag-file mailed.tag", id).fails(exitFailed, "is revoked")

	byBob("cancel %s --tag-file -", id).piping(bytes.NewReader(f.read("rw.tag"))).succeeds()
	job.fails(exitFailed, "cancelled by 61002")
	f.command("status %s --wait --node st", id).as(ann).fails(exitFailed, "cancelled")

	f.command("kernels new soften").wait(exitDone)
	byBob("run soften/soften.star --pack soften").fails(exitFailed, "denied -w- on", "load_code")
}

// children lists the processes that p has started and that have a name.
func (p *process) children(name string) []int {
	return slices.DeleteFunc(racktest.ChildrenOf(p.Process.Pid), func(id int) bool {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id)) // the process may have gone
		return !bytes.HasPrefix(command, []byte(name))
	})
}

func TestAClientThatStopsOrDiesLeavesNothingOnItsDevice(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	node := f.serve(`stall = "3s"`)
	f.command("kernels new soften").wait(exitDone)
	for signal, why := range map[syscall.Signal]string{syscall.SIGKILL: "closed the connection", syscall.SIGSTOP: "stalled"} {
		p := f.command("run soften/soften.star - -o - --pack soften --on native --node st")
		id := f.streaming(p)
		if len(node.children("accelnode-worker")) == 0 {
			t.Error("no worker runs the pack")
		}
		f.check(p.Process.Signal(signal))
		f.command("run predict --frames :2 --node st").wait(exitDone)
		f.command("status %s --wait --node st", id).fails(exitFailed, why)
		status := f.command("status --node st").succeeds()
		if held := bytes.Count(status, []byte(" held")); len(node.children("accelnode-worker")) > 0 || held == 0 || held != bytes.Count(status, []byte(" 0 B held")) {
			t.Errorf("a worker or memory is left:\n%s", status)
		}
		_ = p.Process.Kill()
		_ = p.Wait()
	}
	if states := f.jobs(); !slices.ContainsFunc(states, func(j wire.JobStatus) bool { return j.State == wire.Done }) {
		t.Errorf("the jobs are %+v", states)
	}
}

func TestAScriptThatNeverStopsGrowingIsStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills a gibibyte")
	}
	f := newFolder(t)
	f.write("grow.star", []byte("def main(v):\n  all, s = [], 'a' * 10000000\n  while True:\n    all.append(s + 'b')"))
	f.command("run grow.star").fails(exitFailed, "grow.star:", "MiB of memory")
}
