package rm_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"pgregory.net/rapid"
)

// A world is a random graph, both as the engine sees it and as the judge does.
type world struct {
	t       *rapid.T
	graph   graph.Graph
	tasks   task.Registry
	inputs  map[string]graph.Source
	outputs map[string][]*array
	nodes   []*nodeSpec
	arrays  []*array
	streams map[*array]graph.Stream
	// plain says that the graph has no loop, feed, variable rate, ordering or spawning task.
	plain bool
	// looping says that a loop is open.
	looping bool
	inLoop  map[*nodeSpec]bool

	mu    sync.Mutex
	tiles map[int][]stream.Box // computed, by node
}

func (w *world) draw(lo, hi int) int { return rapid.IntRange(lo, hi).Draw(w.t, "n") }

// rarely is true about once in n times, and shrinks to false.
func (w *world) rarely(n int) bool { return w.draw(0, 1000)%n == n-1 }

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatal(err)
	}
}

func newWorld(t *rapid.T) *world {
	w := &world{
		t: t, inputs: map[string]graph.Source{}, outputs: map[string][]*array{},
		streams: map[*array]graph.Stream{}, plain: true, inLoop: map[*nodeSpec]bool{}, tiles: map[int][]stream.Box{},
	}
	w.tasks = task.NewRegistry(w.specTask("mix1", 1), w.specTask("mix2", 2), w.specTask("shift", 1), w.specTask("inline", 1))
	w.tasks["spawn1"], w.tasks["spawn2"] = spawning("spawn1", w.tasks["mix1"]), spawning("spawn2", w.tasks["mix2"])
	for range w.draw(1, 2) {
		w.addSource()
	}
	for range w.draw(1, 6) {
		switch {
		case w.rarely(5):
			w.addLoop()
		case w.rarely(4):
			w.addShift(w.pick(), nil)
		default:
			w.addMix()
		}
	}
	if later := w.pick(); later.node != nil && w.rarely(5) {
		if first := w.nodes[w.draw(0, later.node.ID)]; first != later.node && !w.inLoop[first] {
			w.must(w.graph.After(w.streams[later], w.streams[first.Out[0]]))
			w.plain = false
		}
	}
	for i := range w.draw(1, 3) {
		w.addOutput(fmt.Sprint("out", i))
	}
	return w
}

// pick favours recent arrays, so that graphs are deep as well as wide.
func (w *world) pick() *array { return w.arrays[len(w.arrays)-1-w.draw(0, len(w.arrays)-1)] }

func (w *world) shape() []int {
	sizes := make([]int, w.draw(1, 4))
	for d := range sizes {
		sizes[d] = w.draw(1, []int{40, 14, 7, 4}[len(sizes)-1])
	}
	return sizes
}

func (w *world) width() int { return []int{1, 2, 3, 8, 1, 128}[w.draw(0, 5)] }

func (a *array) streamType() stream.Type {
	t := stream.Array(stream.U8.WithLanes(a.Width), a.Sizes...)
	if a.open {
		t.Dims[len(t.Dims)-1].Size = stream.Open
	}
	return t
}

func (a *array) length() int { return a.Sizes[len(a.Sizes)-1] }

func (w *world) addSource() {
	source := &judgedSource{}
	isFeed, open := w.rarely(3), !w.rarely(4)
	for i := range w.draw(1, 2) {
		a := &array{Sizes: w.shape(), Width: w.width(), open: isFeed && open, seed: uint64(len(w.arrays) + i + 1)}
		if i > 0 {
			a.Sizes[len(a.Sizes)-1] = source.members[0].length()
		}
		if !isFeed && w.rarely(3) {
			for _, size := range a.Sizes {
				lo := w.draw(0, size-1)
				a.present = append(a.present, [2]int{lo, w.draw(lo, size-1)})
			}
		}
		source.members = append(source.members, a)
	}
	name := fmt.Sprint("in", len(w.inputs))
	if w.inputs[name] = (judgedReader{source}); isFeed {
		w.inputs[name], w.plain = &judgedFeed{judgedSource: source}, false
	}
	bundle, err := w.graph.Input(name, source.Layout())
	w.must(err)
	for i, a := range source.members {
		w.arrays, w.streams[a] = append(w.arrays, a), bundle.Streams[i]
	}
}

