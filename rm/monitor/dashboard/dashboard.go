// Package dashboard serves the page that shows a node and its rack.
// docs/dashboard.md is the manual.
//
// Nothing is served without a sign-in. The page gets only a State, which its Source
// has cut down to what the viewer's tags allow, and puts every name in as text.
//
// A Dashboard is safe for concurrent use.
package dashboard

import (
	"cmp"
	"context"
	"embed"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/sheet"
)

//go:embed page
var files embed.FS

// A Source is the node that a dashboard shows.
type Source interface {
	// Admit returns an error once a viewer's sign-in no longer holds.
	Admit(v Viewer) error
	// Survey returns what a viewer may see of the rack.
	Survey(ctx context.Context, v Viewer, q Query) State
}

// A Dashboard is an http.Handler, for the root of a Site.
type Dashboard struct {
	source   Source
	sessions sessions
}

// New returns a dashboard to which nobody has signed in.
func New(source Source) *Dashboard {
	return &Dashboard{source: source, sessions: sessions{byID: map[string]*session{}}}
}

// Invite returns the path and query of a link that signs a viewer in, once, until it expires.
func (d *Dashboard) Invite(v Viewer) (link string, expires time.Time) {
	return d.sessions.invite(v, time.Now())
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	s := d.sessions.enter(w, r, id, time.Now())
	if s != nil && d.source.Admit(s.viewer) != nil {
		s = nil
	}
	switch query := r.URL.Query(); {
	case s == nil:
		http.Error(w, "You are not signed in. Run accelnode dashboard, and open the link that it prints. Each link works once.", http.StatusUnauthorized)
	case query.Has(keyParameter):
		http.Redirect(w, r, "/"+id+"/", http.StatusSeeOther)
	case name == "sign-out" && r.Method == http.MethodPost:
		d.sessions.end(id)
		w.WriteHeader(http.StatusNoContent)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The dashboard only shows; it changes nothing.", http.StatusMethodNotAllowed)
	case name == "state":
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(d.survey(r, s, Query{Node: query.Get("node"), Job: query.Get("job")})) // the browser has gone
	case name == "jobs.csv":
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="jobs.csv"`)
		_ = csv.NewWriter(w).WriteAll(rows(d.survey(r, s, Query{AllJobs: true}).Jobs)) // likewise
	default:
		http.ServeFileFS(w, r, files, "page/"+cmp.Or(name, "index.html"))
	}
}

// survey asks one question at a time for each sign-in, since every node must answer it.
func (d *Dashboard) survey(r *http.Request, s *session, q Query) State {
	s.asking.Lock()
	defer s.asking.Unlock()
	return d.source.Survey(r.Context(), s.viewer, q)
}

func rows(jobs []Job) [][]string {
	moment := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339)
	}
	all := [][]string{{"id", "user", "name", "node", "state", "done", "total", "started", "ended", "reason", "limit", "objects"}}
	for _, j := range jobs {
		row := []string{
			j.ID, j.User, j.Name, j.Node, string(j.State), strconv.Itoa(j.Done), strconv.Itoa(j.Total),
			moment(j.Started), moment(j.Ended), j.Reason, j.Limit, strings.Join(j.Objects, " "),
		}
		for i, cell := range row {
			row[i] = sheet.Text(cell)
		}
		all = append(all, row)
	}
	return all
}
