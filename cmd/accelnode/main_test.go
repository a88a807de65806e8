package main

// These tests use the built binary, as a user would.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "accelnode-test")
	if err == nil {
		err = build(dir)
	}
	status := 1
	if err == nil {
		status = m.Run()
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// build builds the binary, with the race detector if the tests have it.
func build(dir string) error {
	binary = filepath.Join(dir, "accelnode")
	args := []string{"build", "-buildvcs=false", "-o", binary}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// environment keeps a run's caches in dir, and spares it the race detector's pause at exit.
func environment(dir string) []string {
	return []string{"XDG_CACHE_HOME=" + filepath.Join(dir, "cache"), "GORACE=atexit_sleep_ms=0",
		"XDG_CONFIG_HOME=" + filepath.Join(dir, "config"), "ACCELNODE_BOARDS=", nodeVariable + "=none"} // so that no real board or node is used
}

// A folder is an empty place to run commands in.
type folder struct {
	t   *testing.T
	dir string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f folder) write(name string, data []byte) {
	f.t.Helper()
	f.check(os.WriteFile(f.path(name), data, 0o644))
}

func (f folder) read(name string) []byte {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	f.check(err)
	return data
}

// holds checks that the folder has these files and no others, hidden ones included.
func (f folder) holds(want ...string) {
	f.t.Helper()
	entries, err := os.ReadDir(f.dir)
	f.check(err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		f.t.Errorf("the folder holds %q, want %q", got, want)
	}
}

// A process is one run of the binary.
type process struct {
	*exec.Cmd
	folder         folder
	stdout, stderr bytes.Buffer
}

// command prepares a run. Its arguments are separated by spaces.
func (f folder) command(format string, args ...any) *process {
	p := &process{Cmd: exec.CommandContext(f.t.Context(), binary, strings.Fields(fmt.Sprintf(format, args...))...), folder: f}
	p.Dir, p.Stdout, p.Stderr = f.dir, &p.stdout, &p.stderr
	p.Env = append(os.Environ(), environment(filepath.Dir(binary))...)
	return p
}

// piping gives the process its standard input through a pipe.
func (p *process) piping(r io.Reader) *process {
	p.Stdin = r
	return p
}

// wait starts the process if need be, and checks its exit status.
func (p *process) wait(status int) {
	t := p.folder.t
	t.Helper()
	if p.Process == nil {
		p.folder.check(p.Start())
	}
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want status %d\n%s", p.Args[1:], err, status, &p.stderr)
	}
}

// succeeds checks that the process ends well and in silence, and returns its output.
func (p *process) succeeds() []byte {
	t := p.folder.t
	t.Helper()
	if p.wait(0); p.stderr.Len() > 0 {
		t.Errorf("%s is not silent: %s", p.Args[1:], &p.stderr)
	}
	return p.stdout.Bytes()
}

// fails checks the exit status, and that the one line of error has each phrase.
func (p *process) fails(status int, phrases ...string) {
	t := p.folder.t
	t.Helper()
	p.wait(status)
	line := p.stderr.String()
	if strings.Count(line, "\n") != 1 || !strings.HasPrefix(line, "accelnode: ") {
		t.Errorf("%s: want one line of error, got %q", p.Args[1:], line)
	}
	for _, phrase := range phrases {
		if !strings.Contains(line, phrase) {
			t.Errorf("%s: %q does not say %q", p.Args[1:], line, phrase)
		}
	}
}
