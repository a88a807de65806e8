package node_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node"
)

const overQuota = "spill in the node's configuration"

// withSpill returns a client who may spill some bytes, and one who has the default.
func withSpill(t *testing.T, bytes node.Size) (ann, bob *client.Client) {
	n := nodetest.Start(t, node.Config{Scratch: t.TempDir(), Users: map[string]node.User{"ann": {Spill: bytes}}})
	return n.As("ann"), n.As("bob")
}

func TestSpillsKeepToTheUsersQuota(t *testing.T) {
	ann, bob := withSpill(t, 3<<20)
	// All of a pipe waits for its own total.
	spill := func(c *client.Client, rows int) error {
		job, _ := scripted(t, "def main(x):\n  return x + max(x)", piped{ramp(1024, rows)})
		job.Settings.Memory = 1 << 20
		return c.Run(t.Context(), job)
	}
	refused(t, spill(ann, 4096), "", "user ann may hold 3.0 MiB", overQuota)
	ok(t, spill(bob, 4096))
	for range 2 { // each gives all back
		ok(t, spill(ann, 2560))
	}
}

func TestWhatSpawningTasksKeepHasThatQuota(t *testing.T) {
	ann, bob := withSpill(t, 100<<10)
	const keeps = "def f(x):\n  return compute(cast(x + 1, 'u8'))\ndef main(x):\n  return spawn(f, x)"
	submit := func(c *client.Client) wire.JobStatus {
		job, _ := scripted(t, keeps, must(c.Ref(t.Context(), put(t, c, "in")))(t))
		job.Outputs[script.SoleOutput], job.Settings.Memory = client.Ref{Object: c.Object(wire.Store, "out")}, 1<<20
		return waitFor(t, c, must(c.Submit(t.Context(), job))(t).ID)
	}
	if s := submit(ann); s.State != wire.Failed || !strings.Contains(s.Reason, overQuota) {
		t.Errorf("past the quota, the job is %s: %s", s.State, s.Reason)
	}
	if s := submit(bob); s.State != wire.Done {
		t.Errorf("with no quota, the job is %s: %s", s.State, s.Reason)
	}
}

func TestACopyOfAStoredFileHasThatQuota(t *testing.T) {
	clip := must(exec.CommandContext(t.Context(), "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=32x32:d=0.1", "-pix_fmt", "yuv420p", "-c:v", "ffv1", "-f", "matroska", "-").Output())(t)
	for quota, fits := range map[int]bool{len(clip) - 1: false, len(clip): true} {
		ann, _ := withSpill(t, node.Size(quota))
		o := ann.Object(wire.Store, "clip")
		must(ann.Put(t.Context(), o, ".mkv", 0, bytes.NewReader(clip)))(t)
		for range 2 { // each gives all back
			if _, err := ann.Ref(t.Context(), o); fits {
				ok(t, err)
			} else {
				refused(t, err, "", overQuota)
			}
		}
	}
}
