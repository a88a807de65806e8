package selection

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./selection -out ../selection/selection_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Select.Variants = append(Select.Variants, avx2(func(c *task.Call, t *task.Tile) { selectTile(c, t, keepVectors) }))
		Positions.Variants = append(Positions.Variants, avx2(func(c *task.Call, t *task.Tile) { positionsTile(c, t, findVectors) }))
	}
}

// These are keepers for one size of value, and for at least one whole unit.
func keep1(out, values, mask *byte, units int) int
func keep2(out, values, mask *byte, units int) int
func keep4(out, values, mask *byte, units int) int
func keep8(out, values, mask *byte, units int) int

// zeros counts the zeros that start n bytes, and may count on into the slack.
func zeros(mask *byte, n int) int

func avx2(compute func(*task.Call, *task.Tile)) task.Variant {
	return task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Run: func(t *task.Tile) error {
			compute(c, t)
			return nil
		}}, nil
	}}
}

func keepVectors(out, values, mask []byte, size int) int {
	units := len(mask) / unit
	if units == 0 || size > 8 || size&(size-1) != 0 {
		return keep(out, values, mask, size)
	}
	vector := [...]func(out, values, mask *byte, units int) int{keep1, keep2, keep4, keep8}[bits.TrailingZeros(uint(size))]
	n := vector(&out[0], &values[0], &mask[0], units)
	return n + keep(out[n:], values[units*unit*size:], mask[units*unit:], size)
}

func findVectors(mask []byte, i int) int {
	if i == len(mask) || mask[i] != 0 {
		return i
	}
	return min(i+zeros(&mask[i], len(mask)-i), len(mask))
}
