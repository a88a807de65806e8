package table

import "testing"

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
