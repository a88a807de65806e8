package opencl_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl"
)

// tree writes files under a new folder, and returns it with a final slash.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "a [b]")
	check(t, os.Mkdir(root, 0o700))
	for name, text := range files {
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return root + "/"
}

// choose selects a folder of ICD files, or the machine's for "", and an empty cache.
func choose(t *testing.T, vendors string) {
	t.Setenv("OCL_ICD_VENDORS", vendors)
	t.Setenv("OCL_ICD_FILENAMES", "")
	t.Setenv("OPENCL_VENDOR_PATH", "")
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
}

func discover(t *testing.T) (names string) {
	t.Helper()
	devices, err := opencl.Discover(t.Context())
	check(t, err)
	for _, d := range devices {
		names += d.Info().Name + " "
	}
	return names
}

func wantFinding(t *testing.T, findings []drivers.Finding, subject string, state drivers.State, words string) {
	t.Helper()
	if !slices.ContainsFunc(findings, func(f drivers.Finding) bool {
		return strings.Contains(f.Subject, subject) && f.State == state && strings.Contains(f.Cause+f.Fix, words)
	}) {
		t.Errorf("no finding that %s is %s, with %q, in %+v", subject, state, words, findings)
	}
}

func buildLibrary(t *testing.T, name, source string) string {
	t.Helper()
	library := filepath.Join(t.TempDir(), name)
	cc := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-xc", "-", "-o", library)
	cc.Stdin = strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return library
}

// crashingRuntime builds a library that adds a byte to the file loads, then crashes.
func crashingRuntime(t *testing.T) (library, loads string) {
	loads = filepath.Join(t.TempDir(), "loads")
	return buildLibrary(t, "libcrash.so", fmt.Sprintf(`#include <stdio.h>
		__attribute__((constructor)) void start(void) { FILE *f = fopen(%q, "a"); fputc('x', f); fclose(f); __builtin_trap(); }`, loads)), loads
}

func TestBrokenRuntimesHideNoOther(t *testing.T) {
	crash, loads := crashingRuntime(t)
	vendors := tree(t, map[string]string{
		"a.icd": crash, "b.icd": "libgone.so", "c.icd": "libm.so.6", "d.icd": "",
		"e.icd": "\uFEFF\r\nlibpocl.so.2 \r\n", "same.icd": "libpocl.so.2", "notes.txt": "libignored.so",
	})
	choose(t, vendors)
	for _, step := range []struct {
		what   string
		change func()
		loads  int
	}{
		{"at first", func() {}, 1},
		{"with no change", func() {}, 1},
		{"after a library changed", func() { check(t, os.Chtimes(crash, time.Time{}, time.Unix(1, 0))) }, 2},
		{"after an ICD file changed", func() { check(t, os.WriteFile(vendors+"d.icd", []byte("libnew.so"), 0o600)) }, 3},
		{"after the environment changed", func() { t.Setenv("CUDA_VISIBLE_DEVICES", "none") }, 4},
		{"after damage", func() { damage(t, "devices", func(b []byte) []byte { return b[:len(b)-1] }) }, 5},
	} {
		step.change()
		names := discover(t)
		if marks, _ := os.ReadFile(loads); names != "opencl:pocl:0 " || len(marks) != step.loads {
			t.Fatalf("%s: found %q after %d loads, want PoCL after %d", step.what, names, len(marks), step.loads)
		}
	}
	if maps, _ := os.ReadFile("/proc/self/maps"); strings.Contains(string(maps), "libpocl") {
		t.Error("the runtime was loaded in this process")
	}
	findings, err := opencl.Diagnose(t.Context())
	check(t, err)
	wantFinding(t, findings, "opencl:pocl:0", drivers.Present, "Portable Computing Language")
	wantFinding(t, findings, "libcrash.so", drivers.Unknown, "died")
	wantFinding(t, findings, "libgone.so", drivers.Absent, "reinstall")
	wantFinding(t, findings, "libm.so.6", drivers.Unknown, "not an OpenCL runtime")
}

