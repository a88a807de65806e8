package bench

import (
	"html"
	"strings"
	"testing"
)

func TestNamesStayTextInThePage(t *testing.T) {
	const name = `=1"'><img src=x>`
	point := Point{Size: name, Applications: 1, SpeedUp: 1, Kernel: Series{Median: 1}, EndToEnd: Series{Median: 1}, Baseline: name}
	r := Report{Notes: []string{name}, Verdict: name, Kernels: []*Kernel{{
		Task: name, Call: name, Inputs: []string{name}, Data: name, Baseline: name,
		Results: []*Result{{Variant: name, Device: name, Status: Right, Points: []Point{point}}, {Variant: name, Device: name, Status: Failed, Why: name}},
	}}}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if text := page.String(); strings.Contains(text, "<img") || strings.Contains(text, `"'`) || strings.Count(html.UnescapeString(text), name) < 12 {
		t.Errorf("the names are not all there, as text:\n%s", text)
	}
}
