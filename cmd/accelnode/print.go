package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// printJSON prints a value for programs to read.
func printJSON(w io.Writer, value any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(value)
}

// table returns rows in aligned columns, with each line indented.
func table(indent string, rows [][]string) string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a Builder never fails
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

// printSection prints a heading and its rows, if there are any.
func printSection(w io.Writer, heading string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n%s:\n%s", heading, table("  ", rows))
	}
}
