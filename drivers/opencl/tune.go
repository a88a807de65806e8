package opencl

import (
	"fmt"
	"strconv"

	"github.com/accelnode/accelnode/host/task"
)

// candidates returns a program's tunings, or the driver's if it has none.
func candidates(p *task.Program) []task.Tuning {
	if len(p.Tunings) > 0 {
		return p.Tunings
	}
	groups := [][2]int{{64, 4}, {256, 1}, {16, 16}, {16, 4}, {1, 1}}
	if p.Rank == 1 {
		groups = [][2]int{{256, 1}, {64, 1}, {1, 1}}
	}
	tunings := make([]task.Tuning, len(groups))
	for i, g := range groups {
		tunings[i].Group = g
	}
	return tunings
}

func tuningKey(identity string, p *task.Program) string {
	key := fmt.Sprintln(identity, p.Entry, fullSource(p, task.Tuning{}, task.Defines{}))
	for _, t := range candidates(p) {
		key += t.String() + "\n"
	}
	return key
}

// recall returns the index of the candidate that suits a device, if one is known.
func recall(identity string, p *task.Program) (int, bool) {
	text, ok := readCache("tunings", tuningKey(identity, p))
	i, err := strconv.Atoi(string(text))
	return i, ok && err == nil && i >= 0 && i < len(candidates(p))
}

func remember(identity string, p *task.Program, i int) bool {
	return writeCache("tunings", tuningKey(identity, p), []byte(strconv.Itoa(i)))
}
