package bench

import (
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// Rows gives a kernel's table, with its heading first.
func (k *Kernel) Rows() [][]string {
	rows := [][]string{{"VARIANT", "DEVICE", "CHECK"}}
	timed := false
	for _, res := range k.Results {
		name := []string{res.Variant, res.Device, string(res.Status)}
		if res.Points == nil {
			rows = append(rows, name)
		}
		for _, p := range res.Points {
			bus := "-"
			if p.Download > 0 {
				bus = digits(p.Upload/1e9) + " / " + digits(p.Download/1e9)
			}
			rows = append(rows, append(name, p.Size, p.Kernel.String(), p.EndToEnd.String(), ratio(p.SpeedUp), bus))
			name, timed = make([]string, len(name)), true
		}
	}
	if timed {
		rows[0] = append(rows[0], "SIZE", "KERNEL", "END TO END", "SPEED-UP", "GB/s UP / DOWN")
	}
	for i, row := range rows {
		rows[i] = append(row, make([]string, len(rows[0])-len(row))...)
	}
	return rows
}

// String gives a form such as 1.25 ms ±3%.
func (s Series) String() string {
	if len(s.Samples) == 1 {
		return duration(s.Median) + " (once)"
	}
	return fmt.Sprintf("%s ±%.0f%%", duration(s.Median), 100*s.Spread)
}

func duration(seconds float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if seconds >= 0.9995 {
			return digits(seconds) + " " + unit
		}
		seconds *= 1000
	}
	return digits(seconds) + " ns"
}

// digits rounds to three significant digits, with no exponent.
func digits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // it was just formatted
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func ratio(x float64) string {
	if x == 0 {
		return "-"
	}
	return digits(x) + "×"
}

// WriteGo writes each sample in the format of Go's benchmarks, which benchstat
// reads. An operation is the whole of one size, end to end.
func (r *Report) WriteGo(w io.Writer) error {
	var b strings.Builder
	separators := regexp.MustCompile(`[\s\pZ\pC/"]+`)
	word := func(text string) string { return strings.Trim(separators.ReplaceAllString(text, "_"), "_") }
	fmt.Fprintf(&b, "goos: %s\ngoarch: %s\nthreads: %d\n", runtime.GOOS, runtime.GOARCH, r.Threads)
	calls := map[string]int{}
	for _, k := range r.Kernels {
		c := k.from.Call
		name := "BenchmarkKernel/task=" + word(k.Task)
		for _, p := range c.Task.Params {
			name += fmt.Sprintf("/%s=%s", word(p.Name), word(c.Args[p.Name].String()))
		}
		if len(c.In) > 0 {
			name += "/type=" + word(c.In[0].Elem.String())
		}
		if calls[name]++; calls[name] > 1 {
			name += fmt.Sprintf("/call=%d", calls[name])
		}
		for _, res := range k.Results {
			for _, p := range res.Points {
				for i, s := range p.EndToEnd.Samples {
					fmt.Fprintf(&b, "%s/size=%s/variant=%s/device=%s 1 %.0f ns/op %.0f kernel-ns/op %.2f MB/s\n",
						name, p.Size, word(res.Variant), word(res.Device), s*1e9, p.Kernel.Samples[i]*1e9, float64(p.Bytes)/s/1e6)
				}
			}
		}
		for _, line := range k.Remarks() {
			fmt.Fprintf(&b, "# %s: %s\n", k.Task, line)
		}
	}
	_, err := fmt.Fprintf(w, "%s# Verdict: %s\n", &b, r.Verdict)
	return err
}
