package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/wire"
)

func init() {
	suites["dashboard"] = func(b *bench) {
		n := b.startNode("metrics = ':0'\ndashboard = ':0'")
		defer n.stop()
		w := n.newWatcher()
		clean := n.clean()
		long := n.input("long-"+clean, "ffmpeg -y -v error -stream_loop 9 -i "+clean+" -strict -1 $OUT")
		w.besideJob("accelnode run predict " + long + " -o mv.npy --search 32 --node " + n.state)
		w.eachLook()
	}
}

// A watcher asks a node what the page does with a job open, and scrapes its metrics. The
// browser's own work is not counted.
type watcher struct {
	*servedNode
	http.Client
	page, metrics string
}

func (n *servedNode) newWatcher() *watcher {
	link := must(client.Call(context.Background(), n.client, wire.SignIn, wire.None{})).URL
	w := &watcher{servedNode: n, metrics: regexp.MustCompile(`http://[^/]*`).FindString(link) + "/metrics"}
	w.Jar = must(cookiejar.New(nil))
	w.page, _, _ = strings.Cut(link, "?")
	w.get(link)
	return w
}

func (w *watcher) get(url string) {
	reply := must(w.Get(url))
	must(io.Copy(io.Discard, reply.Body))
	if check(reply.Body.Close()); reply.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", url, reply.Status)
	}
}

func (w *watcher) latestJob() string {
	jobs := must(w.client.Status(context.Background(), wire.StatusRequest{})).Jobs
	return jobs[len(jobs)-1].ID
}

func (w *watcher) look(job string) {
	w.get(w.page + "state?job=" + job)
	w.get(w.metrics)
}

// besideJob times a command with nobody looking, and with a look each second.
func (w *watcher) besideJob(line string) {
	best := [2]float64{math.Inf(1), math.Inf(1)}
	for run := range 2 * w.runs {
		ctx, over := context.WithCancel(context.Background())
		watched, looked := run%2, make(chan struct{})
		go func() {
			defer close(looked)
			for pause := 100 * time.Millisecond; watched == 1; pause = time.Second {
				select {
				case <-ctx.Done():
					return
				case <-time.After(pause):
					w.look(w.latestJob())
				}
			}
		}()
		start := time.Now()
		check(w.command(strings.Fields(line)...).Run())
		best[watched] = min(best[watched], time.Since(start).Seconds())
		over()
		<-looked
	}
	row("`predict`, with the page's requests and a scrape each second", duration(best[1]), "unwatched "+duration(best[0]), 100*(best[1]/best[0]-1), "% more", atMost(1))
}

// eachLook measures the node's own time for a look, which noise in a job's time would hide.
func (w *watcher) eachLook() {
	const jobs, looks = 100, 1000
	w.output(fmt.Sprintf("for i in $(seq %d); do accelnode run predict %s --frames 0:1 -o mv.npy --node %s; done", jobs, w.clean(), w.state))
	busy := func() float64 {
		return must(strconv.ParseFloat(w.output(fmt.Sprintf("awk '{ ns += $1 } END { print ns / 1e9 }' /proc/%d/task/*/schedstat", w.serve.Process.Pid)), 64))
	}
	job, before := w.latestJob(), busy()
	for range looks {
		w.look(job)
	}
	each := (busy() - before) / looks
	row("The node's CPU time for those, with 100 jobs listed", duration(each)+" a second", fmt.Sprintf("%d cores", runtime.NumCPU()), 100*each/float64(runtime.NumCPU()), "%", atMost(1))
}
