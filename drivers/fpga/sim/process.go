package sim

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim/verilate"
	"github.com/accelnode/accelnode/drivers/fpga/tool"
	"github.com/accelnode/accelnode/hdl"
)

// A Process is one simulated shell, with the chip at the other end of its link.
// The chip moves what is written over the link's pins, clock by clock, and holds
// the board to its rules. One goroutine may write while another reads.
type Process struct {
	cmd     *exec.Cmd
	in, out *os.File
	records *bufio.Reader
	left    int  // bytes of the record being read
	end     bool // whether it ends with a mark
	wait    func() error
}

// Start runs an image's core behind the front end of the image's link, as the
// image would identify itself. It builds the simulator on first use, which ctx
// bounds. If waveform is set, every signal goes to that file, as VCD.
func Start(ctx context.Context, im *image.Image, waveform string) (*Process, error) {
	program, err := build(ctx, im.Core, waveform != "")
	if err != nil {
		return nil, err
	}
	return start(program, &im.Manifest, waveform)
}

func build(ctx context.Context, core image.Core, trace bool) (string, error) {
	if len(core.Sources) == 0 {
		return "", fmt.Errorf("core %s comes without its Verilog, so it cannot be simulated", core.Name)
	}
	files := embedded("shell/*.v", "link/*.v", "sim/*.v")
	for _, f := range core.Sources {
		files["core/"+f.Name] = f.Text
	}
	files["core.vh"] = fmt.Appendf(nil, "`define CORE %s\n", core.Module)
	program, err := model(files, trace).Program(ctx)
	if err != nil {
		return "", fmt.Errorf("build the simulator of core %s: %w", core.Name, err)
	}
	return program, nil
}

// model adds the harness to Verilog that has the module sim_board.
func model(files tool.Files, trace bool) *verilate.Model {
	for name, text := range embedded("sim/*.h", "sim/*.cpp") {
		files[strings.TrimPrefix(name, "sim/")] = text
	}
	return &verilate.Model{Files: files, Top: "sim_board", Trace: trace}
}

// embedded returns files of hdl. With sound patterns, nothing can fail there.
func embedded(patterns ...string) tool.Files {
	files := tool.Files{}
	for _, pattern := range patterns {
		names, _ := fs.Glob(hdl.Files, pattern)
		for _, name := range names {
			files[name], _ = hdl.Files.ReadFile(name)
		}
	}
	return files
}

func start(program string, m *image.Manifest, waveform string) (*Process, error) {
	hertz, clocksPerBit := m.ClockMHz*1e6, 0.0
	if m.Link == image.UART {
		clocksPerBit = math.Round(hertz / float64(m.Baud))
	}
	args := strings.Fields(fmt.Sprintf("%s %x %d %.0f %g", m.Link, m.Build(), bits.Len(uint(m.Memory-1)), clocksPerBit, float64(m.Rate)/hertz))
	p := &Process{cmd: exec.Command(program, append(args, waveform)...)}

	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, replies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer replies.Close()
	var complaint bytes.Buffer
	p.in, p.out, p.records = in, out, bufio.NewReaderSize(out, 32<<10)
	p.cmd.Stdin, p.cmd.ExtraFiles = stdin, []*os.File{replies}
	p.cmd.Stdout, p.cmd.Stderr = os.Stderr, &complaint      // the first has a core's $display
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // an interrupt is for the parent to handle
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the simulator: %w", err), in.Close(), out.Close())
	}
	p.wait = sync.OnceValue(func() error {
		err := p.cmd.Wait()
		if line, _, _ := strings.Cut(complaint.String(), "\n"); err != nil && line != "" {
			return errors.New(line)
		}
		return err
	})
	return p, nil
}

// Write gives bytes to the chip. It blocks while the board takes none.
func (p *Process) Write(b []byte) (int, error) {
	n, err := p.in.Write(b)
	return n, p.explain(err)
}

// Receive waits for bytes from the board. end says that tlast came with the last
// of them, or that a pulse of SIWU# followed; then n may be 0.
func (p *Process) Receive(b []byte) (n int, end bool, err error) {
	if p.left == 0 {
		header, err := p.records.Peek(2)
		if err != nil {
			return 0, false, p.explain(err)
		}
		word := binary.LittleEndian.Uint16(header)
		p.left, p.end = int(word&0x7FFF), word&0x8000 != 0
		_, _ = p.records.Discard(2) // they are in the buffer
	}
	n, err = io.ReadFull(p.records, b[:min(len(b), p.left)])
	p.left -= n
	return n, p.end && p.left == 0, p.explain(err)
}

// Read is Receive without the marks.
func (p *Process) Read(b []byte) (n int, err error) {
	for err == nil && n < len(b) && (n == 0 || p.records.Buffered() > 0) {
		var more int
		more, _, err = p.Receive(b[n:])
		n += more
	}
	return n, err
}

// explain replaces the error of a pipe by the reason why the process ended.
func (p *Process) explain(err error) error {
	if err == nil || errors.Is(err, os.ErrClosed) {
		return err
	}
	if cause := p.wait(); cause != nil {
		err = cause
	}
	return fmt.Errorf("the simulator ended: %w", err)
}

// Close ends the process, once it has finished its waveform.
func (p *Process) Close() error {
	// Each of these fails only if the process has ended or was closed before.
	_, _ = p.in.Close(), p.out.Close()
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	hung := time.AfterFunc(10*time.Second, func() { _ = p.cmd.Process.Kill() })
	defer hung.Stop()
	err := p.wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		return nil // the signal came before its handler
	}
	return err
}