func TestNoRuntime(t *testing.T) {
	choose(t, t.TempDir())
	_, known := opencl.Known()
	if names := discover(t); !known || names != "" {
		t.Errorf("found %q", names)
	}
	findings, err := opencl.Diagnose(t.Context())
	check(t, err)
	wantFinding(t, findings, "OpenCL", drivers.Absent, "unset OCL_ICD_VENDORS")

	choose(t, "")
	findings, err = opencl.DiagnoseUnder(t.Context(), tree(t, map[string]string{
		"sys/bus/pci/devices/0000:01:00.0/vendor": "0x10de\n", "sys/bus/pci/devices/0000:01:00.0/class": "0x030200\n",
		"sys/bus/pci/devices/0000:02:00.0/vendor": "0x8086\n", "sys/bus/pci/devices/0000:02:00.0/class": "0x020000\n",
	}))
	check(t, err)
	wantFinding(t, findings, "OpenCL", drivers.Absent, "apt install pocl-opencl-icd")
	wantFinding(t, findings, "NVIDIA GPU at 0000:01:00.0", drivers.Absent, "apt install nvidia-opencl-icd")
	if len(findings) != 2 {
		t.Errorf("got %+v", findings)
	}
}

func TestInstalled(t *testing.T) {
	root := tree(t, map[string]string{"dev/nvidiactl": "", "etc/OpenCL/vendors/a.icd": "liba.so"})
	for _, c := range []struct{ vendors, filenames, want string }{
		{"", "", "liba.so libnvidia-opencl.so.1"},
		{"", "/x/libnvidia-opencl.so.9:libb.so", "/x/libnvidia-opencl.so.9 libb.so liba.so"},
		{"a.icd", "", "liba.so"},
		{root + "etc/OpenCL/vendors/a.icd", "", "liba.so"},
		{"libc.so", "", "libc.so"},
	} {
		choose(t, c.vendors)
		t.Setenv("OCL_ICD_FILENAMES", c.filenames)
		var got []string
		for _, r := range opencl.Installed(root) {
			got = append(got, r.Library)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestDeniedDeviceFile(t *testing.T) {
	path := tree(t, map[string]string{"it's": ""}) + "it's"
	stat, err := os.Stat(path)
	check(t, err)
	wantFinding(t, []drivers.Finding{opencl.DeniedFile(path, stat)}, path, drivers.Denied, `it'\''s'`)
	if os.Getuid() == 0 {
		check(t, os.Chown(path, 0, 44))
	}
	check(t, os.Chmod(path, 0o660))
	stat, err = os.Stat(path)
	check(t, err)
	wantFinding(t, []drivers.Finding{opencl.DeniedFile(path, stat)}, path, drivers.Denied, "usermod -aG")
}

func TestDisplays(t *testing.T) {
	const cards = "sys/bus/pci/devices/"
	root := tree(t, map[string]string{
		cards + "a/vendor": "0x1002", cards + "a/drm/card0/card0-DP-1/status": "connected\n",
		cards + "b/vendor": "0x1002", cards + "b/drm/card1/card1-DP-1/status": "disconnected\n",
	})
	if !opencl.DrivesScreen(root, 0x1002, "a") || !opencl.DrivesScreen(root, 0x1002, "*") || opencl.DrivesScreen(root, 0x1002, "b") || opencl.DrivesScreen(root, 0x10de, "*") {
		t.Error("the screen is on card a alone")
	}
	const gib = 1 << 30
	if n := opencl.UsableMemory(drivers.Info{Display: true}, 8*gib, 8*gib); n > 4*gib || n < 3*gib {
		t.Errorf("a display GPU offers %d bytes of 8 GiB", n)
	}
	if n := opencl.UsableMemory(drivers.Info{}, 8*gib, 2*gib); n >= 2*gib || n < gib {
		t.Errorf("a GPU offers %d bytes, and its largest buffer is 2 GiB", n)
	}
	for perGroup, want := range map[time.Duration]int{time.Microsecond: 4000, time.Millisecond: 4, time.Second: 1} {
		limit := 64
		for range 5 {
			limit = opencl.Paced(limit, limit, time.Duration(limit)*perGroup)
		}
		if limit != want {
			t.Errorf("at %v a group, launches settle at %d groups, not %d", perGroup, limit, want)
		}
	}
}
