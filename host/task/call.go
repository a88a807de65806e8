package task

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

// A Call is a task bound to parameter values and input types.
//
// The task is applied once for each block of its outputs, so applications have
// the dimensions of the outputs.
type Call struct {
	Task    *Task
	Args    Args // every parameter, defaults included
	In, Out []stream.Type
	// Reads and Writes are the patterns of the inputs and outputs.
	Reads, Writes []stream.Pattern
	// Space is the number of applications along each dimension.
	Space []int
	// Grain, if Bind sets it, is how many applications a tile needs along its
	// first dimensions to run at full speed. It is a hint, which a tight budget overrides.
	Grain []int
	// Derived is what Bind worked out for the task's own kernels, such as weights.
	Derived any
	// Rates holds the bounds of each variable-rate output, by its number.
	Rates map[int]Rate
	// Present, if Bind sets it, makes the outputs sparse. It returns false for
	// a box of applications that write only zeros, and then for every box within
	// that too. input tells whether they read anything but zeros of an input.
	// Absent regions are neither computed nor stored.
	Present func(apps stream.Box, input func(i int) bool) bool
}

// Call checks the arguments and input types, and infers the outputs.
func (t *Task) Call(args Args, in ...stream.Type) (*Call, error) {
	c := &Call{Task: t, In: in}
	if err := c.bind(args); err != nil {
		return nil, fmt.Errorf("task %q: %w", t.Name, err)
	}
	return c, nil
}

// Int returns the value of a whole-number parameter.
func (c *Call) Int(name string) int { return c.Args[name].Int }

// Float returns the value of a number parameter.
func (c *Call) Float(name string) float64 { return c.Args[name].Float }

// Text returns the value of a string parameter.
func (c *Call) Text(name string) string { return c.Args[name].Text }

// Read declares the pattern of the next input. Bind calls it.
func (c *Call) Read(p stream.Pattern) { c.Reads = append(c.Reads, p) }

// Write declares the type of the next output, and how many samples one
// application writes along each dimension; those not given are 1. Bind calls it.
func (c *Call) Write(t stream.Type, block ...int) {
	p := stream.Pointwise(len(t.Dims))
	for d, n := range block[:min(len(block), len(p.Axes))] {
		p.Axes[d] = stream.Tiled(d, n, 0)
	}
	c.Out, c.Writes = append(c.Out, t.WithElem(t.Elem)), append(c.Writes, p)
}

// Refuse returns the error for an input of the wrong type: what its port takes,
// and what the user can do about it. Bind returns it.
func (c *Call) Refuse(input int, takes, remedy string) error {
	return fmt.Errorf("port %q takes %s, but its stream is %v; %s", c.Task.Input(input).Name, takes, c.In[input], remedy)
}

// String gives the task and its arguments, as a script would write them.
func (c *Call) String() string {
	args := make([]string, len(c.Task.Params))
	for i, p := range c.Task.Params {
		args[i] = p.Name + "=" + brief(c.Args[p.Name].String())
	}
	return fmt.Sprintf("%s(%s)", c.Task.Name, strings.Join(args, ", "))
}

// brief replaces the end of a long argument, such as a table, by a hash of it all.
func brief(text string) string {
	if len(text) <= 200 {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf(`%.160s…"#%x`, text, sum[:6])
}

// Brief is String, cut short if the arguments are data, such as a scene.
func (c *Call) Brief() string {
	whole := c.String()
	if start := fmt.Sprintf("%.300s", whole); start != whole {
		return start + "…)"
	}
	return whole
}

func (c *Call) bind(args Args) (err error) {
	t := c.Task
	if n := len(t.In); len(c.In) < n {
		return fmt.Errorf("port %q has no stream; pass one for it", t.In[len(c.In)].Name)
	} else if len(c.In) > n && (n == 0 || !t.In[n-1].Many) {
		return fmt.Errorf("it takes %d streams, not %d; pass parameters by name", n, len(c.In))
	}
	if c.Args, err = complete(t.Params, args); err != nil {
		return err
	}
	if t.Bind == nil || len(t.Out) == 0 || len(t.All()) == 0 && t.Spawn == nil {
		return fmt.Errorf("its declaration needs Bind, an output and a Reference")
	}
	if err := t.Bind(c); err != nil {
		return err
	}
	if t.Spawn != nil {
		return c.checkSpawn()
	}
	if len(c.Reads) != len(c.In) || len(c.Out) != len(t.Out) {
		return fmt.Errorf("its Bind must call Read %d times and Write %d times", len(c.In), len(t.Out))
	}
	if err := c.inferSpace(); err != nil {
		return err
	}
	for i, p := range c.Reads {
		if err := p.Check(c.In[i], c.Space); err != nil {
			return fmt.Errorf("port %q: %w", t.Input(i).Name, err)
		}
	}
	return nil
}

// checkSpawn checks the outputs of a spawning task, which need not be alike.
// With a last port that takes many, it may have any number of them.
func (c *Call) checkSpawn() error {
	ports := c.Task.Out
	if n := len(ports); len(c.Out) < n || len(c.Out) > n && !ports[n-1].Many || c.Rates != nil {
		return fmt.Errorf("its Bind must call Write %d times, and never WriteBetween", n)
	}
	for i, out := range c.Out {
		err := out.Check()
		if err == nil && slices.Contains(out.Sizes()[:len(out.Dims)-1], stream.Open) {
			err = fmt.Errorf("only the outermost dimension of %v may be open", out)
		}
		if err != nil {
			return fmt.Errorf("output %q: %w", ports[min(i, len(ports)-1)].Name, err)
		}
	}
	return nil
}

// inferSpace counts the applications. Where the outermost dimension follows an
// open input, it is open too, whatever size Bind gave it.
func (c *Call) inferSpace() error {
	for i, out := range c.Out {
		name := c.Task.Out[i].Name
		err := out.Check()
		if r, variable := c.Rates[i]; variable {
			err = cmp.Or(r.check(), err)
		}
		if err != nil {
			return fmt.Errorf("output %q: %w", name, err)
		}
		outer := len(out.Dims) - 1
		for j, in := range c.In {
			if a, ok := c.Pace(j); ok && a.Order == outer && in.Outer().Size == stream.Open {
				out.Dims[outer].Size = stream.Open
			}
		}
		space := make([]int, len(out.Dims))
		for d, a := range c.Writes[i].Axes {
			if a.Extent < 1 {
				return fmt.Errorf("output %q: an application must write at least one sample along %s", name, out.Dims[d].Name)
			}
			space[d] = a.Count(out.Dims[d].Size)
		}
		if i > 0 && !slices.Equal(space, c.Space) {
			return fmt.Errorf("output %q has %v blocks, but the first output has %v", name, space, c.Space)
		}
		c.Space = space
	}
	return nil
}

// Pace returns the axis that walks the outermost dimension of an input, and
// whether it moves forward.
func (c *Call) Pace(input int) (stream.Axis, bool) {
	axes := c.Reads[input].Axes
	if len(axes) == 0 {
		return stream.Axis{}, false
	}
	return axes[len(axes)-1], axes[len(axes)-1].Block.Num > 0
}