func (w *world) axis(d, rank int) axisSpec {
	a := axisSpec{Extent: 1, Step: 1, Num: 1, Den: 1, Order: min(d, rank-1)}
	if w.rarely(2) {
		a.Origin, a.Extent, a.Step = w.draw(-6, 6), w.draw(1, 3), w.draw(-3, 3)
	}
	if w.rarely(3) {
		a.Num, a.Den = w.draw(-3, 4), w.draw(1, 3)
	}
	if w.rarely(6) {
		a.Order = w.draw(0, rank-1)
	}
	return a
}

func (w *world) port(from *array, rank int) portSpec {
	p := portSpec{From: from, Edge: w.draw(0, 3), Value: byte(w.draw(0, 1) * 77)}
	for d := range from.Sizes {
		p.Axes = append(p.Axes, w.axis(d, rank))
	}
	if from.open && p.Edge == wrapEdge {
		p.Edge = mirrorEdge
	}
	return p
}

func (w *world) addMix() {
	n, first := &nodeSpec{Apps: w.shape()}, w.pick()
	if !w.rarely(3) {
		n.Apps = slices.Clone(first.Sizes)
	}
	n.Ports = []portSpec{w.port(first, len(n.Apps))}
	for range w.draw(0, 2) {
		n.Ports = append(n.Ports, w.port(w.pick(), len(n.Apps)))
	}
	if p := &n.Ports[0]; w.rarely(8) {
		p.Axes[len(p.Axes)-1], p.Edge = axisSpec{Origin: stream.MaxElems, Extent: 1, Step: 1, Den: 1}, clampEdge
	}
	n.Sparse = w.rarely(3)
	outer, open := len(n.Apps)-1, false
	for _, p := range n.Ports {
		if a := p.Axes[len(p.Axes)-1]; !open && p.From.open && a.Order == outer && a.Num > 0 {
			n.Apps[outer], open = (p.From.length()*a.Den+a.Num-1)/a.Num, true
		}
	}
	if n.Apps[outer] > 200 {
		return
	}
	for range w.draw(1, 2) {
		out := &array{Width: w.width(), open: open}
		for d, count := range n.Apps {
			block, short := 1, 0
			if count < 20 && w.rarely(4) {
				block = w.draw(2, 3)
			}
			if d < outer || !open {
				short = w.draw(0, block-1)
			}
			out.Block, out.Sizes = append(out.Block, block), append(out.Sizes, count*block-short)
		}
		n.Out = append(n.Out, out)
	}
	if w.rarely(8) {
		n.Most, n.Sparse, w.plain = w.draw(1, 3), false, false
		n.Out = like(&array{Sizes: n.Apps, Width: w.width(), open: open}).Out
	}
	w.add(n)
}

// suit keeps an open node's ports to what an open dimension allows: no backward
// steps along it, and one length for all the inputs that move with it.
func (n *nodeSpec) suit() {
	outer, lengths := len(n.Apps)-1, map[[2]int]int{}
	for _, p := range n.Ports {
		for d := range p.Axes {
			a := &p.Axes[d]
			if n.Out[0].open && a.Order == outer &&
				(a.Num < 0 || a.Num > 0 && d == len(p.Axes)-1 && (p.From.length()*a.Den+a.Num-1)/a.Num != n.Apps[outer]) {
				a.Num = 0
			}
		}
		if a := &p.Axes[len(p.Axes)-1]; n.Out[0].open && a.Order == outer && a.Num > 0 {
			step := [2]int{a.Num, a.Den}
			if lengths[step] = cmp.Or(lengths[step], p.From.length()); lengths[step] != p.From.length() {
				a.Num = 0
			}
		}
	}
}

// like returns a node that writes one array of the shape and width of another.
func like(a *array, ports ...portSpec) *nodeSpec {
	out := &array{Sizes: a.Sizes, Block: slices.Repeat([]int{1}, len(a.Sizes)), Width: a.Width, open: a.open}
	return &nodeSpec{Apps: a.Sizes, Ports: ports, Out: []*array{out}}
}

