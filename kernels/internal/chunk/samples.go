package chunk

import "github.com/accelnode/accelnode/host/task"

// eachSample gives a work-item applications that lie a group's width apart, so
// that neighbouring work-items touch neighbouring samples.
const eachSample = `#define EACH_SAMPLE(p) for (position p = with_xy(GROUP(), GROUP().at[0] + get_local_id(0), GROUP().at[1] + get_local_id(1)); \
    INSIDE(p) && p.at[0] < GROUP().at[0] + GROUP_APPS_X; p.at[0] += GROUP_X)
`

// Samples is like c.Program, for a kernel that computes each application by
// itself, in the statement after EACH_SAMPLE(p).
func Samples(c *task.Call, file, source, entry string) *task.Program {
	const each = 8 // applications for a work-item
	groups := [][2]int{{32, 8}, {64, 2}}
	if len(c.Space) == 1 {
		groups = [][2]int{{256, 1}}
	} else if c.Space[0] < 16 {
		groups = [][2]int{{2, 128}}
	}
	p := c.Program(file, eachSample+Named(file, source), entry)
	for _, g := range groups {
		p.Tunings = append(p.Tunings, task.Tuning{Group: g, PerGroup: [2]int{each * g[0], g[1]}})
	}
	return p
}
