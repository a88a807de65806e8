//go:build !race

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/accelnode/accelnode/ci/racktest"
)

var screenshots = flag.String("screenshots", "", "keep pictures of the dashboard in this folder")

// A tab is a page in Chromium.
type tab struct {
	folder
	ctx context.Context
}

func (f folder) browse(url string) tab {
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(f.t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WSURLReadTimeout(5*time.Minute), chromedp.WindowSize(1440, 1000),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"))...)
	f.t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	console, listened := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(listened)
		for m, err := range console {
			// The network's errors are those of nodes that the test kills, and of signing out.
			if err == nil && m.Source != "network" && (m.IsException() || m.Type == "error") {
				f.t.Errorf("the console says: %v", m)
			}
		}
	}()
	f.t.Cleanup(func() {
		stop()
		<-listened
	})
	page := tab{f, ctx}
	page.do(chromedp.Navigate(url))
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.check(chromedp.Do(p.ctx, steps...))
}

// eval returns the value of some JavaScript, as text.
func (p tab) eval(format string, args ...any) string {
	p.t.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	p.check(err)
	return text
}

// shows waits until the text of all that a selector picks has each phrase.
func (p tab) shows(selector string, phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		racktest.Until(p.t, selector+" shows "+phrase, func() bool {
			return strings.Contains(p.eval(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join(" ")`, selector), phrase)
		})
	}
}

// press goes to a link or a button with Tab, and presses Enter.
func (p tab) press(text string) {
	p.t.Helper()
	racktest.Until(p.t, "Tab reaches "+text, func() bool {
		p.do(chromedp.KeyEvent(kb.Tab))
		return strings.HasPrefix(p.eval(`document.activeElement.matches("a, button") && document.activeElement.textContent`), text)
	})
	p.do(chromedp.KeyEvent(kb.Enter))
}

// prefer sets the system's colour scheme, and returns the page's background.
func (p tab) prefer(scheme string) string {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	p.check(err)
	return p.eval("getComputedStyle(document.body).backgroundColor")
}

func (p tab) picture(name string) {
	p.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		if p.prefer(scheme); *screenshots != "" {
			png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			p.check(err)
			p.check(os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), png, 0o644))
		}
	}
}

func TestTheDashboardOfALiveRack(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts Chromium")
	}
	t.Parallel()
	f, r := newFolder(t), racktest.New(t, binary)
	a := r.Add(racktest.Spec{Config: eager})
	b, c := r.Add(under(a)), r.Add(under(a))
	r.Settle()
	link := strings.TrimSpace(r.Must("dashboard", "--node", a.Dir))
	if _, port, _ := strings.Cut(racktest.Port(a.Address, 3), ":"); !strings.HasPrefix(link, "http://127.0.0.") || !strings.Contains(link, ":"+port+"/") {
		t.Errorf("the link %s is not on loopback at the node's last port, %s", link, port)
	}
	page := f.browse(link)
	page.shows("#jobs", "No jobs yet")
	page.shows("#faults", "No faults")
	page.shows("#nodes li li", b.ID, c.ID)
	page.shows("#devices", a.Address, b.Address, c.Address, "Load", "Memory")
	page.picture("empty")
	light := page.prefer("light")
	dark := page.prefer("dark")
	page.press("Theme")
	if page.shows("#theme", "light"); light == dark || page.prefer("dark") != light {
		t.Errorf("the backgrounds are %s and %s, or the choice of light does not hold", light, dark)
	}
	page.press("Theme")
	page.press("Theme")

	// A job and an object, on another node, whose names a page could take for markup.
	const name = `=1+1"'><img src=x onerror=document.title=1>`
	f.write("in.y4m", generate("noise", 64, 64, 4, "420jpeg").y4m())
	f.write(name+".star", []byte("def main(video):\n  return delay(video)"))
	r.Must("store", "put", name, f.path("in.y4m"), "--node", b.Dir)
	r.Must("run", f.path(name+".star"), "store:"+name, "-o", f.path("out.y4m"), "--node", b.Dir)
	if r.Command("run", f.path(name+".star"), "store:"+name, "-o", f.path("out.y4m"), "--memory", "1", "--node", b.Dir).Run() == nil {
		t.Fatal("a job ran in one byte")
	}
	page.shows("#faults", name+" failed")
	page.shows("#jobs", name, "done", "failed")
	page.eval(`location.hash = document.querySelector("#jobs tr:has(.badge.done) a").hash`)
	page.shows("#detail", name+" done", "/"+name, "limited by", "read video")
	if got := page.eval(`[document.title, document.querySelectorAll("main img").length]`); got != "accelnode,0" {
		t.Errorf("the title and the count of images are %s", got)
	}
	page.picture("names")

	// A job across the rack, whose output is read only for a while.
	stalled := f.command("run predict - -o residual=- --node %s", a.Dir).piping(endless())
	out := stalled.flowing()
	page.shows("#jobs", "running")
	page.press("predict")
	racktest.Until(t, "the job has run on every node", func() bool {
		_, err := io.CopyN(io.Discard, out, 100_000)
		f.check(err)
		places := page.eval(`document.getElementById("job").textContent`)
		return strings.Contains(places, b.Address+" cpu") && strings.Contains(places, c.Address+" cpu")
	})
	page.shows("#detail", "Back-off: ", "window")
	page.shows(".stage.held", "read video", "held by back-off")
	page.shows(".stage", "motion_search", "cpu")
	page.shows("#users", "Weight")
	page.picture("held")
	page.do(chromedp.KeyEvent(kb.Escape))
	racktest.Until(t, "Escape goes back to the job's row", func() bool { return page.eval("document.activeElement.textContent") == "predict" })
	f.check(out.Close())
	stalled.wait(0)

	c.Kill()
	page.shows("#nodes", "absent")
	page.shows("#faults", "node is absent")
	page.press(b.Address)
	racktest.Until(t, "only one node's devices show", func() bool {
		return !strings.Contains(page.eval(`document.getElementById("devices").textContent`), a.Address)
	})
	var loaded []string
	f.check(json.Unmarshal([]byte(page.eval(`JSON.stringify(performance.getEntriesByType("resource").map(r => new URL(r.name).origin))`)), &loaded))
	for _, origin := range loaded {
		if !strings.HasPrefix(link, origin+"/") {
			t.Errorf("the page loaded something from %s", origin)
		}
	}

	a.Kill()
	page.shows("#problem", "does not answer")
	page.picture("lost")
	page.do(chromedp.Navigate(strings.TrimSpace(r.Must("dashboard", "--node", b.Dir))))
	page.shows("#pulse", "live")
	page.press("Sign out")
	page.shows("#problem", "signed out")
	page.do(chromedp.Reload())
	page.shows("body", "not signed in")
}
