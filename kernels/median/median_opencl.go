package median

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed median.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	e, group := c.In[0].Elem, [2]int{64, 4}
	if len(c.Space) == 1 {
		group = [2]int{256, 1}
	}
	var terms []string
	inner := 1
	for d, a := range c.Reads[0].Axes {
		terms = append(terms, fmt.Sprintf("(i) / %d %% %d * (v).stride[%d]", inner, a.Extent, d))
		inner *= a.Extent
	}
	offset := fmt.Sprintf("#define OFFSET(i, v) (%s)\n#line 1\n", strings.Join(terms, " + "))
	p := c.Program("median.cl", offset+source, "median", task.Tuning{Group: group})
	always, negative := flips(e)
	p.Defines["word"] = map[int]string{8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}[e.Bits]
	p.Defines["ALWAYS"], p.Defines["NEGATIVE"] = fmt.Sprintf("(word)%#xul", always), fmt.Sprintf("(word)%#xul", negative)
	p.Defines.SetInt("SAMPLES", inner)
	p.Defines.SetInt("DEPTH", depth(e))
	return task.Kernel{Program: p}, nil
}}
