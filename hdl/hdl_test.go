//go:build !race

package hdl_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/drivers/fpga/sim/verilate"
	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

func TestMain(m *testing.M) {
	simtest.Share()
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// read returns the files of this folder that match the patterns.
func read(patterns ...string) tool.Files {
	files := tool.Files{}
	for _, pattern := range patterns {
		for _, name := range must(fs.Glob(os.DirFS("."), pattern)) {
			files[name] = must(os.ReadFile(name))
		}
	}
	return files
}

func lint(t *testing.T, files tool.Files, top string) {
	t.Helper()
	dir := t.TempDir()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
	vendor := must(filepath.Abs("bench/vendor"))
	args := []string{"--lint-only", "-Wall", "--default-language", "1364-2005", "--top-module", top, vendor + ".vlt", "-v", vendor + ".v"}
	if text, err := tool.Run(t.Context(), dir, "verilator", append(args, files.Verilog()...)...); err != nil {
		t.Errorf("%s: %v\n%s", top, err, text)
	}
}

func TestLint(t *testing.T) {
	tops := map[image.Link]string{image.FIFO: "ice40_fifo_top", image.UART: "ice40_uart_top", image.AXIS: "xdma_top"}
	for _, name := range image.BuiltinBoards() {
		b := must(image.FindBoard(name))
		for link := range b.Links {
			for _, core := range image.BuiltinCores() {
				lint(t, must(image.Project(b, link, must(image.BuiltinCore(core)))), tops[link])
			}
		}
	}
	files := read("shell/*.v", "link/*.v", "sim/*.v")
	files["core.vh"], files["echo_core.v"] = []byte("`define CORE echo_core\n"), simtest.Echo().Sources[0].Text
	lint(t, files, "sim_board")
}

// All benches share one model, since compiling is most of the cost. Each is a
// module NAME_tb(clk, done) that calls $fatal if it sees a fault.
func TestBenches(t *testing.T) {
	files := read("shell/*.v", "link/*.v", "cores/*/*.v", "bench/*_tb.v", "bench/stream_ends.v")
	delete(files, "shell/shell.v")
	top, all := "module benches (input wire clk, input wire late, output wire done);\n", "1"
	for _, file := range files.Verilog() {
		if name := strings.TrimSuffix(path.Base(file), ".v"); strings.HasSuffix(name, "_tb") {
			top += strings.ReplaceAll(`
				wire NAME_now; reg NAME_done = 0;
				NAME NAME (clk, NAME_now);
				always @(posedge clk)
					if (NAME_now) NAME_done <= 1;
					else if (late && !NAME_done) $fatal(1, "NAME does not finish");`, "NAME", name)
			all += " && " + name + "_done"
		}
	}
	files["benches.v"] = fmt.Appendf(nil, "%s\nassign done = %s;\nendmodule\n", top, all)
	files["main.cpp"] = must(os.ReadFile("bench/main.cpp"))
	model := verilate.Model{Files: files, Top: "benches", Quick: true, Flags: []string{"--default-language", "1800-2017"}}
	program, err := model.Program(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if text, err := tool.Run(t.Context(), "", program, "+verilator+seed+1"); err != nil || !strings.Contains(text, "all benches are done") {
		t.Errorf("%v\n%s", err, text)
	}
}

// The proofs are by induction, so they hold for runs of any length. Each is also
// tried on a FIFO with a fault, which shows that its assumptions leave it something to prove.
func TestProofs(t *testing.T) {
	for _, c := range []struct{ file, parameters, clocks, sound, faulty string }{
		{"shell/landing_fifo.v", "-chparam WIDTH 3 -chparam LATE 0", "", "!full[1];", "1;"},
		{"shell/landing_fifo.v", "-chparam WIDTH 3 -chparam LATE 2", "", "!full[1];", "!full[2];"},
		{"link/async_fifo.v", "-chparam WIDTH 3 -chparam ADDR_BITS 2 -chparam LATE 0", "clk2fflogic; ", "head_seen < LIMIT;", "head_seen <= LIMIT;"},
		{"link/async_fifo.v", "-chparam WIDTH 3 -chparam ADDR_BITS 2 -chparam LATE 2", "clk2fflogic; ", "if (free) m_valid <= fetch;", "m_valid <= fetch;"},
	} {
		top := strings.TrimSuffix(path.Base(c.file), ".v")
		prove := func(source string) (string, error) {
			dir := t.TempDir()
			if err := (tool.Files{"fifo.v": []byte(source)}).Write(dir); err != nil {
				t.Fatal(err)
			}
			script := fmt.Sprintf("read_verilog -formal -defer fifo.v; hierarchy %s -top %s; prep; memory_map; opt -keepdc; %s"+
				"sat -tempinduct -prove-asserts -set-assumes -maxsteps 24", c.parameters, top, c.clocks)
			return tool.Run(t.Context(), dir, "yosys", "-p", script)
		}
		source := string(must(os.ReadFile(c.file)))
		if text, err := prove(source); err != nil || !strings.Contains(text, "Induction step proven: SUCCESS") {
			t.Errorf("%s with %s: %v", top, c.parameters, err)
		}
		if text, err := prove(strings.Replace(source, c.sound, c.faulty, 1)); err != nil || !strings.Contains(text, "model found for base case: FAIL") {
			t.Errorf("%s with %q has no counterexample: %v", top, c.faulty, err)
		}
	}
}