func (w *world) addShift(from *array, adjust func(*portSpec)) *array {
	p := w.port(from, len(from.Sizes))
	for d, a := range p.Axes {
		p.Axes[d] = axisSpec{Origin: a.Origin, Extent: 1, Step: 1, Num: 1, Den: 1, Order: d}
	}
	if adjust != nil {
		adjust(&p)
	}
	n := like(from, p)
	n.Shift = true
	return w.add(n)
}

// addLoop adds a chain of steps, one of which steps back along some dimension.
func (w *world) addLoop() {
	w.plain, w.looping = false, true
	defer func() { w.looping = false }()
	model := w.pick()
	rank := len(model.Sizes)
	feedback := &array{Sizes: model.Sizes, Width: model.Width, open: model.open}
	var err error
	w.streams[feedback], err = w.graph.Feedback(w.streams[model])
	w.must(err)
	dim, steps, outside := w.draw(0, rank-1), w.draw(1, 3), slices.Clone(w.arrays)
	last, back := feedback, w.draw(1, steps)
	for step := 1; step <= steps; step++ {
		keepToLoop := func(p *portSpec) {
			a := &p.Axes[dim]
			a.Num, a.Den, a.Order, a.Step, a.Origin = 1, 1, dim, -max(a.Step, -a.Step), -max(a.Origin, -a.Origin)
			if p.Edge != clampEdge || step == back {
				p.Edge = constantEdge
			}
			if step == back {
				a.Origin = min(a.Origin, -1)
			}
			if outer := &p.Axes[rank-1]; model.open && dim != rank-1 {
				outer.Num, outer.Den, outer.Order = 1, 1, rank-1
			}
		}
		if w.rarely(3) {
			last = w.addShift(last, keepToLoop)
			continue
		}
		p, other := w.port(last, rank), w.port(outside[w.draw(0, len(outside)-1)], rank)
		keepToLoop(&p)
		if a := &other.Axes[len(other.Axes)-1]; other.From.open && !model.open && a.Order == rank-1 {
			a.Num = 0
		}
		last = w.add(like(model, p, other))
	}
	for _, n := range w.nodes[len(w.nodes)-steps:] {
		w.inLoop[n] = true
	}
	feedback.standsFor = last
	w.must(w.graph.Close(w.streams[feedback], w.streams[last]))
}

// add puts a node in the graph, and returns its first output.
func (w *world) add(n *nodeSpec) *array {
	n.suit()
	n.ID, w.nodes = len(w.nodes), append(w.nodes, n)
	name := fmt.Sprint("mix", len(n.Out))
	if n.Shift {
		name = "shift"
	} else if len(n.Out) == 1 && w.rarely(6) {
		name = "inline"
	}
	args := task.Args{}
	if !n.Shift && n.Most == 0 && !w.looping && w.rarely(9) {
		name, w.plain, args["way"] = fmt.Sprint("spawn", len(n.Out)), false, task.Int(w.draw(0, 3))
	}
	var in []graph.Stream
	for _, p := range n.Ports {
		in = append(in, w.streams[p.From])
	}
	spec, err := json.Marshal(n)
	w.must(err)
	args["spec"] = task.Text(string(spec))
	out, err := w.graph.Apply(w.tasks[name], args, in...)
	w.must(err)
	for i, a := range n.Out {
		a.node, a.port = n, i
		if n.Most > 0 {
			n.join()
		}
		if w.streams[a] = out[i]; a.length() > 0 && a.length() < 300 {
			w.arrays = append(w.arrays, a)
		}
	}
	return n.Out[0]
}

func (w *world) addOutput(name string) {
	members := []*array{w.pick()}
	if other := w.pick(); other.length() == members[0].length() && len(other.Sizes) == len(members[0].Sizes) && w.rarely(2) {
		members = append(members, other)
	}
	var bundle graph.Bundle
	for i, a := range members {
		bundle.Names, bundle.Streams = append(bundle.Names, fmt.Sprint("m", i)), append(bundle.Streams, w.streams[a])
	}
	w.must(w.graph.Output(name, bundle))
	w.outputs[name] = members
}

