package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/racktest"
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

const eager = "devices = ['cpu']\nthreads = 1\nspread = { when = 'always', piece = '5ms', room = '1MiB' }"

func TestARackIsSummedUpAndWatchedByARemoteUser(t *testing.T) {
	t.Parallel()
	f, r := newFolder(t), racktest.New(t, binary)
	a := r.Add(racktest.Spec{Config: eager})
	b := r.Add(under(a))
	r.Settle()
	r.Must("cluster", "token", "--state", a.Dir, "--user", "ann", "-o", f.path("token"))
	r.Must("cluster", "login", "--node", a.Address, "--token-file", f.path("token"))
	f.write("in.y4m", generate("noise", 128, 64, 60, "420jpeg").y4m())
	racktest.Until(t, "a report has the loads of both nodes, of the link, and of the client's files", func() bool {
		r.Must("run", "predict", f.path("in.y4m"), "-o", f.path("mv.npy"), "--report", f.path("r.json"), "--node", a.Address)
		var report monitor.Report
		f.check(json.Unmarshal(f.read("r.json"), &report))
		found := map[string]bool{}
		for _, l := range report.Loads {
			found[string(l.Cause)+l.Node] = true
		}
		return found["kernel"+a.Address] && found["kernel"+b.Address] && found["network"+b.Address] && found["network"] && found["source"] && found["sink"]
	})

	jar, err := cookiejar.New(nil)
	f.check(err)
	link := strings.TrimSpace(r.Must("dashboard", "--node", a.Address))
	visit := func(want int) {
		reply, err := (&http.Client{Jar: jar}).Get(link)
		f.check(err)
		if f.check(reply.Body.Close()); reply.StatusCode != want {
			t.Errorf("the dashboard answers %s, want %d", reply.Status, want)
		}
	}
	visit(http.StatusOK)
	r.Must("cluster", "remove", "ann", "--node", a.Dir)
	visit(http.StatusUnauthorized)
}

func TestALoneNodeOpensAPortOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	node := f.serve("devices = ['cpu']")
	ports := func() (n int) {
		own := folder{t, fmt.Sprint("/proc/", node.Process.Pid)}
		table := string(own.read("net/tcp"))
		files, _ := filepath.Glob(own.path("fd/*"))
		for _, file := range files {
			target, _ := os.Readlink(file) // it may have been closed
			if inode, ok := strings.CutPrefix(target, "socket:["); ok && strings.Contains(table, " "+strings.TrimSuffix(inode, "]")+" ") {
				n++
			}
		}
		return n
	}
	before := ports()
	first, second := f.command("dashboard --node st").succeeds(), f.command("dashboard --node st").succeeds()
	if before != 0 || ports() != 1 || string(first) == string(second) {
		t.Errorf("it had %d ports, and has %d after the links %s and %s", before, ports(), first, second)
	}
}
