package node_test

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node"
)

const promtool, examples = "../../.tools/promtool/promtool", "../../examples/prometheus/"

// scraped starts a node with metrics, and returns their site. The dashboard shares that.
func scraped(t *testing.T) (*nodetest.Node, visitor, string) {
	n := nodetest.Start(t, node.Config{Metrics: ":0", Dashboard: ":0"})
	return n, newVisitor(t, ""), regexp.MustCompile(`http://[^/]*`).FindString(signIn(t, n.Dial()).home)
}

func checkWithPromtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), promtool, args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v (make tools installs it)\n%s", args, err, out)
	}
}

func TestMetricsCountJobsAndNameOnlyWhatATagAllows(t *testing.T) {
	n, v, site := scraped(t)
	user := n.As(awkward)
	works(t, user)
	fail(t, user, "hers")
	in := gated{ramp(4), make(chan struct{}, 1), make(chan struct{})}
	job, _ := scripted(t, plusOne, in)
	job.Name = awkward + "\n"
	wait := background(func() error { return user.Run(t.Context(), job) })
	<-in.asked

	totals := v.get(http.StatusOK, site+"/metrics")
	for _, line := range []string{
		`accelnode_jobs{state="running"} 1`, `accelnode_jobs_finished_total{state="done"} 1`, `accelnode_jobs_finished_total{state="failed"} 1`,
		`accelnode_faults_total{kind="job"} 1`, `accelnode_device_transferred_bytes_total{device="cpu",direction="out"} 4`,
		`accelnode_job_duration_seconds_count 2`, `accelnode_rack_nodes{state="live"} 1`, `accelnode_device_faults_total{device="cpu"} 0`,
	} {
		if !strings.Contains(totals, "\n"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if strings.Contains(totals, "user=") {
		t.Errorf("with no tag, the metrics name a user:\n%s", totals)
	}

	root := n.Dial()
	grant := wire.Grant{Object: wire.Object{Kind: wire.Job, Owner: wire.Any, Name: wire.Any}, Rights: wire.Read}
	tag := must(root.Grant(t.Context(), grant))(t)
	all := v.get(http.StatusOK, site+"/metrics", "Authorization", "Bearer "+tag)
	if want := ",name=" + strconv.Quote(job.Name) + ",user=" + strconv.Quote(awkward) + "} 0\n"; !strings.Contains(all, want) {
		t.Errorf("the metrics lack %s:\n%s", want, all)
	}
	checkWithPromtool(t, all, "check", "metrics")
	for _, file := range []string{examples + "alerts.yml", "../../docs/metrics.md"} {
		for _, name := range regexp.MustCompile(`accelnode_\w+`).FindAllString(string(must(os.ReadFile(file))(t)), -1) {
			if !strings.Contains(all, "# TYPE "+name+" ") && name != "accelnode_job_frames_expected" { // that comes with the first frame
				t.Errorf("%s has %s, which is no metric", file, name)
			}
		}
	}

	ok(t, root.Revoke(t.Context(), tag))
	for _, token := range []string{tag, "nonsense", root.Tags()[0]} {
		v.get(http.StatusUnauthorized, site+"/metrics", "Authorization", "Bearer "+token)
	}
	v.get(http.StatusForbidden, site+"/metrics", "Origin", "http://127.0.0.1:1")
	close(in.open)
	ok(t, wait())
}

func TestANodeIsHealthyWhileItTakesJobs(t *testing.T) {
	n, v, site := scraped(t)
	for _, c := range []struct {
		undo   bool
		status int
		text   string
	}{{false, http.StatusServiceUnavailable, "drained\n"}, {true, http.StatusOK, "ok\n"}} {
		ok(t, n.Dial().Drain(t.Context(), wire.DrainRequest{Undo: c.undo}))
		if got := v.get(c.status, site+"/healthz"); got != c.text {
			t.Errorf("got %q, want %q", got, c.text)
		}
	}
	_, err := node.Open(t.TempDir(), node.Config{Metrics: strings.TrimPrefix(site, "http://")}, n.Log())
	refused(t, err, "", "metrics: ", "in use")
	_, err = node.ReadConfig("node.toml", strings.NewReader(`metrics = "9464"`))
	refused(t, err, "", "HOST:PORT")
}

func TestTheExampleAlertsFire(t *testing.T) {
	checkWithPromtool(t, "", "check", "config", examples+"prometheus.yml")
	checkWithPromtool(t, "", "test", "rules", examples+"alerts_test.yml")
}
