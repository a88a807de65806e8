package dashboard

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestLinksAndSessionsEnd(t *testing.T) {
	all, start := &sessions{byID: map[string]*session{}}, time.Now()
	var cookies []*http.Cookie
	enters := func(link string, after time.Duration) bool {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, link, nil)
		for _, c := range cookies {
			r.AddCookie(c)
		}
		s := all.enter(w, r, strings.Split(link, "/")[1], start.Add(after))
		cookies = append(cookies, w.Result().Cookies()...)
		return s != nil
	}
	link, _ := all.invite(Viewer{User: "ann"}, start)
	if enters(link, linkLife+1) || !enters(link, 0) || !enters(link, sessionLife) || enters(link, sessionLife+1) {
		t.Error("a link or a session lasts for the wrong time")
	}
	if c := cookies[0]; !strings.HasPrefix(link, c.Path+"?") || !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie of %s is %v", link, c)
	}
	for range 2 * mostSessions {
		all.invite(Viewer{User: "bob"}, start)
	}
	if len(all.byID) != mostSessions+1 || !enters(link, 0) {
		t.Errorf("after many links of another user, there are %d sessions", len(all.byID))
	}
}
