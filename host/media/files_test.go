package media_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
)

// copier returns a process that copies its first argument to the others.
func copier(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func failure(cmd *exec.Cmd) error {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return errors.New(strings.TrimSpace(stderr.String()))
	}
	return nil
}

func TestSymlinksAndPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("deep/er", 0o700))
	must(t, os.Chmod(put(t, "deep/old.y4m", []byte("old")), 0o604))
	must(t, os.Symlink("deep/er", "dir"))
	must(t, os.Symlink("../old.y4m", "dir/link.y4m"))
	must(t, os.Symlink("dir/../new.y4m", "dangling.y4m"))
	must(t, convert(t.Context(), media.Options{}, piped(t, smallVideo()), "dir/link.y4m", "dangling.y4m"))
	wantBytes(t, get(t, "deep/old.y4m"), smallVideo())
	wantBytes(t, get(t, "deep/new.y4m"), smallVideo())
	if info, err := os.Stat("deep/old.y4m"); err != nil || info.Mode() != 0o604 {
		t.Errorf("the mode is not kept: %v, %v", info, err)
	}
	must(t, os.Symlink("loop.y4m", "loop.y4m"))
	for path, want := range map[string]string{
		"loop.y4m": "too many levels", "absent/a.y4m": "folder absent/: no such file", "deep": "is a directory", "": "no such file",
	} {
		wantError(t, convert(t.Context(), media.Options{}, "deep/old.y4m", path), want)
	}
	wantFiles(t, "dangling.y4m", "deep", "dir", "loop.y4m")
}

func TestSameFile(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "in.y4m", smallVideo())
	must(t, os.Link("in.y4m", "hard.y4m"))
	must(t, os.Symlink("in.y4m", "soft.y4m"))
	must(t, os.Symlink("in.y4m", "f1.png"))
	must(t, os.Symlink("new.y4m", "dangling.y4m"))
	for _, outputs := range [][]string{
		{"in.y4m"}, {"hard.y4m"}, {"soft.y4m"}, {"f%d.png"}, {"new.y4m", "./new.y4m"}, {"new.y4m", "dangling.y4m"},
	} {
		err := convert(t.Context(), media.Options{}, "in.y4m", outputs...)
		if wantError(t, err, "same file"); !errors.Is(err, media.ErrUsage) {
			t.Errorf("%v is not wrong usage", err)
		}
	}
	f, err := os.OpenFile("in.y4m", os.O_RDWR|os.O_APPEND, 0)
	must(t, err)
	defer f.Close()
	fromStdin, toStdout := copier(t, "-", "hard.y4m"), copier(t, "in.y4m", "-")
	fromStdin.Stdin, toStdout.Stdout = f, f
	wantError(t, failure(fromStdin), "same file as the input standard input")
	wantError(t, failure(toStdout), "standard output: this output is the same file")
	wantBytes(t, get(t, "in.y4m"), smallVideo())
	wantFiles(t, "dangling.y4m", "f1.png", "hard.y4m", "in.y4m", "soft.y4m")

	must(t, convert(t.Context(), media.Options{}, "in.y4m", "/dev/null", "/dev/null"))
	once := piped(t, smallVideo())
	_, err = media.OpenAll(t.Context(), []string{once, once}, media.Options{})
	wantError(t, err, "given twice")
}

func TestStandardStreams(t *testing.T) {
	t.Chdir(t.TempDir())
	long := y4m("W500 H500 Cmono", 250000, 8, "", "", "", "", "", "")
	cmd := copier(t, "-", "-")
	cmd.Stdin = bytes.NewReader(long)
	got, err := cmd.Output()
	must(t, err)
	wantBytes(t, got, long)

	// Redirected files are used from where they stand.
	in, err := os.Open(put(t, "in", append([]byte("skip"), long...)))
	must(t, err)
	defer in.Close()
	_, err = in.Seek(4, io.SeekStart)
	must(t, err)
	out, err := os.OpenFile(put(t, "out", []byte("keep")), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer out.Close()
	cmd = copier(t, "-", "/dev/stdout")
	cmd.Stdin, cmd.Stdout = in, out
	must(t, failure(cmd))
	wantBytes(t, get(t, "out"), append([]byte("keep"), long...))
}

func TestFIFOs(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, unix.Mkfifo("a.fifo", 0o600))
	done := make(chan error)
	go func() { done <- convert(t.Context(), media.Options{}, "a.fifo", "out.y4m") }()
	must(t, convert(t.Context(), media.Options{}, piped(t, smallVideo()), "a.fifo"))
	must(t, <-done)
	wantBytes(t, get(t, "out.y4m"), smallVideo())
}

