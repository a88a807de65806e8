//go:build !race

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
)

// newCoreFolder has a user's core, and the board of docs/fpga.md.
func newCoreFolder(t *testing.T) folder {
	f := newFolder(t)
	f.check(os.Mkdir(f.path("mine"), 0o777))
	f.write("mine/core.toml", []byte("module = 'echo_core'\n"))
	f.write("mine/echo_core.v", simtest.Echo().Sources[0].Text)
	manual, err := os.ReadFile("../../docs/fpga.md")
	f.check(err)
	_, board, _ := strings.Cut(string(manual), "```toml\nname = \"myboard\"")
	board, _, _ = strings.Cut(board, "```")
	f.write("myboard.toml", []byte("name = 'myboard'"+board))
	f.write("myboard.pcf", []byte("set_io osc 35\nset_io uart_rx 6\nset_io uart_tx 9\nset_io active 11\n"))
	return f
}

func TestFPGABuildMakesAnImageForAUsersBoard(t *testing.T) {
	if testing.Short() {
		t.Skip("it places and routes")
	}
	f := newCoreFolder(t)
	p := f.command("fpga build mine --board myboard.toml")
	if p.wait(0); !strings.Contains(p.stdout.String(), "of 5280 logic cells") {
		t.Errorf("it printed %q", &p.stdout)
	}
	im, err := image.Read(os.DirFS(f.path("mine")), "mine-uart.toml")
	f.check(err)
	f.check(im.Check("myboard", image.UART))
	if len(im.Bits) < 100_000 || im.Baud != 3e6 || im.Built.MaxMHz[image.ShellClock] < 24 || im.Built.Tools["yosys"] == "" {
		t.Errorf("%d bytes, with %+v and %+v", len(im.Bits), im.Manifest, im.Built)
	}
}

func TestFPGABuildExplainsItsFailures(t *testing.T) {
	f := newCoreFolder(t)
	f.command("fpga build nothing").fails(exitUsage, `no core "nothing"`, "search")
	f.command("fpga build search --board nothing").fails(exitUsage, `no board "nothing"`, "hx8k")
	f.command("fpga build search --link axis").fails(exitUsage, `no link "axis"`, "fifo uart")
	f.command("fpga bild").fails(exitUsage, "bild")

	lastLine := func(p *process, want string) {
		if p.wait(exitFailed); !strings.Contains(p.stderr.String(), want) || strings.Count(p.stderr.String(), "\n") > 2 {
			t.Errorf("%s: got %q, want %q", p.Args[1:], &p.stderr, want)
		}
	}
	bare := f.command("fpga build mine")
	bare.Env = append(bare.Env, "PATH="+f.dir)
	lastLine(bare, "apt install yosys")
	f.write("mine/echo_core.v", []byte("module echo_core;\nwire = ;\nendmodule\n"))
	lastLine(f.command("fpga build mine"), "echo_core.v:2")
	f.holds("mine", "myboard.pcf", "myboard.toml")
}

func TestFPGABuildWritesAProjectForVivado(t *testing.T) {
	f := newFolder(t)
	p := f.command("fpga build search --board litefury")
	if p.wait(0); !strings.Contains(p.stdout.String(), "not built here; run vivado -mode batch -source search-axis/build.tcl") {
		t.Errorf("it printed %q", &p.stdout)
	}
	f.holds("search-axis", "search-axis.toml")
}
