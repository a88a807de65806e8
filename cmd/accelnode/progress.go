package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

// A progressBar draws on standard error. A nil one draws nothing.
type progressBar struct {
	screen      *mpb.Progress
	bar         *mpb.Bar
	unit        string
	start       time.Time
	done, total atomic.Int64
}

// showProgress follows a job with a bar, if standard error is a terminal.
func showProgress(job *rm.Job) *progressBar {
	if !term.IsTerminal(2) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	b := &progressBar{screen: mpb.New(mpb.WithOutput(os.Stderr)), unit: "slices", start: time.Now()}
	for _, out := range job.Graph.Outputs {
		if _, asked := job.Outputs[out.Name]; asked && countsFrames(out) {
			b.unit = "frames"
		}
	}
	// The bar reads the counts as it draws, so the engine never waits for it.
	job.Progress = func(p monitor.Progress) {
		b.done.Store(int64(p.Done))
		b.total.Store(int64(p.Total))
	}
	style := mpb.BarStyle().Build()
	fill := mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
		if s.Current, s.Total = b.done.Load(), b.total.Load(); s.Total == 0 {
			return nil
		}
		return style.Fill(w, s)
	})
	// The terminal's echo of keys such as ^C moves the cursor, hence the \r
	// here and in remove. Add fails only after Wait.
	b.bar, _ = b.screen.Add(0, fill, mpb.PrependDecorators(decor.Name("\r")), mpb.AppendDecorators(decor.Any(b.figures)))
	return b
}

// figures gives the count, the rate and, if the end is known, the time left.
func (b *progressBar) figures(decor.Statistics) string {
	done, total, elapsed := b.done.Load(), b.total.Load(), time.Since(b.start)
	rate := float64(done) / elapsed.Seconds()
	switch {
	case total == 0:
		return fmt.Sprintf("%d %s, %.1f/s, %v so far", done, b.unit, rate, elapsed.Round(time.Second))
	case done == 0:
		return fmt.Sprintf("0/%d %s, %v so far", total, b.unit, elapsed.Round(time.Second))
	}
	left := time.Duration(float64(total-done) / rate * float64(time.Second))
	return fmt.Sprintf("%d/%d %s, %.1f/s, %v left", done, total, b.unit, rate, left.Round(time.Second))
}

func (b *progressBar) remove() {
	if b != nil {
		b.bar.Abort(true)
		b.screen.Wait()
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}

// summary is the line that takes the bar's place.
func (b *progressBar) summary(r *monitor.Report) string {
	line := fmt.Sprintf("%s in %.2f s, %.1f/s", english.Plural(r.Frames, strings.TrimSuffix(b.unit, "s"), b.unit), r.Seconds, float64(r.Frames)/r.Seconds)
	if nodes := r.Rack.Worked(); nodes > 1 {
		line += fmt.Sprintf(", on %d nodes", nodes)
	}
	return line
}
