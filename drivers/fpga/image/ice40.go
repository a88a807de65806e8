package image

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

var ice40Parts = []string{"hx1k", "hx4k", "hx8k", "lp1k", "lp4k", "lp8k", "up3k", "up5k", "u4k"}

// fifoMHz is the clock of an FT232H.
const fifoMHz = 60

// addICE40 adds the constraints, and the options of Yosys and nextpnr.
func addICE40(p tool.Files, b *Board, link Link) {
	pins := fmt.Appendf(nil, "%s\nset_frequency clk %g\n", b.pins, b.ClockMHz)
	if link == FIFO {
		pins = fmt.Appendf(pins, "set_frequency link_clk %d\n", fifoMHz)
	}
	p["pins.pcf"] = pins
	p["synth.ys"] = fmt.Appendf(nil, "read_verilog %s %s\nsynth_ice40 -top ice40_%s_top -json design.json\n",
		configFile, strings.Join(p.Verilog(), " "), link)
	p["nextpnr.args"] = fmt.Appendf(nil, "--%s --package %s --freq %g --json design.json --pcf pins.pcf --asc design.asc --report report.json\n",
		b.Part, b.Package, b.ClockMHz)
}

// buildICE40 runs the tools in a project's folder. nextpnr fails unless timing is met.
func buildICE40(ctx context.Context, dir string, p tool.Files, seed int) (bits []byte, b *Built, err error) {
	for _, name := range []string{"yosys", "nextpnr-ice40", "icepack"} {
		if _, err := exec.LookPath(name); err != nil {
			return nil, nil, fmt.Errorf("%s is not installed (on Debian and Ubuntu: sudo apt install yosys nextpnr-ice40 fpga-icestorm)", name)
		}
	}
	if _, err := tool.Run(ctx, dir, "yosys", "-q", "-l", "yosys.log", "synth.ys"); err != nil {
		return nil, nil, err
	}
	args := append(strings.Fields(string(p["nextpnr.args"])), "--seed", strconv.Itoa(seed), "-q", "-l", "nextpnr.log")
	if _, err := tool.Run(ctx, dir, "nextpnr-ice40", args...); err != nil {
		if strings.Contains(err.Error(), "Max frequency") {
			err = fmt.Errorf("%w; shorten the longest path, try another seed, or lower the board's clock_mhz", err)
		}
		return nil, nil, err
	}
	if _, err := tool.Run(ctx, dir, "icepack", "design.asc", "design.bin"); err != nil {
		return nil, nil, err
	}
	b = &Built{Seed: seed}
	if err := b.readReport(filepath.Join(dir, "report.json")); err != nil {
		return nil, nil, fmt.Errorf("nextpnr's report: %w", err)
	}
	if b.Tools, err = versions(ctx); err != nil {
		return nil, nil, err
	}
	bits, err = os.ReadFile(filepath.Join(dir, "design.bin"))
	return bits, b, err
}

// The resources and clocks of a manifest.
const (
	LogicCells = "logic_cells"
	BlockRAMs  = "block_rams"
	ShellClock = "shell"
	LinkClock  = "link"
)

func (b *Built) readReport(name string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var report struct {
		Fmax        map[string]struct{ Achieved float64 }
		Utilization map[string]Use
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return err
	}
	use := report.Utilization
	b.Resources = map[string]Use{LogicCells: use["ICESTORM_LC"], BlockRAMs: use["ICESTORM_RAM"], "pins": use["SB_IO"]}
	b.MaxMHz = map[string]float64{}
	for net, clock := range report.Fmax {
		name := ShellClock
		if strings.Contains(net, "link_clk") {
			name = LinkClock
		}
		b.MaxMHz[name] = math.Floor(clock.Achieved*100) / 100
	}
	return nil
}

// versions asks the tools. icepack has no version to tell, so its hash stands in.
func versions(ctx context.Context) (map[string]string, error) {
	tools := map[string]string{}
	for _, name := range []string{"yosys", "nextpnr-ice40"} {
		text, err := tool.Run(ctx, "", name, "--version")
		if err != nil {
			return nil, err
		}
		tools[name] = regexp.MustCompile(`\d+\.\d+[^\s)]*`).FindString(text)
	}
	path, err := exec.LookPath("icepack")
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	tools["icepack"] = "sha256:" + tool.Hash(program)[:16]
	return tools, err
}
