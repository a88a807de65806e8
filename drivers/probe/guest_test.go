//go:build guest

// These tests need privilege, so they run only in the guest of ci/rig.
package probe

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

var traffic = flag.String("traffic", "", "a script that uses a USB board and a PCIe card")

func start(t *testing.T, subjects ...Subject) *Probe {
	p := Start(subjects...)
	t.Cleanup(p.Close)
	if p.Missing() != nil {
		t.Fatal(p.Missing())
	}
	return p
}

// schedulerCounts returns the kernel's own record of this process's waits.
func schedulerCounts(t *testing.T) (count uint64, seconds float64, threads int) {
	files, _ := filepath.Glob("/proc/self/task/*/schedstat")
	for _, file := range files {
		var ran, waited, turns uint64
		text, err := os.ReadFile(file)
		if err == nil {
			_, err = fmt.Sscan(string(text), &ran, &waited, &turns)
		}
		if err != nil {
			t.Fatal(err)
		}
		count, seconds = count+turns, seconds+float64(waited)/1e9
	}
	return count, seconds, len(files)
}

func TestRunQueueAgreesWithTheScheduler(t *testing.T) {
	// Two strangers, since they start before the probe: one holds the only core,
	// and the other is switched to and fro more often than this process.
	for _, script := range []string{"while :; do :; done", "while :; do sleep 0.001; done"} {
		stranger := exec.Command("sh", "-c", script)
		if err := stranger.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = stranger.Process.Kill(), stranger.Wait() })
	}
	outerCount, outerSeconds, _ := schedulerCounts(t)
	p := start(t, RunQueue)
	innerCount, innerSeconds, threads := schedulerCounts(t)
	for range 20 {
		time.Sleep(time.Millisecond)
		for began := time.Now(); time.Since(began) < 15*time.Millisecond; {
		}
	}
	count, seconds, _ := schedulerCounts(t)
	innerCount, innerSeconds = count-innerCount, seconds-innerSeconds
	h := p.Read().Histogram("run_queue")
	count, seconds, _ = schedulerCounts(t)
	outerCount, outerSeconds = count-outerCount, seconds-outerSeconds

	// A thread that sleeps as the probe starts has its first wait missed.
	if h.Count+uint64(threads) < innerCount || h.Count > outerCount || h.Seconds < innerSeconds/2 || h.Seconds > 2*outerSeconds {
		t.Errorf("%v, but the scheduler counts %d to %d in %.3f to %.3f s", h, innerCount, outerCount, innerSeconds, outerSeconds)
	}
	var most float64
	for _, b := range h.Buckets {
		most += b.Under * float64(b.Count)
	}
	if h.Seconds > most || h.Seconds < most/2 {
		t.Errorf("the buckets %v do not add up to %v s", h.Buckets, h.Seconds)
	}
}

func TestOtherProcessesDevicesAreLeftOut(t *testing.T) {
	p := start(t, USB, Interrupts)
	if out, err := exec.Command("sh", "-ec", *traffic).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, h := range p.Read().Histograms {
		if h.Count != 0 {
			t.Error(h)
		}
	}
}
