package main

import (
	"os"
	"strings"
	"testing"
)

func TestBlocksAreReplacedInPlace(t *testing.T) {
	const page = "a\n<!-- bench: one -->\nold\n<!-- end -->\nb\n<!-- bench: two -->\nkept\n<!-- end -->\n"
	if got, want := withBlock(page, "one", "new\n"), strings.Replace(page, "old", "new", 1); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := withBlock(page, "three", "new\n"), page+"\n## three\n\n<!-- bench: three -->\nnew\n<!-- end -->\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPageHasABlockForEachSuite(t *testing.T) {
	page := string(must(os.ReadFile("../../" + pagePath)))
	for name := range suites {
		if !strings.Contains(page, "<!-- bench: "+name+" -->") {
			t.Errorf("%s has no block for %s", pagePath, name)
		}
	}
	for _, block := range strings.Split(page, "<!-- bench: ")[1:] {
		if name, _, _ := strings.Cut(block, " "); suites[name] == nil && name != "worst" {
			t.Errorf("no suite fills the block %s of %s", name, pagePath)
		}
	}
}

func TestMatrices(t *testing.T) {
	got := strings.Join(matrices([]timing{
		{"a", "4K", "x", 1, 1.99}, {"a", "odd", "y", 1, 123.9},
		{"b", "4K", "x", 1, 0.999}, {"b", "odd", "x", 8, 0.25}, {"b", "PNG", "x", 1, 3},
		{"c", "4K", "x", 1, 2}, {"c", "odd", "x", 4, 2},
		{"d", "long", "z", 1, 5},
	}), "\n")
	const want = `| Job | Against | odd | 4K | Other inputs |
| --- | --- | --- | --- | --- |
| a | x; y | 123 | 1.9 |  |
| b | x | 0.031 | 0.99 | PNG: 3.0 |
| c | x 2 s | 0.50 | 2.0 |  |

| Job | Against | Other inputs |
| --- | --- | --- |
| d | z 5 s | long: 5.0 |
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWorstCountsTheCells(t *testing.T) {
	got := worst([]timing{{"a", "in", "x", 1, 2}, {"b", "in", "x", 1, 0.5}, {"c", "in", "x", 1, 1}, {"d", "in", "x", 1, 9}})
	if !strings.HasPrefix(got, "The 4 cells: 2 at 2× or more, 1 from 1× to 2×, and 1 under 1×.") || !strings.Contains(got, "--- |\n| b |") {
		t.Error(got)
	}
}
