// Package ffmpeg decodes and encodes compressed video with the ffmpeg program,
// version 5.1 or later. ffmpeg gets open descriptors and never a file's name, so
// no name can act as an option, a URL or a pattern. Its log is read as its
// verdict, since it exits 0 after most damage.
//
// One goroutine uses a Feed or a Writer at a time. Close ends the process, which
// also dies with this one.
package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// sharedFile is how ffmpeg opens the file that it is given.
const sharedFile = "file:/proc/self/fd/3"

// Find reports a missing ffmpeg, with the remedy.
func Find() error {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		return errors.New("this format needs ffmpeg, which is not on PATH; install it (apt install ffmpeg), or use Y4M")
	}
	return nil
}

type process struct {
	cmd    *exec.Cmd
	log    *log
	exited chan struct{}
	exit   error // set before exited is closed
}

// start runs ffmpeg on a file, with one end of a pipe as both its standard input
// and output; args use one of them.
func start(share func() (*os.File, error), pipe *os.File, args []string) (*process, error) {
	defer pipe.Close()
	shared, err := share()
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	p := &process{exited: make(chan struct{})}
	if p.log, err = newLog(); err != nil {
		return nil, err
	}
	p.cmd = exec.Command("ffmpeg", append([]string{"-nostdin", "-hide_banner", "-nostats", "-loglevel", "repeat+level+warning"}, args...)...) //nolint:noctx // it outlives each call's context; stop ends it
	p.cmd.Env = append(os.Environ(), "AV_LOG_FORCE_NOCOLOR=1", "FFREPORT=file=/proc/self/fd/4:level=40")
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = pipe, pipe, p.log.warnings.file, []*os.File{shared, p.log.report.file}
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
		return nil, fmt.Errorf("start ffmpeg: %w", err)
	}
	return p, nil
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
