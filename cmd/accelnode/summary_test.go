package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/rm/monitor"
)

// Which limit it names depends on the machine's load, so package rm tests that on a simulated clock.
func TestARunSaysWhatLimitedIt(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.serve("")
	f.write("in.y4m", generate("noise", 64, 64, 4, "420jpeg").y4m())
	line := regexp.MustCompile(`^limited by (a kernel|the (source|sink|network)): .*\d% of the time.*; .*\n$`)
	for _, node := range []string{"none", "st"} {
		p := f.command("run predict in.y4m -o mv.npy --on cpu --summary --report r.json --node %s", node)
		p.wait(0)
		var report struct {
			Limit monitor.Limit
			Loads []monitor.Load
		}
		f.check(json.Unmarshal(f.read("r.json"), &report))
		causes := map[monitor.Cause]bool{}
		for _, l := range report.Loads {
			causes[l.Cause] = true
		}
		if said := p.stderr.String(); !line.MatchString(said) || said != report.Limit.Text+"\n" ||
			!causes[monitor.Source] || !causes[monitor.Kernel] || !causes[monitor.Sink] || causes[monitor.Network] != (node == "st") {
			t.Errorf("with --node %s it said %q, and reported %+v", node, said, report)
		}
	}
	id := f.jobs()[0].ID
	if said := string(f.command("status %s --node st", id).succeeds()); !strings.Contains(said, id+" was limited by ") {
		t.Errorf("status says %q", said)
	}
}
