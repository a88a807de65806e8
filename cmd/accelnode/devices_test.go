package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/rm/doctor"
)

func TestDevices(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	var devices []doctor.Device
	f.check(json.Unmarshal(f.command("devices --json").succeeds(), &devices))
	if devices[0].Name != "cpu" || devices[0].Features == nil || !slices.ContainsFunc(devices, func(d doctor.Device) bool { return d.Name == pocl }) {
		t.Errorf("the devices are %+v", devices)
	}
	text := string(f.command("devices").with("OCL_ICD_VENDORS=" + f.dir).succeeds())
	if !strings.Contains(text, devices[0].Model) || strings.Contains(text, "opencl") {
		t.Errorf("with no OpenCL, the devices are:\n%s", text)
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("file", nil)
	expect := func(state drivers.State, p *process, subjects ...string) {
		t.Helper()
		var findings []drivers.Finding
		f.check(json.Unmarshal(p.succeeds(), &findings))
		for _, subject := range append(subjects, "ffmpeg", "C compiler", "simulator", "cache", "scratch") {
			if !slices.ContainsFunc(findings, func(x drivers.Finding) bool {
				return x.Subject == subject && x.State == state && x.Cause != "" && (x.Fix == "") == (state == drivers.Present)
			}) {
				t.Errorf("%s is not %s: %+v", subject, state, findings)
			}
		}
	}
	expect(drivers.Present, f.command("doctor --json --scratch ."), pocl, "cpu", "memory")
	bare := []string{"PATH=" + f.dir, "OCL_ICD_VENDORS=" + f.dir, "TMPDIR=" + f.path("absent"), "ACCELNODE_CACHE=" + f.path("file/cache")}
	expect(drivers.Absent, f.command("doctor --json").with(bare...), "OpenCL")
	if text := f.command("doctor").with(bare...).succeeds(); !bytes.Contains(text, []byte("fix: sudo apt install ffmpeg")) {
		t.Errorf("it says:\n%s", text)
	}
	f.holds("file")
}

func TestGPUCheck(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles many kernels")
	}
	t.Parallel()
	f := newFolder(t)
	script, err := os.ReadFile("../../ci/gpu-check/gpu-check.sh")
	f.check(err)
	f.write("gpu-check.sh", script)
	f.write("in.y4m", generate("moving", 96, 64, 4, "mono").y4m())
	// check runs the script beside an accelnode that is a shell script.
	check := func(accelnode string, status int, phrases ...string) {
		t.Helper()
		f.check(os.WriteFile(f.path("accelnode"), []byte("#!/bin/sh\n"+accelnode), 0o755))
		cmd := exec.CommandContext(t.Context(), "sh", "gpu-check.sh", pocl, "in.y4m")
		cmd.Dir, cmd.Env = f.dir, slices.Concat(os.Environ(), environment(filepath.Dir(binary)), []string{"QUICK=1", "REAL=" + binary})
		out, err := cmd.CombinedOutput()
		for _, phrase := range phrases {
			if cmd.ProcessState.ExitCode() != status || !bytes.Contains(f.read("gpu-check.txt"), []byte(phrase)) {
				t.Fatalf("%v, want status %d and %q:\n%s", err, status, phrase, out)
			}
		}
	}
	check(`exec "$REAL" "$@"`, 0, "gpu-check passed on "+pocl)
	check(`case "$*" in
		bench* | kernels*) ;;
		run*opencl*) for word; do shift; [ "$word" = `+pocl+` ] && word=cpu; set -- "$@" "$word"; done; "$REAL" "$@" ;;
		run*auto*) "$REAL" "$@" && echo >>mv.npy ;;
		*) "$REAL" "$@" ;;
		esac`, 1, "the device did no work", "motion_search ran on the CPU", "on auto: mv.npy differs")
}
