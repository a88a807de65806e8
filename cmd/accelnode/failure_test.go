package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBadInputLeavesNoOutput(t *testing.T) {
	good := generate("noise", 32, 32, 4, "420jpeg").y4m()
	deep := generate("noise", 32, 32, 4, "420p10")
	deep.frames[2].planes[0].pix[100] = 1024
	for name, c := range map[string]struct {
		data   string
		phrase string
	}{
		"truncated":     {string(good[:len(good)-100]), "frame 3"},
		"wrong header":  {"YUV4MPEG2 W32 F25:1\nFRAME\n", "height"},
		"wrong chroma":  {"YUV4MPEG2 W32 H32 C999\nFRAME\n", "999"},
		"empty":         {"", "empty"},
		"no frames":     {"YUV4MPEG2 W32 H32\n", "no frames"},
		"too large":     {"YUV4MPEG2 W2000000000 H2000000000\nFRAME\n", "2000000000"},
		"damaged frame": {strings.Replace(string(good), "FRAME Xnote", "FRAMX Xnote", 1), "frame 1"},
		"past depth":    {string(deep.y4m()), "frame 2"},
	} {
		for _, input := range []string{"in.y4m", "-"} {
			t.Run(name+" "+input, func(t *testing.T) {
				f := newFolder(t)
				f.write("in.y4m", []byte(c.data))
				f.command("run predict %s %s --report r.json --trace t.json", input, allOutputs).piping(strings.NewReader(c.data)).fails(exitFailed, c.phrase)
				f.holds("in.y4m")
			})
		}
	}
}

func TestSalvageKeepsWholeFrames(t *testing.T) {
	f, in := newFolder(t), generate("moving", 32, 32, 4, "420jpeg")
	damaged := in.y4m()[:len(in.y4m())-100]
	f.write("in.y4m", damaged)
	in.frames = in.frames[:3]
	for _, input := range []string{"in.y4m", "-"} {
		f.command("run predict %s %s --salvage", input, allOutputs).piping(bytes.NewReader(damaged)).fails(exitDone, "frame 3")
		f.hasCoding(oracle(in, 16, 16))
	}
}

func TestFullDisk(t *testing.T) {
	f := newFolder(t)
	f.write("in.y4m", generate("noise", 32, 32, 2, "420jpeg").y4m())
	for _, flags := range []string{"-o residual=/dev/full", "--report /dev/full", "--trace /dev/full"} {
		f.command("run predict in.y4m -o mv.npy %s", flags).fails(exitFailed, "/dev/full", "no space left")
		f.holds("in.y4m")
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	f.check(err)
	defer full.Close()
	for _, line := range []string{"run predict in.y4m -o -", "jobs"} {
		p := f.command("%s", line)
		p.Stdout = full
		p.fails(exitFailed, "no space left")
	}
}

// endless is a Y4M stream that never ends.
func endless() io.Reader {
	header, frame, _ := bytes.Cut(generate("noise", 64, 64, 1, "420jpeg").y4m(), []byte("\n"))
	return io.MultiReader(strings.NewReader(string(header)+"\n"), &repeater{data: frame})
}

type repeater struct {
	data []byte
	at   int
}

func (r *repeater) Read(b []byte) (int, error) {
	n := copy(b, r.data[r.at:])
	r.at = (r.at + n) % len(r.data)
	return n, nil
}

// flowing starts a process, and returns its output once that has carried some frames.
func (p *process) flowing() io.ReadCloser {
	p.folder.t.Helper()
	p.Stdout = nil
	out, err := p.StdoutPipe()
	p.folder.check(err)
	p.folder.check(p.Start())
	_, err = io.CopyN(io.Discard, out, 20_000)
	p.folder.check(err)
	return out
}

func TestClosedPipe(t *testing.T) {
	f := newFolder(t)
	for _, flags := range []string{"", "-o /dev/null"} {
		p := f.command("run predict - -o residual=- %s", flags).piping(endless())
		f.check(p.flowing().Close())
		p.succeeds()
	}
	p := f.command("run predict - -o residual=- -o mv.npy").piping(endless())
	f.check(p.flowing().Close())
	p.fails(exitFailed, "closed", "not kept")
	f.holds()
}

func TestSignalsLeaveEarlierOutputIntact(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		// The process is left waiting either for its reader or for its writer.
		for _, stalled := range []string{"output", "input"} {
			t.Run(signal.String()+" "+stalled, func(t *testing.T) {
				f := newFolder(t)
				f.write("mv.npy", []byte("earlier"))
				p := f.command("run predict - -o mv.npy -o residual=- -o cost=cost.npy --trace t.json").piping(endless())
				if stalled == "input" {
					r, w, err := os.Pipe()
					f.check(err)
					defer r.Close()
					defer w.Close()
					p.Stdin = r
					go func() { _, _ = io.CopyN(w, endless(), 1<<20) }() // it fails once the test ends
				}
				out := p.flowing()
				if stalled == "input" {
					go func() { _, _ = io.Copy(io.Discard, out) }() // likewise
				}
				f.check(p.Process.Signal(signal))
				if signal == syscall.SIGKILL {
					p.wait(-1)
				} else {
					p.fails(exitInterrupted, "interrupted")
				}
				if f.holds("mv.npy"); string(f.read("mv.npy")) != "earlier" {
					t.Error("the earlier output was changed")
				}
			})
		}
	}
}

func TestAnInputThatChangesFailsTheRun(t *testing.T) {
	f, in := newFolder(t), generate("noise", 256, 256, 40, "420jpeg").y4m()
	f.write("in.y4m", in)
	p := f.command("run predict in.y4m -o mv.npy -o residual=- --search 1")
	out := p.flowing()
	f.write("in.y4m", append(in, "FRAME\n"...))
	_, err := io.Copy(io.Discard, out)
	f.check(err)
	p.fails(exitFailed, "in.y4m", "changed")
	f.holds("in.y4m")
}

// terminal returns the two ends of a new pseudo-terminal.
func (f folder) terminal() (screen, tty *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	f.check(err)
	fd := int(screen.Fd())
	f.check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	f.check(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	f.check(err)
	tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	f.check(err)
	f.t.Cleanup(func() {
		f.check(tty.Close())
		f.check(screen.Close())
	})
	return screen, tty
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", generate("noise", 256, 256, 40, "420jpeg").y4m())
	screen, tty := f.terminal()
	p := f.command("run predict in.y4m -o -")
	p.Stdout = tty
	p.fails(exitUsage, "terminal")

	// The run waits for its output to be read, so the bar has time to appear.
	p = f.command("run predict in.y4m -o residual=- --search 1")
	p.Stderr = tty
	out := p.flowing()
	_, err := io.CopyN(io.Discard, out, 1<<20)
	f.check(err)
	for shown := ""; !strings.Contains(shown, "/40 frames") || !strings.Contains(shown, "/s") || !strings.Contains(shown, "left"); {
		text := make([]byte, 4096)
		n, err := screen.Read(text)
		f.check(err)
		if shown += string(text[:n]); len(shown) > 4096 {
			t.Fatalf("no progress bar with rate and time left: %q", shown)
		}
	}
	_, err = io.Copy(io.Discard, out)
	f.check(err)
	p.succeeds()
}
