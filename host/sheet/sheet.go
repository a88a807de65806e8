// Package sheet writes the CSV that people open in spreadsheets. It keeps no state.
package sheet

import "strings"

// Text returns a cell that a spreadsheet takes as text. What could start a formula
// gets an apostrophe before it. Quoting is left to encoding/csv.
func Text(cell string) string {
	if strings.IndexAny(strings.TrimLeft(cell, " "), "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}