func TestCancellation(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, unix.Mkfifo("fifo", 0o600))
	endless := synth.New(320, 240, stream.Open)
	stalled, feeder := pipe(t)
	_, err := feeder.Write(smallVideo()[:45])
	must(t, err)
	_, full := pipe(t)
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	socket := os.NewFile(uintptr(sockets[0]), "socket")
	defer socket.Close()
	defer os.NewFile(uintptr(sockets[1]), "peer").Close()
	for _, path := range []string{"fifo", pathOf(stalled), pathOf(socket)} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		wantError(t, convert(ctx, media.Options{}, path, "out.y4m"), "deadline exceeded")
		cancel()
	}
	for _, path := range []string{"fifo", pathOf(full), pathOf(socket)} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		wantError(t, save(ctx, media.NewOutputs(media.Options{}), endless, path), "deadline exceeded")
		cancel()
	}
	wantFiles(t, "fifo")
}

func TestSharedFlagsAreLeftAlone(t *testing.T) {
	var ends [2]int
	must(t, unix.Pipe2(ends[:], unix.O_CLOEXEC))
	r, w := os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
	defer r.Close()
	defer w.Close()
	must(t, convert(t.Context(), media.Options{}, piped(t, smallVideo()), pathOf(w)))
	open(t, pathOf(r))
	for _, fd := range ends {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
			t.Errorf("the flags are %#o, %v", flags, err)
		}
	}
}

func TestClosedPipe(t *testing.T) {
	t.Chdir(t.TempDir())
	r, w := pipe(t)
	must(t, r.Close())
	for _, paths := range [][]string{{pathOf(w)}, {"a.y4m", pathOf(w)}} {
		outs := media.NewOutputs(media.Options{})
		err := save(t.Context(), outs, synth.New(16, 16, 2), paths...)
		if !media.ClosedPipe(err) || outs.Unfinished() != (len(paths) == 2) {
			t.Errorf("%q: got %v, and Unfinished is %v", paths, err, outs.Unfinished())
		}
	}
	wantFiles(t)
}

func TestFullDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "old.y4m", []byte("old"))
	for _, late := range []string{"full.npy", "full.mkv"} { // which fail only once the others are whole
		must(t, os.Symlink("/dev/full", late))
		err := convert(t.Context(), media.Options{}, piped(t, y4m("W8 H8 Cmono", 64, 8, "")), "old.y4m", "new.y4m", "f%d.png", late)
		if wantError(t, err, late+": no space left"); media.ClosedPipe(err) {
			t.Error("a full disk passes for a closed pipe")
		}
	}
	wantBytes(t, get(t, "old.y4m"), []byte("old"))
	wantFiles(t, "full.mkv", "full.npy", "old.y4m")
}

func TestFileTooLarge(t *testing.T) {
	t.Chdir(t.TempDir())
	data := y4m("W500 H500 Cmono", 250000, 8, "", "", "", "", "", "", "", "", "")
	for path, want := range map[string]string{"a.y4m": "a.y4m: file too large", "a.mkv": "a.mkv: ffmpeg"} {
		cmd := copier(t, "-", put(t, path, []byte("old")))
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 200 && exec "$0" "$@"`}, cmd.Args...)
		cmd.Stdin = bytes.NewReader(data)
		wantError(t, failure(cmd), want)
		wantBytes(t, get(t, path), []byte("old"))
	}
	wantFiles(t, "a.mkv", "a.y4m")
}

func TestSocket(t *testing.T) {
	t.Chdir(t.TempDir())
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	r, w := os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
	defer r.Close()
	data, done := y4m("W500 H500 Cmono", 250000, 8, "", "", ""), make(chan error)
	go func() { done <- convert(t.Context(), media.Options{}, pathOf(r), "out.y4m") }()
	must(t, errors.Join(convert(t.Context(), media.Options{}, piped(t, data), pathOf(w)), w.Close(), <-done))
	wantBytes(t, get(t, "out.y4m"), data)
}

func TestKillLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "old.y4m", []byte("old"))
	cmd := copier(t, "-", "old.y4m", "new.mkv", "f%d.png")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	// This is more than a pipe holds, so the outputs are under way once it is taken.
	_, err = stdin.Write(y4m("W500 H500 Cmono", 250000, 8, "", "", "", "", "", "", "", "", ""))
	must(t, err)
	must(t, cmd.Process.Kill())
	wantError(t, cmd.Wait(), "killed")
	wantBytes(t, get(t, "old.y4m"), []byte("old"))
	wantFiles(t, "old.y4m")
}

func TestChangedInput(t *testing.T) {
	past := time.Now().Add(-time.Hour)
	for name, change := range map[string]func() error{
		"truncated":   func() error { return os.Truncate("in.y4m", 30) },
		"overwritten": func() error { return os.WriteFile("in.y4m", smallVideo(), 0o600) },
		"replaced":    func() error { return os.Rename(put(t, "other", smallVideo()), "in.y4m") },
		"disguised": func() error {
			time.Sleep(20 * time.Millisecond) // file times advance in ticks
			return errors.Join(os.WriteFile("in.y4m", smallVideo(), 0o600), os.Chtimes("in.y4m", past, past))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must(t, os.Chtimes(put(t, "in.y4m", smallVideo()), past, past))
			in := open(t, "in.y4m")
			must(t, change())
			wantError(t, save(t.Context(), media.NewOutputs(media.Options{}, in), in.Source(), "out.y4m"), "in.y4m: the file changed")
			wantFiles(t, "in.y4m")
		})
	}
}
