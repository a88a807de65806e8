package dashboard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	requestLimit = 30 * time.Second
	idleLimit    = 2 * time.Minute
	headerBytes  = 32 << 10

	// policy lets the page load only its own files, and never turn text into markup.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

// A Site is a port that speaks HTTP, and refuses the pages of other origins.
type Site struct {
	http.ServeMux
	listener net.Listener
	loopback bool
}

// Listen takes HOST:PORT, where no host means 127.0.0.1. The caller must call Serve.
func Listen(address string) (*Site, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, err
	}
	return &Site{listener: l, loopback: l.Addr().(*net.TCPAddr).IP.IsLoopback()}, nil
}

// ListenLoopback takes a port at the first loopback address that has it free. Port 0 is any.
func ListenLoopback(port int) (s *Site, err error) {
	for i := range byte(16) {
		address := net.TCPAddr{IP: net.IPv4(127, 0, 0, 1+i), Port: port}
		if s, err = Listen(address.String()); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return s, err
}

// URL returns where a browser finds the site.
func (s *Site) URL() string {
	host, port, _ := net.SplitHostPort(s.listener.Addr().String()) // a listener's address has both
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname() // Linux always has one
	}
	return "http://" + net.JoinHostPort(host, port)
}

// Serve answers requests until ctx ends.
func (s *Site) Serve(ctx context.Context, log *slog.Logger) {
	server := &http.Server{
		Handler: http.HandlerFunc(s.guard), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: requestLimit, WriteTimeout: requestLimit, IdleTimeout: idleLimit, MaxHeaderBytes: headerBytes,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // nothing is written at the end
	if err := server.Serve(s.listener); ctx.Err() == nil {
		log.Error("cannot serve HTTP", "address", s.listener.Addr().String(), "error", err)
	}
}

func (s *Site) guard(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
		"Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	if s.foreign(r) {
		http.Error(w, "This request is from another site, so it is refused. Paste the link into the address bar.", http.StatusForbidden)
		return
	}
	s.ServeHTTP(w, r)
}

// foreign reports whether a page of another origin made a request. One that has
// pointed its own name at the loopback address gives itself away by the host.
func (s *Site) foreign(r *http.Request) bool {
	if name := (&url.URL{Host: r.Host}).Hostname(); s.loopback && !strings.EqualFold(name, "localhost") && !net.ParseIP(name).IsLoopback() {
		return true
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}
