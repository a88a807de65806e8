package table

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestNamesStayTextInCSV(t *testing.T) {
	var columns []column
	for _, name := range []string{"psnr_y", `=A1&"x"`, "+1", "-1", " @SUM(A1)", "\t=1", "a,<b>", ""} {
		columns = append(columns, column{name: name})
	}
	const want = `frame,psnr_y,"'=A1&""x""",'+1,'-1,' @SUM(A1),'` + "\t" + `=1,"a,<b>",` + "\n0,-1.000000\n"
	var l lines
	if got := string(l.row(l.start(nil, columns), 0, []float64{-1})); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("psnr_y", -1.5)
	f.Add(" =A1,\"\n", math.Inf(1))
	f.Fuzz(func(t *testing.T, name string, value float64) {
		var l lines
		rows, err := csv.NewReader(bytes.NewReader(l.row(l.start(nil, []column{{name: name}}), 0, []float64{value}))).ReadAll()
		if err != nil || len(rows) != 2 || len(rows[0]) != 2 {
			t.Fatalf("it reads as %q, %v", rows, err)
		}
		if cell := strings.TrimSpace(rows[0][1]); strings.IndexAny(cell, "=+-@") == 0 {
			t.Errorf("%q is a formula", rows[0][1])
		}
		if got, err := strconv.ParseFloat(rows[1][1], 64); err != nil || math.Abs(got-value) > 1e-6 {
			t.Errorf("%v is written as %q", value, rows[1][1])
		}
	})
}
