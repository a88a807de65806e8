package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/sheet"
)

// lines is a table as text: a heading, a line for each frame, and one for all.
type lines struct {
	aligned bool // or else CSV
}

func (l *lines) line(text []byte, words []string) []byte {
	if !l.aligned {
		buffer := bytes.NewBuffer(text)
		_ = csv.NewWriter(buffer).WriteAll([][]string{words}) // a Buffer never fails
		return buffer.Bytes()
	}
	text = fmt.Appendf(text, "%-6s", words[0])
	for _, word := range words[1:] {
		text = fmt.Appendf(text, " %10s", word)
	}
	return append(text, '\n')
}

// number gives inf and nan as FFmpeg and NumPy spell them.
func number(v float64, places int) string {
	return strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(v, 'f', places, 64)), "+")
}

func (l *lines) numbers(text []byte, label string, values []float64) []byte {
	words := []string{label}
	for _, v := range values {
		words = append(words, number(v, 6))
	}
	return l.line(text, words)
}

func (l *lines) start(text []byte, columns []column) []byte {
	words := []string{"frame"}
	for _, c := range columns {
		if l.aligned {
			words = append(words, c.name)
		} else {
			words = append(words, sheet.Text(c.name))
		}
	}
	return l.line(text, words)
}

func (l *lines) row(text []byte, frame int, values []float64) []byte {
	return l.numbers(text, strconv.Itoa(frame), values)
}

func (l *lines) finish(text []byte, columns []column) ([]byte, error) {
	var values []float64
	for _, c := range columns {
		values = append(values, c.overall())
	}
	return l.numbers(text, "all", values), nil
}
