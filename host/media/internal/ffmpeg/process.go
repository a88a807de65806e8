// Package ffmpeg decodes and encodes compressed video with the ffmpeg and ffprobe
// programs, version 5.1 or later. They get open descriptors and never a file's
// name, so no name can act as an option, a URL or a pattern, and they may use no
// format that opens further files. Their log is read as their verdict, since they
// exit 0 after most damage.
//
// A graph sees only frames. Their times, and all else that a container holds, go
// round it: from a Feed, through a Carry, to a Writer.
//
// One goroutine uses a Feed or a Writer at a time, and any may read a Clock. Close
// ends the process, which also dies with this one.
package ffmpeg

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/video"
)

// How a program opens what it is given. Descriptor 4 is for stampFilter.
const (
	reportFile = "/proc/self/fd/3"
	sharedFile = "file:/proc/self/fd/5"
	secondFile = "file:/proc/self/fd/6"
)

// demuxers are the formats that may be read. None opens another file, as
// playlists and image sequences do. mov follows references only if it is told to.
const demuxers = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,ivf,dv,rm,wtv,gxf,dhav,ser,cine," +
	"h261,h263,h264,hevc,vvc,av1,obu,apv,m4v,mpegvideo,vc1,dirac,dnxhd,mjpeg,mpjpeg,yuv4mpegpipe,gif,apng,webp_anim," +
	"png_pipe,jpeg_pipe,tiff_pipe,bmp_pipe,webp_pipe,pgm_pipe,ppm_pipe,dpx_pipe,j2k_pipe"

// input returns the arguments that read a user's file, and nothing that it names.
func input(url string) []string {
	return []string{"-protocol_whitelist", "file", "-format_whitelist", demuxers, "-max_pixels", strconv.Itoa(video.MaxPixels), "-i", url}
}

// Find reports a missing ffmpeg, with the remedy.
func Find() error {
	for _, program := range []string{"ffmpeg", "ffprobe"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("this format needs %s, which is not on PATH; install it (apt install ffmpeg), or use Y4M", program)
		}
	}
	return nil
}

// A sharer is a file that a child process can be given.
type sharer interface{ Share() (*os.File, error) }

type process struct {
	cmd    *exec.Cmd
	log    *log
	exited chan struct{}
	exit   error // set before exited is closed
}

// start runs a program on sharedFile and any secondFile, with one end of a pipe as
// both its standard input and output; args use at most one of them.
func start(program string, pipe *os.File, args []string, files ...sharer) (_ *process, err error) {
	defer pipe.Close()
	var shared []*os.File
	for _, f := range files {
		own, err := f.Share()
		if err != nil {
			return nil, err
		}
		defer own.Close()
		shared = append(shared, own)
	}
	p := &process{exited: make(chan struct{})}
	if p.log, err = newLog(); err != nil {
		return nil, err
	}
	quiet := []string{"-hide_banner", "-loglevel", "repeat+level+warning"}
	if program == "ffmpeg" {
		quiet = append(quiet, "-nostdin", "-nostats")
	}
	p.cmd = exec.Command(program, append(quiet, args...)...) //nolint:noctx // it outlives each call's context; stop ends it
	p.cmd.Env = append(os.Environ(), "AV_LOG_FORCE_NOCOLOR=1", "FFREPORT=file="+reportFile+":level=40")
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = pipe, pipe, p.log.warnings.file
	p.cmd.ExtraFiles = append([]*os.File{p.log.report.file, p.log.stamps.file}, shared...)
	// In a group of its own, it does not take Ctrl-C for the end of its work.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// Pdeathsig follows the thread that started the child, so hold on to it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		if started <- err; err == nil {
			p.exit = p.cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		p.log.close()
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	return p, nil
}

// maxOutput is the most that run takes from a program: an index of days of video.
const maxOutput = 1 << 30

// run returns all that a program writes, and its first error if it fails.
func run(ctx context.Context, program string, args []string, files ...sharer) (out []byte, fault string, err error) {
	pipe, child, err := file.FromChild()
	if err != nil {
		return nil, "", err
	}
	defer pipe.Close()
	p, err := start(program, child, args, files...)
	if err != nil {
		return nil, "", err
	}
	defer p.stop()
	for len(out) < maxOutput {
		b, err := pipe.Peek(ctx, file.MaxPeek)
		if err != nil {
			return nil, "", err
		}
		if len(b) == 0 {
			if err := p.wait(ctx); err != nil || p.exit == nil {
				return out, "", err
			}
			return nil, p.log.fault, nil
		}
		out = append(out, b...)
		pipe.Pipe.Skip(len(b))
	}
	return nil, "", fmt.Errorf("%s says more of it than the limit of %d bytes", program, maxOutput)
}

// wait returns once ffmpeg has exited and all of its log is read.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.exited:
	}
	err := p.log.read()
	switch {
	case err != nil || p.exit == nil:
		return err
	case p.cmd.ProcessState == nil || !p.cmd.ProcessState.Exited():
		return fmt.Errorf("ffmpeg died: %w", p.exit)
	case p.log.fault == "":
		p.log.fault = p.exit.Error()
	}
	return nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
	p.log.close()
}
