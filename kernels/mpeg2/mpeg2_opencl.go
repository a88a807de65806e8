package mpeg2

import (
	_ "embed"
	"encoding/binary"

	"github.com/accelnode/accelnode/host/task"
)

var (
	//go:embed mpeg2.cl
	sharedSource string
	//go:embed search.cl
	searchSource string
	//go:embed range.cl
	rangeSource string
	//go:embed transform.cl
	transformSource string
)

// openCL returns a variant in which a group of 64 work-items takes each application.
func openCL(file, source string, table func(c *task.Call) []byte) []task.Variant {
	return []task.Variant{{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		p := c.Program(file, source, c.Task.Name, task.Tuning{Group: [2]int{blockSize, 1}, PerGroup: [2]int{1, 1}})
		for name, n := range map[string]int{
			"WIDTH": c.In[0].Dims[0].Size, "HEIGHT": c.In[0].Dims[1].Size, "MOST_CODE": mostCode, "STRAY_BITS": strayBits,
			"MOST_STEPS": mostSteps, "GUIDED": guided, "STILL_BELOW": stillBelow, "STILL_BONUS": stillBonus, "VECTOR_PRICE": vectorPrice,
			"REFRESH_EVERY": refreshEvery, "INTRA_PRICE": intraPrice, "FIRST_SHIFT": firstShift, "SECOND_SHIFT": secondShift,
			"ROW_SHIFT": rowShift, "COLUMN_SHIFT": columnShift, "COLUMN_ROUNDING": columnRounding,
		} {
			p.Defines.SetInt(name, n)
		}
		if table != nil {
			p.Table = table(c)
		}
		return task.Kernel{Program: p}, nil
	}}}
}

func motionLengths(*task.Call) (lengths []byte) {
	for _, c := range tables().motions {
		lengths = append(lengths, byte(c.length()))
	}
	return lengths
}

func transformTable(c *task.Call) []byte {
	q, _ := c.Derived.(*quantisers)
	table, _ := binary.Append(nil, binary.LittleEndian, &basis) // numbers cannot fail
	table, _ = binary.Append(table, binary.LittleEndian, [2]quantiser{q.inter, q.intra})
	return table
}