// specTask returns a task whose patterns and outputs come from a nodeSpec. It
// has the same code for every kind of device.
func (w *world) specTask(name string, outputs int) *task.Task {
	t := &task.Task{
		Name: name, In: []task.Port{{Name: "in", Many: true}}, Out: make([]task.Port, outputs),
		Params: []task.Param{{Name: "spec", Default: task.Text("")}}, Shift: name == "shift", Inline: name == "inline", Bind: bindSpec,
	}
	prepare := func(c *task.Call) (task.Kernel, error) {
		var n nodeSpec
		err := json.Unmarshal([]byte(c.Text("spec")), &n)
		return task.Kernel{Scratch: 24, Run: func(tile *task.Tile) error {
			w.mu.Lock()
			w.tiles[n.ID] = append(w.tiles[n.ID], slices.Clone(tile.Box))
			w.mu.Unlock()
			mix(&n, c, tile)
			return nil
		}}, err
	}
	t.Reference = func(c *task.Call, tile *task.Tile) error {
		var n nodeSpec
		err := json.Unmarshal([]byte(c.Text("spec")), &n)
		mix(&n, c, tile)
		return err
	}
	for _, kind := range []task.Kind{task.CPU, task.OpenCL, task.Native} {
		t.Variants = append(t.Variants, task.Variant{Name: "test", Kind: kind, Prepare: prepare})
	}
	return t
}

func bindSpec(c *task.Call) error {
	var n nodeSpec
	if err := json.Unmarshal([]byte(c.Text("spec")), &n); err != nil {
		return err
	}
	for _, p := range n.Ports {
		rule := []stream.Rule{stream.Clamp, stream.Mirror, stream.Wrap, stream.Constant}[p.Edge]
		pattern := stream.Pattern{Edge: stream.Edge{Rule: rule, Value: uint64(p.Value)}}
		for _, a := range p.Axes {
			pattern.Axes = append(pattern.Axes, stream.Axis{
				Origin: a.Origin, Extent: a.Extent, Step: a.Step, Block: stream.Ratio{Num: a.Num, Den: a.Den}, Order: a.Order,
			})
		}
		c.Read(pattern)
	}
	for _, out := range n.Out {
		if t := out.streamType(); n.Most > 0 {
			c.WriteBetween(task.Rate{Elem: t.Elem, Most: n.Most}, t.Dims)
		} else {
			c.Write(t, out.Block...)
		}
	}
	if n.Sparse || n.Shift {
		c.Present = func(_ stream.Box, input func(int) bool) (present bool) {
			for i := range n.Ports {
				present = present || input(i)
			}
			return present
		}
	}
	return nil
}

// mix makes each output element a hash of its position and of every sample
// that its application reads, so that any wrong read shows.
func mix(n *nodeSpec, c *task.Call, tile *task.Tile) {
	clear(tile.Scratch)
	samples := func(p stream.Pattern, v stream.View, app []int, visit func(at []int, element []byte)) {
		extents, at := make([]int, len(p.Axes)), make([]int, len(p.Axes))
		for d, a := range p.Axes {
			extents[d] = a.Extent
		}
		each(extents, func(k []int) {
			for d, a := range p.Axes {
				if at[d] = a.At(app[a.Order], k[d]); at[d] < v.Box[d].Lo || at[d] >= v.Box[d].Hi {
					panic(fmt.Sprint("the view ", v.Box, " lacks ", at))
				}
			}
			visit(at, v.Data[v.Offset(at...):][:v.Stride[0]])
		})
	}
	app := make([]int, len(tile.Box))
	for ok := tile.Box.First(app); ok; ok = tile.Box.Next(app) {
		var h uint64
		var last []byte
		for i, p := range c.Reads {
			samples(p, tile.In[i], app, func(_ []int, element []byte) {
				for _, b := range element {
					h = stir(h, int(b))
				}
				last = element
			})
		}
		if n.Most > 0 {
			c.Emit(tile, 0, piece(h, n.Most, c.Rates[0].Elem.Size()), app...)
			continue
		}
		zero := n.Sparse && h == 0
		for i, p := range c.Writes {
			samples(p, tile.Out[i], app, func(at []int, element []byte) {
				h := stir(h, i)
				for _, p := range at {
					h = stir(h, p)
				}
				if spread(h, element); c.Task.Shift {
					copy(element, last)
				} else if zero {
					clear(element)
				}
			})
		}
	}
}
