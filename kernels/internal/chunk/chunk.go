// Package chunk holds what the OpenCL variants share: wide accesses at any
// alignment, and a way to lay work-items over the rows of an output. It keeps
// no state.
package chunk

import (
	_ "embed"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Size is the bytes in a chunk.
const Size = 16

var (
	//go:embed chunk.cl
	chunkSource string
	//go:embed column.cl
	columnSource string
)

// A Shape is a work-group of Across by Down work-items that covers about Rows
// rows of an output, and a chunk of each for every work-item across.
type Shape struct{ Across, Down, Rows int }

// Program is like c.Program, for source that uses chunk.cl.
func Program(c *task.Call, file, source, entry string, tunings ...task.Tuning) *task.Program {
	return c.Program(file, Named("chunk.cl", chunkSource)+Named(file, source), entry, tunings...)
}

// Columns returns a program whose source also uses column.cl, with a tuning for
// each shape. A row of one application must fit across every shape.
func Columns(c *task.Call, file, source, entry string, shapes ...Shape) *task.Program {
	axes := c.Writes[0].Axes
	bytes, rows := axes[0].Extent*c.Out[0].Elem.Size(), 1
	if len(axes) > 1 {
		rows = axes[1].Extent
	}
	p := Program(c, file, Named("column.cl", columnSource)+Named(file, source), entry)
	p.Defines.SetInt("APP_BYTES", bytes)
	p.Defines.SetInt("APP_ROWS", rows)
	for _, s := range shapes {
		if len(axes) == 1 {
			s = Shape{s.Across * s.Down, 1, 1}
		}
		p.Tunings = append(p.Tunings, task.Tuning{
			Group:    [2]int{s.Across, s.Down},
			PerGroup: [2]int{s.Across * Size / bytes, stream.CeilDiv(s.Rows, rows)},
		})
	}
	return p
}

// Streaming returns shapes for a kernel that reads and writes each row once.
func Streaming() []Shape { return []Shape{{32, 8, 8}, {32, 4, 16}, {64, 4, 16}, {16, 4, 4}} }

// Named marks the start of a file, so that compile errors give its name and line.
func Named(file, source string) string { return fmt.Sprintf("#line 1 %q\n%s", file, source) }
