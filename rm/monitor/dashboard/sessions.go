package dashboard

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	linkLife    = 10 * time.Minute
	sessionLife = 24 * time.Hour
	// mostSessions is how many each user has. A new one ends the oldest.
	mostSessions = 32

	keyParameter, cookieName = "key", "accelnode"
)

// A session is one sign-in. It takes two secrets: its id, which is the first part
// of every path, and a cookie for that path alone. Browsers send a host's cookies to
// all its ports, where other users may listen; without the path they get none. And
// the address in the browser's bar is of no use without the cookie.
type session struct {
	viewer Viewer
	asking sync.Mutex

	// The lock of the sessions guards these. It has a key until that is traded for a cookie.
	key, cookie string
	expires     time.Time
}

type sessions struct {
	mu   sync.Mutex
	byID map[string]*session
}

func (all *sessions) invite(v Viewer, now time.Time) (link string, expires time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	count, oldest := 0, ""
	for id, s := range all.byID {
		if now.After(s.expires) {
			delete(all.byID, id)
		} else if s.viewer.User == v.User {
			if count++; oldest == "" || s.expires.Before(all.byID[oldest].expires) {
				oldest = id
			}
		}
	}
	if count >= mostSessions {
		delete(all.byID, oldest)
	}
	id, s := strings.ToLower(rand.Text()), &session{viewer: v, key: rand.Text(), expires: now.Add(linkLife)}
	all.byID[id] = s
	return "/" + id + "/?" + keyParameter + "=" + s.key, s.expires
}

// enter returns the session of a request, or nil. It trades a key for a cookie.
func (all *sessions) enter(w http.ResponseWriter, r *http.Request, id string, now time.Time) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID[id]
	if s == nil || now.After(s.expires) {
		return nil
	}
	if r.Method == http.MethodGet && matches(r.URL.Query().Get(keyParameter), s.key) {
		s.key, s.cookie, s.expires = "", rand.Text(), now.Add(sessionLife)
		http.SetCookie(w, &http.Cookie{
			Name: cookieName, Value: s.cookie, Path: "/" + id + "/", MaxAge: int(sessionLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		})
		return s
	}
	for _, c := range r.CookiesNamed(cookieName) {
		if matches(c.Value, s.cookie) {
			return s
		}
	}
	return nil
}

func matches(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

func (all *sessions) end(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, id)
}
