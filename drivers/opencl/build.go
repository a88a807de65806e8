package opencl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers/opencl/cl"
	"github.com/accelnode/accelnode/host/task"
)

// A compiler builds programs for one device, through the cache.
type compiler struct {
	device   cl.Device
	context  cl.Context
	identity string
	options  string
	settings task.Defines // for the prelude
	// settle undoes what a build does to the signal handlers.
	settle func()
}

// Each probe defines its macro for the prelude, if it compiles.
var probes = []struct {
	vendor int
	macro  string
}{{vendorNVIDIA, "HAVE_PTX"}, {vendorAMD, "HAVE_AMD_MEDIA"}}

const probeSource = `KERNEL(probe) { *OUT(0, ITEM()) = sad4(bytes_from(BOX_LO(0), BOX_LO(1), BOX_HI(0)), BOX_HI(1), 1); }`

func newCompiler(d cl.Device, context cl.Context, about description, settle func()) *compiler {
	c := &compiler{
		device: d, context: context, identity: about.Identity, settle: settle,
		options: "-cl-std=CL1.2", settings: task.Defines{"DEVICE_GPU": flag(about.Info.GPU)},
	}
	if about.Info.Lacks&task.RoundedDivision == 0 {
		c.options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	for _, probe := range probes {
		if about.Info.GPU && d.Int(cl.VendorID) == probe.vendor && c.compiles(probe.macro) {
			c.settings[probe.macro] = "1"
		}
	}
	return c
}

// compiles reports whether the prelude works with a macro defined.
func (c *compiler) compiles(macro string) bool {
	settings := maps.Clone(c.settings)
	settings[macro] = "1"
	p := bytesProgram("probe.cl", probeSource, "probe")
	source := fullSource(p, task.Tuning{Group: [2]int{1, 1}}, settings)
	if answer, ok := probeCache.Get(c.key(source)); ok {
		return string(answer) == flag(true)
	}
	defer c.settle()
	program, err := c.context.Compile(source, c.options)
	if err == nil {
		program.Release()
	}
	probeCache.Put(c.key(source), []byte(flag(err == nil)))
	return err == nil
}

func (c *compiler) key(source string) string {
	// Some runtimes take more build options from the environment.
	flags := slices.DeleteFunc(runtimeEnvironment(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return !strings.Contains(name, "BUILD")
	})
	return fmt.Sprintln(c.identity, c.options, flags, source)
}

func (c *compiler) build(source string) (cl.Program, error) {
	defer c.settle()
	key := c.key(source)
	if binary, ok := binaryCache.Get(key); ok {
		if program, err := c.context.Restore(binary, c.options); err == nil {
			return program, nil
		}
	}
	program, err := c.context.Compile(source, c.options)
	if err != nil {
		return program, err
	}
	if binary, err := program.Binary(); err == nil {
		binaryCache.Put(key, binary)
	}
	return program, nil
}

// A built program is one that the device accepts with this tuning.
type built struct {
	program  cl.Program
	tuning   task.Tuning
	inMemory bool // the tile is passed in a buffer
}

// choose builds the remembered tuning, or else the first that the device accepts.
func (c *compiler) choose(p *task.Program, extraLongs int) (b built, err error) {
	tunings := candidates(p)
	if i, ok := recall(c.identity, p); ok {
		if b, err := c.try(p, tunings[i], extraLongs); err == nil {
			return b, nil
		}
	}
	var failures []error
	for i, t := range tunings {
		if b, err = c.try(p, t, extraLongs); err == nil {
			if i > 0 {
				remember(c.identity, p, i)
			}
			return b, nil
		}
		failures = append(failures, err)
	}
	// A mistake in the source says more than a group that was too large.
	first := max(slices.IndexFunc(failures, func(err error) bool { return !errors.Is(err, errTooLarge) }), 0)
	return b, fmt.Errorf("build %s: %w", p.File, failures[first])
}

var errTooLarge = errors.New("more than the device allows")

func (c *compiler) try(p *task.Program, t task.Tuning, extraLongs int) (b built, err error) {
	if min(t.Group[0], t.Group[1]) < 1 {
		return b, fmt.Errorf("a work-group of %dx%d is empty", t.Group[0], t.Group[1])
	}
	var sides [2]int64
	items := t.Group[0] * t.Group[1]
	if !c.device.Decode(cl.MaxWorkItemSizes, &sides) || t.Group[0] > int(sides[0]) || t.Group[1] > int(sides[1]) || items > c.device.Int(cl.MaxWorkGroupSize) {
		return b, fmt.Errorf("a work-group of %dx%d is %w", t.Group[0], t.Group[1], errTooLarge)
	}
	settings := maps.Clone(c.settings)
	if extraLongs > 0 {
		settings.SetInt("EXTRA_LONGS_", extraLongs)
	}
	const pointers = 2 // to the memory and the table, each as large as a long
	b = built{tuning: t, inMemory: (pointers+tileLongs(p)+extraLongs)*8 > c.device.Int(cl.MaxParameterSize)}
	if b.inMemory {
		settings["TILE_IN_MEMORY_"] = "1"
	}
	source := fullSource(p, t, settings)
	if b.program, err = c.build(source); err != nil {
		return b, tidy(err, source)
	}
	k, err := b.program.NewKernel(p.Entry)
	if errors.Is(err, cl.ErrNoKernel) {
		return b, fmt.Errorf("it has no KERNEL(%s)", p.Entry)
	} else if err != nil {
		return b, err
	}
	switch most, local := k.Limits(c.device); {
	case items > most:
		return b, fmt.Errorf("a work-group of %d is %w for this kernel, which is %d", items, errTooLarge, most)
	case local > c.device.Int(cl.LocalMemSize):
		return b, fmt.Errorf("%d bytes of local memory is %w", local, errTooLarge)
	}
	return b, nil
}
