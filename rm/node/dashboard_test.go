package node_test

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed/fedtest"
	"github.com/accelnode/accelnode/rm/monitor/dashboard"
	"github.com/accelnode/accelnode/rm/node"
)

// awkward is a name that a page, a spreadsheet or a line of metrics could take for more than text.
const awkward = `=1+1,"a" <b>'\`

func init() {
	guards["dashboard environment"] = func(s scene) guarded { return s.own(wire.Read, ask(s, wire.SignIn, wire.None{})) }
}

// A visitor is a browser that keeps its cookies.
type visitor struct {
	t *testing.T
	*http.Client
	link, home string
}

func newVisitor(t *testing.T, link string) visitor {
	home, _, _ := strings.Cut(link, "?")
	return visitor{t, &http.Client{Jar: must(cookiejar.New(nil))(t), Transport: &http.Transport{DisableKeepAlives: true}}, link, home}
}

func signIn(t *testing.T, c *client.Client) visitor {
	t.Helper()
	v := newVisitor(t, must(client.Call(t.Context(), c, wire.SignIn, wire.None{}))(t).URL)
	v.get(http.StatusOK, v.link)
	return v
}

// get checks the status of a reply, and returns its body. headers are names and values.
func (v visitor) get(status int, url string, headers ...string) string {
	v.t.Helper()
	return v.send(http.MethodGet, status, url, headers...)
}

func (v visitor) send(method string, status int, url string, headers ...string) string {
	v.t.Helper()
	request := must(http.NewRequestWithContext(v.t.Context(), method, url, nil))(v.t)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	reply := must(v.Do(request))(v.t)
	defer reply.Body.Close()
	body := must(io.ReadAll(reply.Body))(v.t)
	if reply.StatusCode != status {
		v.t.Fatalf("%s %s %q: got %s, want %d: %s", method, url, headers, reply.Status, status, body)
	}
	return string(body)
}

func (v visitor) state(job string) (s dashboard.State) {
	v.t.Helper()
	ok(v.t, json.Unmarshal([]byte(v.get(http.StatusOK, v.home+"state?job="+job)), &s))
	return s
}

// fail runs a job of a name, with too little memory.
func fail(t *testing.T, c *client.Client, name string) {
	t.Helper()
	job, _ := scripted(t, plusOne, ramp(4))
	job.Name, job.Settings.Memory = name, 1
	refused(t, c.Run(t.Context(), job), wire.ErrUsage)
}

func TestTheDashboardRefusesWhoeverIsNotSignedIn(t *testing.T) {
	ann := nodetest.Start(t, node.Config{}).As("ann")
	v := signIn(t, ann)
	if !strings.HasPrefix(v.link, "http://127.0.0.1:") {
		t.Errorf("the link is %s", v.link)
	}
	v.get(http.StatusOK, v.link) // the same browser may come again
	site := v.home[:strings.LastIndex(strings.TrimSuffix(v.home, "/"), "/")]
	other := signIn(t, ann)
	for _, path := range []string{"", "state", "jobs.csv", "main.js", "?key=", strings.TrimPrefix(v.link, v.home)} {
		other.get(http.StatusUnauthorized, v.home+path)
		other.get(http.StatusUnauthorized, site+"/"+path)
		v.get(http.StatusOK, v.home+path, "Origin", site)
		v.get(http.StatusForbidden, v.home+path, "Origin", "http://127.0.0.1:1")
		v.get(http.StatusForbidden, v.home+path, "Origin", "null")
		v.get(http.StatusForbidden, v.home+path, "Sec-Fetch-Site", "same-site")
		v.get(http.StatusForbidden, v.home+path, "Host", "example.test")
	}
	v.send(http.MethodPost, http.StatusMethodNotAllowed, v.home+"state")
	v.send(http.MethodPost, http.StatusNoContent, v.home+"sign-out")
	v.get(http.StatusUnauthorized, v.home+"state")
	other.state("")

	_, err := client.Call(t.Context(), nodetest.Start(t, node.Config{Dashboard: "off"}).Dial(), wire.SignIn, wire.None{})
	refused(t, err, wire.ErrDenied, "turns the dashboard off")
}

func TestTheDashboardShowsWhatTagsAllowOnEveryNode(t *testing.T) {
	r := fedtest.New(t)
	config := node.Config{Users: map[string]node.User{"bob": {Devices: []string{"gpu"}}}}
	a, b := nodetest.StartMember(t, t.TempDir(), config, r.Add("a", "")), nodetest.StartMember(t, t.TempDir(), config, r.Add("b", "a"))
	ann, bob := b.As("ann"), a.As("bob")
	held := hold(t, ann)
	fail(t, ann, "hers")
	b.Log().Warn("trouble", "error", "for administrators")

	s := signIn(t, a.As("ann")).state(held.id)
	if len(s.Nodes) != 2 || len(s.Devices) != 2 || len(s.Jobs) != 2 || s.Jobs[0].Node != "b" || s.Jobs[0].State != wire.Running ||
		len(s.Users) != 1 || len(s.Faults) != 1 || len(s.Graphs) != 1 || s.Graphs[0].Stages[0].Running != 1 {
		t.Errorf("ann sees %+v", s)
	}
	if s = signIn(t, a.Dial()).state(""); len(s.Faults) != 2 || s.Faults[0].Text != "trouble: error for administrators" {
		t.Errorf("an administrator sees %+v", s.Faults)
	}
	blind := func(v visitor) {
		t.Helper()
		if s := v.state(held.id); len(s.Nodes) != 2 || len(s.Jobs)+len(s.Users)+len(s.Faults)+len(s.Graphs)+len(s.Devices)+len(s.Nodes[0].Devices) > 0 {
			t.Errorf("bob sees %+v", s)
		}
	}
	blind(signIn(t, bob))
	lent := must(ann.Grant(t.Context(), wire.Grant{Object: ann.Object(wire.Job, held.id), Rights: wire.Read}))(t)
	bob.Hold(lent)
	v := signIn(t, bob)
	if s = v.state(held.id); len(s.Jobs) != 1 || len(s.Graphs) != 1 || len(s.Users)+len(s.Faults) > 0 {
		t.Errorf("with a tag for one job, bob sees %+v", s)
	}
	ok(t, ann.Revoke(t.Context(), lent))
	blind(v)
	close(held.open)
	ok(t, held.wait())
}

func TestTheDashboardHidesAProceduresStages(t *testing.T) {
	n := nodetest.Start(t, node.Config{})
	ann, bob := n.As("ann"), n.As("bob")
	procedure := must(ann.Define(t.Context(), wire.Procedure{Name: "p", Script: plusOne}))(t)
	bob.Hold(must(ann.Grant(t.Context(), wire.Grant{Object: procedure, Rights: wire.Execute}))(t))
	for _, c := range []*client.Client{bob, ann} {
		job, _ := scripted(t, plusOne, ramp(4))
		job.Graph, job.Task = nil, procedure
		ok(t, c.Run(t.Context(), job))
		v := signIn(t, c)
		s := v.state(v.state("").Jobs[0].ID)
		if hidden := c == bob; s.Jobs[0].Protected != hidden || (len(s.Graphs) == 0) != hidden || s.Jobs[0].Limit != "" {
			t.Errorf("%s sees %+v", c.User(), s)
		}
	}
}

func TestNamesStayTextInTheCSVOfJobs(t *testing.T) {
	c := nodetest.Start(t, node.Config{}).As("@ann")
	fail(t, c, awkward)
	v := signIn(t, c)
	rows := must(csv.NewReader(strings.NewReader(v.get(http.StatusOK, v.home+"jobs.csv"))).ReadAll())(t)
	if len(rows) != 2 || !slices.Equal(rows[1][1:5], []string{"'@ann", "'" + awkward, "local", "failed"}) {
		t.Errorf("got %q", rows)
	}
}
